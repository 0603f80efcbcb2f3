import type { Settings } from "../config/settings.ts";
import type { Price } from "./usage.ts";

export type Api = NonNullable<Settings["providers"][string]["api"]>;

export interface Preset {
  api: Api;
  baseUrl: string;
  /** Empty for a server that needs no key. */
  keyVariables: string[];
  defaultModel?: string;
}

const chat = (baseUrl: string, keyVariables: string[], defaultModel?: string): Preset => ({
  api: "openai-chat",
  baseUrl,
  keyVariables,
  defaultModel,
});

/** In the order in which a default provider is chosen. */
export const PRESETS: ReadonlyMap<string, Preset> = new Map([
  [
    "anthropic",
    {
      api: "anthropic",
      baseUrl: "https://api.anthropic.com",
      keyVariables: ["ANTHROPIC_API_KEY"],
      defaultModel: "claude-opus-5-6",
    },
  ],
  ["openai", { ...chat("https://api.openai.com/v1", ["OPENAI_API_KEY"], "gpt-5.6-sol"), api: "openai-responses" }],
  [
    "google",
    chat(
      "https://generativelanguage.googleapis.com/v1beta/openai",
      ["GEMINI_API_KEY", "GOOGLE_API_KEY"],
      "gemini-pro-latest",
    ),
  ],
  ["moonshotai", chat("https://api.moonshot.ai/v1", ["MOONSHOT_API_KEY"], "kimi-k3.1-pro")],
  ["openrouter", chat("https://openrouter.ai/api/v1", ["OPENROUTER_API_KEY"], "anthropic/claude-sonnet-5.6")],
  ["deepseek", chat("https://api.deepseek.com", ["DEEPSEEK_API_KEY"], "deepseek-v4-pro")],
  ["ollama", chat("http://127.0.0.1:11434/v1", [])],
]);

export interface ModelFacts {
  contextTokens: number;
  maxOutputTokens: number;
  reasoning: boolean;
  effort: Settings["models"][string]["effort"];
  price: Price | undefined;
}

/**
 * Dollars for a million tokens (input, output, cache read, cache write), and the window in thousands of tokens.
 * Where long prompts cost more, the window given is where that begins, so that one price holds.
 */
const KNOWN: Record<string, [number, number, number, number, number]> = {
  "anthropic/claude-fable-5-2": [8, 40, 0.2, 10, 1000],
  "anthropic/claude-opus-5-6": [4, 20, 0.2, 5, 1000],
  "anthropic/claude-opus-5-5": [4, 20, 0.2, 5, 1000],
  "anthropic/claude-opus-5": [5, 25, 0.5, 6.25, 1000],
  "anthropic/claude-opus-4-8": [5, 25, 0.5, 6.25, 1000],
  "anthropic/claude-sonnet-5-6": [2, 10, 0.1, 2.5, 1000],
  "anthropic/claude-sonnet-5-5": [2, 10, 0.1, 2.5, 1000],
  "anthropic/claude-sonnet-5": [2, 10, 0.2, 2.5, 1000],
  "anthropic/claude-sonnet-4-6": [3, 15, 0.3, 3.75, 1000],
  "anthropic/claude-haiku-5-5": [0.1, 0.5, 0.01, 0.125, 100],
  "anthropic/claude-haiku-4-5": [1, 5, 0.1, 1.25, 200],
  "openai/gpt-6.3-astra": [8, 40, 0.4, 10, 272],
  "openai/gpt-6.2-sol": [2, 10, 0.1, 2.5, 272],
  "openai/gpt-6.1-terra": [1, 5, 0.05, 1.25, 272],
  "openai/gpt-5.6-sol": [4, 20, 0.4, 5, 272],
  "openai/gpt-5.6-terra": [2, 12, 0.2, 2.5, 272],
  "openai/gpt-5.6-luna": [0.2, 1.2, 0.02, 0.25, 272],
  "openai/gpt-5.4": [2.5, 15, 0.25, 2.5, 272],
  "openai/gpt-5.4-mini": [0.75, 4.5, 0.075, 0.75, 272],
  "google/gemini-pro-latest": [2, 12, 0.2, 2, 200],
  "google/gemini-flash-latest": [1.5, 7.5, 0.15, 1.5, 1000],
  "moonshotai/kimi-k3.1-pro": [2, 10, 0.2, 2, 1000],
  "moonshotai/kimi-k2.7-code": [0.95, 4, 0.19, 0.95, 262],
  "deepseek/deepseek-v4-pro": [1.32, 3.96, 0.044, 1.32, 1000],
  "deepseek/deepseek-flash": [0.3, 1.2, 0.006, 0.3, 1000],
  "openrouter/anthropic/claude-sonnet-5.6": [2, 10, 0.1, 2.5, 1000],
};

export const KNOWN_MODELS = Object.keys(KNOWN);

/** The vendors' models that predate adaptive thinking or encrypted reasoning, and reject a request for it. */
const WITHOUT_REASONING = /^anthropic\/claude-(3|\w+-4-([015]|\d{8})\b)|^openai\/(gpt-[34]|.*chat-latest)/;

/** What is known of `provider/model`: the operator's settings first, then the table above, then cautious defaults. */
export function factsAbout(name: string, settings: Settings["models"]): ModelFacts {
  const given = settings[name];
  const known = KNOWN[name];
  const contextTokens = given?.context_tokens ?? (known?.[4] ?? (name.startsWith("ollama/") ? 32 : 128)) * 1000;
  return {
    contextTokens,
    maxOutputTokens: given?.max_output_tokens ?? Math.min(known ? 32_000 : 16_000, Math.floor(contextTokens / 4)),
    reasoning: given?.reasoning ?? (/^(anthropic|openai)\//.test(name) && !WITHOUT_REASONING.test(name)),
    effort: given?.effort,
    price:
      given?.price ?? (known && { input: known[0], output: known[1], cache_read: known[2], cache_write: known[3] }),
  };
}

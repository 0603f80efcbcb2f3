import type { Budget } from "../models/budget.ts";
import type { Message, Model } from "../models/model.ts";
import { BYTES_PER_TOKEN } from "../models/usage.ts";
import { clip } from "./clip.ts";
import prompt from "./compaction.md?raw";
import type { Conversation } from "./conversation.ts";

const LONGEST_RESULT = 4000;

export interface Compacting {
  model: Model;
  budget: Budget;
  contextTokens: number;
  signal: AbortSignal;
}

/**
 * Starts the conversation afresh from one message: the caller's words, a summary, and the last steps as text.
 * Keeping any of the old messages would replay reasoning after a history that it was not made for.
 */
export async function compact(conversation: Conversation, compacting: Compacting): Promise<void> {
  const { model, budget, contextTokens, signal } = compacting;
  const fit = (text: string, share: number): string => {
    // Text outside ASCII has fewer characters to a token.
    const density = text.length / Math.max(1, Buffer.byteLength(text));
    return clip(text, { characters: contextTokens * share * BYTES_PER_TOKEN * density, lines: Infinity });
  };
  const { messages, turn } = conversation;
  const transcript = fit(transcriptOf(messages), 0.5);
  const { message } = await budget.complete(model, {
    system: prompt,
    messages: [{ role: "user", text: `<transcript>\n${transcript}\n</transcript>\n\nWrite the summary.` }],
    maxOutputTokens: Math.min(8000, Math.floor(contextTokens / 8)),
    signal,
  });
  const sections = [
    "This conversation grew too long, and was summarised. Go on from where it left off.",
    `<request>\n${fit(turn.requests.join("\n\n"), 0.2)}\n</request>`,
    `<summary>\n${fit(message.text.trim() || transcript, 0.125)}\n</summary>`,
    `<last_steps>\n${fit(transcriptOf(messages.slice(1).slice(-6)), 0.08)}\n</last_steps>`,
  ];
  await conversation.record({ type: "compacted", text: sections.join("\n\n") });
}

export function transcriptOf(messages: readonly Message[]): string {
  const short = (text: string): string => clip(text, { characters: LONGEST_RESULT, lines: Infinity });
  const lines = messages.flatMap((message) => {
    if (message.role === "user") return [`[user]\n${message.text}`];
    if (message.role === "tool") return message.results.map(({ text }) => `[result]\n${short(text)}`);
    const calls = message.calls.map((call) => `[call] ${call.name} ${short(call.arguments)}`);
    return message.text ? [`[assistant]\n${message.text}`, ...calls] : calls;
  });
  return lines.join("\n\n");
}

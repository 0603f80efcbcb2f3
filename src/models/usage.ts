import { counted } from "../base/counted.ts";
import type { Message, ModelRequest } from "./model.ts";

export interface Tokens {
  /** All input, cached or not. */
  inputTokens: number;
  outputTokens: number;
  cacheReadTokens: number;
  cacheWriteTokens: number;
}

export interface Usage extends Tokens {
  calls: number;
  /** Null where a model's price is unknown. */
  costUsd: number | null;
  /** Set where a server reported no token counts, and they were worked out from the text's length. */
  estimated?: true;
}

/** US dollars for a million tokens. */
export interface Price {
  input: number;
  output: number;
  cache_read?: number | undefined;
  cache_write?: number | undefined;
}

export const NO_USAGE: Usage = {
  calls: 0,
  inputTokens: 0,
  outputTokens: 0,
  cacheReadTokens: 0,
  cacheWriteTokens: 0,
  costUsd: 0,
};

export function addUsage(a: Usage, b: Usage): Usage {
  return {
    calls: a.calls + b.calls,
    inputTokens: a.inputTokens + b.inputTokens,
    outputTokens: a.outputTokens + b.outputTokens,
    cacheReadTokens: a.cacheReadTokens + b.cacheReadTokens,
    cacheWriteTokens: a.cacheWriteTokens + b.cacheWriteTokens,
    costUsd: a.costUsd === null || b.costUsd === null ? null : Math.round((a.costUsd + b.costUsd) * 1e9) / 1e9,
    ...((a.estimated || b.estimated) && { estimated: true }),
  };
}

export function costOf(tokens: Tokens, price: Price | undefined): number | null {
  if (!price) return null;
  const fresh = tokens.inputTokens - tokens.cacheReadTokens - tokens.cacheWriteTokens;
  const cached =
    tokens.cacheReadTokens * (price.cache_read ?? price.input) +
    tokens.cacheWriteTokens * (price.cache_write ?? price.input);
  return (fresh * price.input + cached + tokens.outputTokens * price.output) / 1e6;
}

export function describeUsage({ calls, inputTokens, outputTokens, costUsd, estimated }: Usage): string {
  const cost = costUsd === null ? "cost unknown" : `$${costUsd.toFixed(costUsd < 1 ? 4 : 2)}`;
  const tokens = `${estimated ? "about " : ""}${inputTokens} tokens in and ${outputTokens} out`;
  return `${counted(calls, "model call")}, ${tokens}, ${cost}`;
}

/** Code has about 4 bytes a token and logs 2.6. */
export const BYTES_PER_TOKEN = 3;

export function estimateTokens(text: string): number {
  return Math.ceil(Buffer.byteLength(text) / BYTES_PER_TOKEN);
}

export function estimateMessageTokens(message: Message): number {
  if (message.role === "tool") return message.results.reduce((sum, { text }) => sum + estimateTokens(text) + 10, 0);
  const calls = message.role === "assistant" ? message.calls : [];
  return calls.reduce((sum, call) => sum + estimateTokens(call.arguments) + 10, estimateTokens(message.text) + 4);
}

export function estimateInputTokens(request: Pick<ModelRequest, "system" | "tools" | "messages">): number {
  const fixed = estimateTokens(request.system) + estimateTokens(JSON.stringify(request.tools ?? []));
  return request.messages.reduce((sum, message) => sum + estimateMessageTokens(message), fixed);
}

import type { Usage } from "./usage.ts";

export interface ToolCall {
  id: string;
  name: string;
  /** As the model wrote them, which is not always JSON. */
  arguments: string;
}

export interface ToolResult {
  id: string;
  text: string;
  failed?: boolean;
}

export interface AssistantMessage {
  role: "assistant";
  text: string;
  calls: ToolCall[];
  /** The reply in its provider's own form, reasoning included. It is replayed only to the model that made it. */
  native?: { model: string; content: unknown };
}

/** Messages are encoded once and remembered by identity, so never change one. */
export type Message = { role: "user"; text: string } | AssistantMessage | { role: "tool"; results: ToolResult[] };

export interface ToolDefinition {
  name: string;
  description: string;
  /** A JSON Schema. */
  parameters: Record<string, unknown>;
}

export interface ModelRequest {
  system: string;
  messages: readonly Message[];
  tools?: readonly ToolDefinition[];
  /** The same for all the requests of one conversation. Without it, nothing is marked for caching. */
  cacheKey?: string;
  /** Default, and at most: the model's `maxOutputTokens`. */
  maxOutputTokens?: number;
  signal: AbortSignal;
  onText?(fragment: string): void;
  /** Called when a try has failed and another will follow. Text streamed so far is void. */
  onRetry?(notice: string): void;
}

/** Why a reply ended. Its tool calls may be run only after `end`. */
export type Stop = "end" | "length" | "refusal" | "pause" | "context_full" | "malformed";

export interface Completion {
  message: AssistantMessage;
  stop: Stop;
  usage: Usage;
}

export interface Model {
  /** `provider/model` */
  name: string;
  contextTokens: number;
  maxOutputTokens: number;
  /** One streamed reply, with retries. Throws a `ModelError`. Go through `Budget.complete`, so that it is counted. */
  complete(request: ModelRequest): Promise<Completion>;
}

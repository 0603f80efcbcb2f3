import { randomBytes } from "node:crypto";
import type * as Api from "openai/resources/chat/completions/completions";
import type { CompletionUsage } from "openai/resources/completions";
import type { AssistantMessage, Message, Stop, ToolCall } from "./model.ts";
import { OpenAiClient } from "./openai-client.ts";
import {
  argumentsObject,
  type Endpoint,
  encodeItems,
  endedEarly,
  jsonBody,
  messageEncoder,
  NO_REPLY,
  nativeContent,
  type Wire,
  type WireReply,
} from "./wire.ts";

/** The fields that providers add to a reply, and want back. */
interface Extras {
  /** Moonshot, DeepSeek, llama.cpp and vLLM. */
  reasoning_content?: string;
  /** OpenRouter. */
  reasoning_details?: ReasoningDetail[];
  /** Gemini's thought signatures, in the order of the calls. */
  extra_content?: unknown[];
}
type ReasoningDetail = { type?: string; index?: number; text?: string; summary?: string };
type CallDelta = Partial<Api.ChatCompletionChunk.Choice.Delta.ToolCall> & { extra_content?: unknown };
type PendingCall = ToolCall & { index: number | undefined; extra?: unknown };
type ChatUsage = CompletionUsage & { cost?: number; cached_tokens?: number };

/** What these providers accept in place of reasoning, on tool calls that another model made. */
const FOREIGN_EXTRAS: Record<string, Extras> = {
  google: { extra_content: [{ google: { thought_signature: "skip_thought_signature_validator" } }] },
  moonshotai: { reasoning_content: " " },
  deepseek: { reasoning_content: " " },
};

const STOPS: Record<string, Stop> = { length: "length", content_filter: "refusal", error: "malformed" };

export function chatWire(endpoint: Endpoint): Wire {
  const client = new OpenAiClient(endpoint);
  const encode = messageEncoder((message) => toParams(message, endpoint));

  return async ({ system, messages, tools = [], cacheKey, maxOutputTokens, signal, onText }) => {
    const params: Omit<Api.ChatCompletionCreateParamsStreaming, "messages"> = {
      model: endpoint.id,
      stream: true,
      stream_options: { include_usage: true },
      ...(endpoint.provider === "openai"
        ? { max_completion_tokens: maxOutputTokens, prompt_cache_key: cacheKey }
        : { max_tokens: maxOutputTokens }),
      ...(cacheKey && endpoint.name.startsWith("openrouter/anthropic/") && { cache_control: { type: "ephemeral" } }),
      reasoning_effort: endpoint.effort,
      ...(tools.length > 0 && { tools: tools.map((tool) => ({ type: "function", function: tool })) }),
    };
    const head = system ? [encodeItems([{ role: "system", content: system }])] : [];
    const body = jsonBody(params, "messages", [...head, ...messages.map(encode)]);
    return readReply(await client.events("/chat/completions", body, signal), endpoint, onText);
  };
}

function toParams(message: Message, endpoint: Endpoint): Api.ChatCompletionMessageParam[] {
  if (message.role === "user") return [{ role: "user", content: message.text }];
  if (message.role === "assistant") return [toAssistantParam(message, endpoint)];
  return message.results.map(({ id, text }) => ({ role: "tool", tool_call_id: id, content: text }));
}

function toAssistantParam(message: AssistantMessage, endpoint: Endpoint): Api.ChatCompletionAssistantMessageParam {
  const { extra_content, ...reasoning } =
    nativeContent<Extras>(message, endpoint) ?? FOREIGN_EXTRAS[endpoint.provider] ?? {};
  if (message.calls.length === 0) return { role: "assistant", content: message.text || NO_REPLY, ...reasoning };
  const tool_calls = message.calls.map(({ id, name, arguments: text }, index) => ({
    id,
    type: "function" as const,
    function: { name, arguments: JSON.stringify(argumentsObject(text)) },
    extra_content: extra_content?.[index] ?? undefined,
  }));
  return { role: "assistant", content: message.text || null, ...reasoning, tool_calls };
}

async function readReply(
  chunks: AsyncIterable<Api.ChatCompletionChunk>,
  endpoint: Endpoint,
  onText: ((fragment: string) => void) | undefined,
): Promise<WireReply> {
  const pending: PendingCall[] = [];
  const extras: Extras = {};
  let text = "";
  let refused = false;
  let finish: string | undefined;
  let usage: ChatUsage | undefined;

  for await (const chunk of chunks) {
    const choice = chunk.choices?.[0];
    // Moonshot reports usage inside the choice.
    usage = chunk.usage ?? (choice as { usage?: ChatUsage } | undefined)?.usage ?? usage;
    finish = choice?.finish_reason ?? finish;
    const delta: Api.ChatCompletionChunk.Choice.Delta & Extras = choice?.delta ?? {};
    refused ||= Boolean(delta.refusal);
    const fragment = delta.content || delta.refusal;
    if (fragment) {
      text += fragment;
      onText?.(fragment);
    }
    if (typeof delta.reasoning_content === "string") {
      extras.reasoning_content = (extras.reasoning_content ?? "") + delta.reasoning_content;
    }
    for (const detail of delta.reasoning_details ?? []) addReasoningDetail(extras, detail);
    for (const call of delta.tool_calls ?? []) addCallDelta(pending, call);
  }
  if (!finish) throw endedEarly();

  if (pending.some(({ extra }) => extra)) extras.extra_content = pending.map(({ extra }) => extra ?? null);
  const calls = pending.map(({ id, name, arguments: written }, index) => {
    const usable = id && pending.findIndex((other) => other.id === id) === index;
    return { id: usable ? id : `call_${randomBytes(12).toString("hex")}`, name: name || "unnamed", arguments: written };
  });
  return {
    message: { role: "assistant", text, calls, native: { model: endpoint.name, content: extras } },
    stop: refused ? "refusal" : (STOPS[finish] ?? "end"),
    tokens: tokensOf(usage),
    costUsd: endpoint.provider === "openrouter" ? usage?.cost : undefined,
  };
}

/** Some servers send no index, or the same one for every call; a new id or a second name then starts a new call. */
function addCallDelta(calls: PendingCall[], { index, id, function: part, extra_content }: CallDelta): void {
  let call = calls.findLast((known) => index === undefined || known.index === index);
  const another = id && call?.id ? id !== call.id : Boolean(part?.name && call?.name);
  if (!call || another) {
    call = { index, id: "", name: "", arguments: "" };
    calls.push(call);
  }
  call.id ||= id ?? "";
  call.name ||= part?.name ?? "";
  const fragment: unknown = part?.arguments ?? "";
  call.arguments += typeof fragment === "string" ? fragment : JSON.stringify(fragment);
  call.extra ??= extra_content;
}

function addReasoningDetail(extras: Extras, detail: ReasoningDetail): void {
  extras.reasoning_details ??= [];
  const last = extras.reasoning_details.at(-1);
  const field = detail.type === "reasoning.summary" ? "summary" : "text";
  if (!last || last.type !== detail.type || last.index !== detail.index || detail.type === "reasoning.encrypted") {
    extras.reasoning_details.push(detail);
  } else Object.assign(last, detail, { [field]: (last[field] ?? "") + (detail[field] ?? "") });
}

function tokensOf(usage: ChatUsage | undefined): WireReply["tokens"] {
  if (!usage?.prompt_tokens) return undefined;
  return {
    inputTokens: usage.prompt_tokens,
    // Gemini counts its thinking in the total only.
    outputTokens: Math.max(usage.completion_tokens ?? 0, (usage.total_tokens ?? 0) - usage.prompt_tokens),
    cacheReadTokens: usage.prompt_tokens_details?.cached_tokens ?? usage.cached_tokens ?? 0,
    cacheWriteTokens: usage.prompt_tokens_details?.cache_write_tokens ?? 0,
  };
}

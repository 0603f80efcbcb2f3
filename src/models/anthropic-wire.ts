import { BaseAnthropic, type ClientOptions } from "@anthropic-ai/sdk/client";
import type * as Api from "@anthropic-ai/sdk/resources/messages/messages";
import { httpFetch } from "./http-fetch.ts";
import type { Message, Stop, ToolCall } from "./model.ts";
import {
  argumentsObject,
  type Endpoint,
  encodeItems,
  endedEarly,
  JSON_CONTENT,
  jsonBody,
  messageEncoder,
  NO_REPLY,
  nativeContent,
  portableId,
  type Wire,
  type WireReply,
} from "./wire.ts";

const CACHED = { cache_control: { type: "ephemeral" } } as const;

const STOPS: Record<Api.StopReason, Stop> = {
  end_turn: "end",
  stop_sequence: "end",
  tool_use: "end",
  max_tokens: "length",
  pause_turn: "pause",
  refusal: "refusal",
  model_context_window_exceeded: "context_full",
  schema_enforcement_failed: "malformed",
};

/** Takes nothing from the process's environment. */
class Client extends BaseAnthropic {
  constructor({ baseUrl, key, headers, idleMs }: Endpoint) {
    super({
      // The other two APIs' URLs end in /v1, so people write this one that way too.
      baseURL: baseUrl.replace(/\/v1\/?$/, ""),
      apiKey: key ?? "none",
      authToken: null,
      webhookKey: null,
      maxRetries: 0,
      timeout: idleMs,
      streamIdleTimeout: null,
      logLevel: "off",
      openTelemetry: false,
      fetch: httpFetch(idleMs),
    });
    // The constructor adds ANTHROPIC_CUSTOM_HEADERS, and has no option to leave it out.
    const { _options } = this as unknown as { _options: ClientOptions };
    _options.defaultHeaders = { ...(key === undefined && { authorization: null }), ...headers };
  }
}

export function anthropicWire(endpoint: Endpoint): Wire {
  const client = new Client(endpoint);
  const encode = messageEncoder((message) => [toParam(message, endpoint)]);

  return async ({ system, messages, tools = [], cacheKey, maxOutputTokens, signal, onText }) => {
    const params: Omit<Api.MessageCreateParamsStreaming, "messages"> = {
      model: endpoint.id,
      stream: true,
      max_tokens: maxOutputTokens,
      ...(endpoint.reasoning && { thinking: { type: "adaptive" } }),
      ...(endpoint.effort && { output_config: { effort: endpoint.effort } }),
      ...(tools.length > 0 && {
        tools: tools.map(({ parameters, ...tool }) => ({ ...tool, input_schema: parameters as Api.Tool.InputSchema })),
      }),
      ...(system && { system: [{ type: "text", text: system, ...(cacheKey && CACHED) }] }),
    };
    const items = messages.map((message, index) =>
      cacheKey && index === messages.length - 1 && message.role !== "assistant"
        ? encodeItems([withCacheMark(toParam(message, endpoint))])
        : encode(message),
    );
    const options = { body: jsonBody(params, "messages", items), headers: JSON_CONTENT, stream: true, signal };
    return readReply(await client.post("/v1/messages", options), endpoint, onText);
  };
}

type Param = { role: "user" | "assistant"; content: Api.ContentBlockParam[] };

function toParam(message: Message, endpoint: Endpoint): Param {
  if (message.role === "user") return { role: "user", content: [{ type: "text", text: message.text }] };
  if (message.role === "tool") {
    const content = message.results.map(({ id, text, failed }): Api.ToolResultBlockParam => {
      return { type: "tool_result", tool_use_id: portableId(id), content: text, ...(failed && { is_error: true }) };
    });
    return { role: "user", content };
  }
  const blocks = nativeContent<Api.ContentBlockParam[]>(message, endpoint) ?? [
    { type: "text", text: message.text },
    ...message.calls.map(({ id, name, arguments: text }): Api.ToolUseBlockParam => {
      return { type: "tool_use", id, name, input: argumentsObject(text) };
    }),
  ];
  const content = blocks
    .filter((block) => block.type !== "text" || block.text.trim())
    .map((block) => (block.type === "tool_use" ? { ...block, id: portableId(block.id) } : block));
  const speaks = content.some(({ type }) => type !== "thinking" && type !== "redacted_thinking");
  return { role: "assistant", content: speaks ? content : [...content, { type: "text", text: NO_REPLY }] };
}

function withCacheMark({ role, content }: Param): object {
  return { role, content: [...content.slice(0, -1), { ...content.at(-1), ...CACHED }] };
}

async function readReply(
  events: AsyncIterable<Api.RawMessageStreamEvent>,
  endpoint: Endpoint,
  onText: ((fragment: string) => void) | undefined,
): Promise<WireReply> {
  const blocks: Api.ContentBlock[] = [];
  // Kept as text: the SDK's own parser would turn arguments that were cut off into a valid-looking object.
  const inputs: string[] = [];
  const counts: Record<string, unknown> = {};
  let stop: Stop | undefined;

  for await (const event of events) {
    if (event.type === "message_start") Object.assign(counts, event.message.usage);
    if (event.type === "content_block_start") blocks[event.index] = event.content_block;
    if (event.type === "message_delta") {
      stop = STOPS[event.delta.stop_reason ?? "end_turn"] ?? "end";
      for (const [name, count] of Object.entries(event.usage ?? {})) counts[name] = count ?? counts[name];
    }
    if (event.type !== "content_block_delta") continue;
    const { delta, index } = event;
    const block = blocks[index];
    if (delta.type === "input_json_delta") inputs[index] = (inputs[index] ?? "") + delta.partial_json;
    if (delta.type === "thinking_delta" && block?.type === "thinking") block.thinking += delta.thinking;
    if (delta.type === "signature_delta" && block?.type === "thinking") block.signature = delta.signature;
    if (delta.type === "text_delta" && block?.type === "text") {
      block.text += delta.text;
      onText?.(delta.text);
    }
  }
  if (!stop) throw endedEarly();

  const calls: ToolCall[] = [];
  for (const [index, block] of blocks.entries()) {
    if (block?.type !== "tool_use") continue;
    const text = inputs[index] || JSON.stringify(block.input);
    block.input = argumentsObject(text);
    calls.push({ id: block.id, name: block.name, arguments: text });
  }
  // Thinking that was cut off has no signature, and would be rejected.
  const content = blocks.filter((block) => stop === "end" || block.type !== "thinking" || block.signature);
  const text = content.map((block) => (block.type === "text" ? block.text : "")).join("");
  const message = { role: "assistant", text, calls, native: { model: endpoint.name, content } } as const;
  return { message, stop, tokens: tokensOf(counts) };
}

function tokensOf(usage: Partial<Api.Usage>): WireReply["tokens"] {
  if (!usage.input_tokens && !usage.output_tokens) return undefined;
  const cacheReadTokens = usage.cache_read_input_tokens ?? 0;
  const cacheWriteTokens = usage.cache_creation_input_tokens ?? 0;
  // Unlike OpenAI's, this input count leaves out what was cached.
  const inputTokens = (usage.input_tokens ?? 0) + cacheReadTokens + cacheWriteTokens;
  return { inputTokens, outputTokens: usage.output_tokens ?? 0, cacheReadTokens, cacheWriteTokens };
}

import type * as Api from "openai/resources/responses/responses";
import type { Message, Stop } from "./model.ts";
import { OpenAiClient } from "./openai-client.ts";
import {
  argumentsObject,
  type Endpoint,
  endedEarly,
  jsonBody,
  messageEncoder,
  NO_REPLY,
  nativeContent,
  type Wire,
  type WireReply,
} from "./wire.ts";

export function responsesWire(endpoint: Endpoint): Wire {
  const client = new OpenAiClient(endpoint);
  const encode = messageEncoder((message) => toItems(message, endpoint));

  return async ({ system, messages, tools = [], cacheKey, maxOutputTokens, signal, onText }) => {
    const params: Api.ResponseCreateParamsStreaming = {
      model: endpoint.id,
      stream: true,
      store: false,
      max_output_tokens: maxOutputTokens,
      prompt_cache_key: cacheKey,
      ...(endpoint.reasoning && { include: ["reasoning.encrypted_content"] }),
      ...(endpoint.effort && { reasoning: { effort: endpoint.effort } }),
      ...(tools.length > 0 && { tools: tools.map((tool) => ({ type: "function", ...tool, strict: false })) }),
      instructions: system || undefined,
    };
    const body = jsonBody(params, "input", messages.map(encode));
    const items: Api.ResponseOutputItem[] = [];
    let response: Api.Response | undefined;
    for await (const event of await client.events<Api.ResponseStreamEvent>("/responses", body, signal)) {
      if (event.type === "response.output_text.delta") onText?.(event.delta);
      if (event.type === "response.output_item.done") items.push(event.item);
      if (event.type === "response.completed" || event.type === "response.incomplete") response = event.response;
      if (event.type === "response.failed") throw failure(event.response.error);
      if (event.type === "error") throw failure(event);
    }
    if (!response) throw endedEarly();
    return toReply(items.length > 0 ? items : response.output, response, endpoint);
  };
}

function failure(error: { code: string | null; message: string } | null): Error {
  return Object.assign(new Error(error?.message ?? "the response failed"), { code: error?.code });
}

function toItems(message: Message, endpoint: Endpoint): Api.ResponseInputItem[] {
  if (message.role === "user") return [{ role: "user", content: message.text }];
  if (message.role === "tool") {
    return message.results.map(({ id, text }) => ({ type: "function_call_output", call_id: id, output: text }));
  }
  const native = nativeContent<Api.ResponseInputItem[]>(message, endpoint);
  if (native?.length) return native;
  const calls = message.calls.map(({ id, name, arguments: text }): Api.ResponseFunctionToolCall => {
    return { type: "function_call", call_id: id, name, arguments: JSON.stringify(argumentsObject(text)) };
  });
  return message.text || calls.length === 0
    ? [{ role: "assistant", content: message.text || NO_REPLY }, ...calls]
    : calls;
}

function toReply(items: Api.ResponseOutputItem[], response: Api.Response, endpoint: Endpoint): WireReply {
  const parts = items.flatMap((item) => (item.type === "message" ? item.content : []));
  const text = parts.map((part) => (part.type === "refusal" ? part.refusal : part.text)).join("");
  const calls = items.flatMap((item) =>
    item.type === "function_call" ? [{ id: item.call_id, name: item.name, arguments: item.arguments }] : [],
  );
  // Nothing is stored, so reasoning can be replayed only with its encrypted content, and with the item that it led to.
  const content = items
    .slice(0, items.findLastIndex((item) => item.type !== "reasoning") + 1)
    .filter((item) => item.type !== "reasoning" || item.encrypted_content);

  const refused = response.incomplete_details?.reason === "content_filter" || parts.some((p) => p.type === "refusal");
  const stop: Stop = refused ? "refusal" : response.status === "incomplete" ? "length" : "end";
  const { usage } = response;
  return {
    message: { role: "assistant", text, calls, native: { model: endpoint.name, content } },
    stop,
    tokens: usage
      ? {
          inputTokens: usage.input_tokens,
          outputTokens: usage.output_tokens,
          cacheReadTokens: usage.input_tokens_details?.cached_tokens ?? 0,
          cacheWriteTokens: usage.input_tokens_details?.cache_write_tokens ?? 0,
        }
      : undefined,
  };
}

import { isDeepStrictEqual } from "node:util";
import { argumentsOf, checkTools, type Format, halves, must, newId, onlyKeys, type SeenMessage } from "./types.ts";

const FIELDS = "model stream stream_options max_tokens max_completion_tokens prompt_cache_key reasoning_effort";

export const chat: Format = {
  read(body, issued) {
    onlyKeys(body, `${FIELDS} tools tool_choice messages cache_control`);
    must(!body.tools || !/^gpt-([6-9]|5\.[4-9])/.test(body.model), "function tools need /v1/responses for this model");
    const messages: SeenMessage[] = [];
    let system = "";
    let open: string[] = [];
    for (const message of body.messages) {
      const { role, content, tool_calls } = message;
      onlyKeys(message, "role content tool_calls tool_call_id reasoning_content reasoning_details");
      must(content || tool_calls, `a ${role} message must have content`);
      must(tool_calls?.length !== 0, "tool_calls: must not be empty");
      if (role === "tool") must(open.shift() === message.tool_call_id, "a tool message must answer the call before it");
      else must(open.length === 0, "tool_calls must be followed by a tool message for each call");
      if (role === "system") system = content;
      else messages.push({ role, text: content ?? "" });
      if (tool_calls) open = checkCalls(message, body.model, issued);
    }
    must(open.length === 0, "tool_calls must be followed by a tool message for each call");
    must(messages.length > 0, "messages: must not be empty");
    const tools = checkTools(body.tools?.map((tool) => ({ ...tool.function, schema: tool.function.parameters })));
    return { system, tools, messages };
  },

  events({ text, calls = [], thinking, stop, usage, bareCalls }, model, issued) {
    const deltas: object[] = [
      { role: "assistant" },
      ...halves(thinking).map((reasoning_content) => ({ reasoning_content })),
      ...halves(text).map((content) => ({ content })),
    ];
    for (const [position, call] of calls.entries()) {
      const { id, index } = bareCalls ? {} : { id: newId("call"), index: position };
      const extra_content = thinking ? { google: { thought_signature: newId("sig") } } : undefined;
      if (id) issued.set(id, { model, replay: [thinking, extra_content] });
      const start = { index, id, type: "function", function: { name: call.name, arguments: "" }, extra_content };
      const parts = halves(argumentsOf(call)).map((part) => ({ index, function: { arguments: part } }));
      deltas.push(...[start, ...parts].map((delta) => ({ tool_calls: [delta] })));
    }
    const head = { id: newId("chatcmpl"), object: "chat.completion.chunk", model };
    const finish_reason = stop ?? (calls.length > 0 ? "tool_calls" : "stop");
    const counts = usage && {
      prompt_tokens: usage.input,
      completion_tokens: usage.output,
      prompt_tokens_details: { cached_tokens: usage.cached ?? 0 },
    };
    const events = [
      ...deltas.map((delta) => ({ ...head, choices: [{ index: 0, delta, finish_reason: null }] })),
      { ...head, choices: [{ index: 0, delta: {}, finish_reason }] },
      { ...head, choices: [], usage: counts || undefined },
    ];
    return { events, closing: 2 };
  },

  error: ({ type = "server_error", code = null, message }) => ({ error: { type, code, message } }),
};

function checkCalls({ tool_calls, reasoning_content }, model, issued) {
  for (const { id, function: called, extra_content } of tool_calls) {
    must(id && id.length <= 40, "tool_calls.id: must have 1 to 40 characters");
    JSON.parse(called.arguments);
    const made = issued.get(id);
    const replay = [reasoning_content, extra_content];
    if (made?.model === model)
      must(isDeepStrictEqual(replay, made.replay), "reasoning_content or signature is missing");
    else must(!reasoning_content?.trim(), "reasoning_content is another model's");
  }
  return tool_calls.map(({ id }) => id);
}

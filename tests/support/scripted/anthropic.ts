import { isDeepStrictEqual } from "node:util";
import { argumentsOf, checkTools, type Format, halves, must, newId, onlyKeys, type SeenMessage } from "./types.ts";

const isThinking = (block) => block.type === "thinking" || block.type === "redacted_thinking";
const blocksOf = (content) => (typeof content === "string" ? [{ type: "text", text: content }] : (content ?? []));
const textOf = (content) =>
  blocksOf(content)
    .map((block) => block.text ?? "")
    .join("");

export const anthropic: Format = {
  read(body, issued) {
    onlyKeys(body, "model stream max_tokens thinking output_config tools tool_choice system messages metadata");
    must(body.max_tokens > 0, "max_tokens: field required");
    must(!body.thinking || body.thinking.type === "adaptive", "thinking.type: only adaptive is supported");
    must(body.messages[0]?.role === "user", "messages: the first must be the user's");
    const marked = [body.system, ...body.messages.map(({ content }) => content)].flatMap(blocksOf);
    must(marked.filter((block) => block.cache_control).length <= 4, "at most 4 blocks may have cache_control");

    const messages: SeenMessage[] = [];
    let open: string[] = [];
    for (const { role, content } of body.messages) {
      const blocks = blocksOf(content);
      must(blocks.length > 0, "messages: content must not be empty");
      for (const block of blocks) must(block.type !== "text" || block.text.trim(), "text blocks must not be blank");
      const results = blocks.filter((block) => block.type === "tool_result");
      const leading = blocks.slice(0, results.length).map((block) => block.tool_use_id);
      must(isDeepStrictEqual(leading, open), "each tool_use needs its tool_result at the start of the next message");
      for (const result of results) messages.push({ role: "tool", text: textOf(result.content) });
      if (results.length < blocks.length) messages.push({ role, text: textOf(blocks) });
      open = role === "assistant" ? checkAssistant(blocks, body.model, issued) : [];
    }
    must(open.length === 0, "tool_use ids were found without tool_result blocks");
    const last = body.messages.at(-1);
    must(last.role === "user" || issued.has(`paused ${textOf(last.content)}`), "prefill is not supported");
    const tools = checkTools(body.tools?.map(({ name, input_schema }) => ({ name, schema: input_schema })));
    return { system: textOf(body.system), tools, messages };
  },

  events({ text, calls = [], thinking, stop, usage }, model, issued) {
    const blocks: [object, object[]][] = [];
    const signature = newId("sig");
    const replay = thinking
      ? [
          { type: "thinking", thinking, signature },
          { type: "redacted_thinking", data: newId("data") },
          { type: "thinking", thinking: "", signature },
        ]
      : [];
    issued.set(signature, { model, replay });
    for (const block of replay) {
      const deltas = halves(block.thinking).map((part) => ({ type: "thinking_delta", thinking: part }));
      const empty = { type: "thinking", thinking: "", signature: "" };
      blocks.push(block.data ? [block, []] : [empty, [...deltas, { type: "signature_delta", signature }]]);
    }
    if (text) blocks.push([{ type: "text", text: "" }, halves(text).map((text) => ({ type: "text_delta", text }))]);
    for (const call of calls) {
      const id = newId("toolu");
      issued.set(id, { model, replay });
      const deltas = halves(argumentsOf(call)).map((partial_json) => ({ type: "input_json_delta", partial_json }));
      blocks.push([{ type: "tool_use", id, name: call.name, input: {} }, deltas]);
    }
    if (stop === "pause_turn") issued.set(`paused ${text}`, { model, replay });
    const { input = 0, output = 0, cached = 0 } = usage || {};
    const counts = { input_tokens: input - cached, cache_read_input_tokens: cached, cache_creation_input_tokens: 0 };
    const message = { id: newId("msg"), type: "message", role: "assistant", model, content: [], usage: counts };
    const stop_reason = stop ?? (calls.length > 0 ? "tool_use" : "end_turn");
    const events = [
      { type: "message_start", message },
      ...blocks.flatMap(([content_block, deltas], index) => [
        { type: "content_block_start", index, content_block },
        ...deltas.map((delta) => ({ type: "content_block_delta", index, delta })),
        { type: "content_block_stop", index },
      ]),
      { type: "message_delta", delta: { stop_reason }, usage: { input_tokens: null, output_tokens: output } },
      { type: "message_stop" },
    ];
    return { events, closing: 2 };
  },

  error: ({ type = "api_error", code, message }) => ({
    type: "error",
    error: { type, message, ...(code && { details: { error_code: code } }) },
  }),
};

function checkAssistant(blocks, model, issued) {
  const thinking = blocks.filter(isThinking);
  for (const { signature } of thinking.filter((block) => block.type === "thinking")) {
    must(issued.get(signature)?.model === model, "invalid signature in thinking block");
  }
  must(!isThinking(blocks.at(-1)), "the final block in an assistant message cannot be thinking");
  const uses = blocks.filter((block) => block.type === "tool_use");
  for (const { id, input } of uses) {
    must(/^[\w-]+$/.test(id), "tool_use.id: must match ^[a-zA-Z0-9_-]+$");
    must(typeof input === "object" && input && !Array.isArray(input), "tool_use.input: must be an object");
    const made = issued.get(id);
    must(made?.model !== model || isDeepStrictEqual(thinking, made.replay), "thinking blocks cannot be modified");
  }
  return uses.map(({ id }) => id);
}

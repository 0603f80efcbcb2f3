import { isDeepStrictEqual } from "node:util";
import { argumentsOf, checkTools, type Format, halves, must, newId, onlyKeys, type SeenMessage } from "./types.ts";

const textOf = (content) => (typeof content === "string" ? content : content.map((part) => part.text ?? "").join(""));

export const responses: Format = {
  read(body, issued) {
    onlyKeys(body, "model stream store max_output_tokens prompt_cache_key include reasoning tools instructions input");
    must(body.store === false, "store: this organisation retains no data");
    must((body.prompt_cache_key ?? "").length <= 64, "prompt_cache_key: too long");
    const messages: SeenMessage[] = [];
    const open = new Set<string>();
    for (const [index, item] of body.input.entries()) {
      const made = issued.get(item.id ?? item.call_id);
      if (item.id) {
        must(made?.model === body.model, `item ${item.id} not found: items are not persisted when store is false`);
        const [before, itself] = made.replay as [object | undefined, object];
        must(isDeepStrictEqual(item, itself), `item ${item.id} lost its phase or its encrypted content`);
        must(!before || isDeepStrictEqual(body.input[index - 1], before), `${item.id} needs its reasoning item`);
      }
      if (item.type === "reasoning") must(body.input[index + 1]?.id, "reasoning needs the item that followed it");
      if (item.type === "function_call") open.add(item.call_id);
      if (item.type === "function_call_output") {
        must(open.delete(item.call_id), `no tool call found for output ${item.call_id}`);
        messages.push({ role: "tool", text: textOf(item.output) });
      } else if (item.role === "user") {
        must(open.size === 0, "no tool output found for a function call");
        messages.push({ role: "user", text: textOf(item.content) });
      } else {
        if (messages.at(-1)?.role !== "assistant") messages.push({ role: "assistant", text: "" });
        if (item.role) messages[messages.length - 1].text += textOf(item.content);
      }
    }
    must(open.size === 0, "no tool output found for a function call");
    const tools = checkTools(body.tools?.map(({ name, parameters }) => ({ name, schema: parameters })));
    return { system: body.instructions ?? "", tools, messages };
  },

  events({ text, calls = [], thinking, stop, usage }, model, issued) {
    const phase = calls.length > 0 ? "commentary" : "final_answer";
    const content = [{ type: "output_text", text, annotations: [] }];
    const output = [
      ...(thinking ? [{ type: "reasoning", id: newId("rs"), summary: [], encrypted_content: btoa(thinking) }] : []),
      ...(text ? [{ type: "message", id: newId("msg"), role: "assistant", status: "completed", phase, content }] : []),
      ...calls.map((call) => {
        const ids = { id: newId("fc"), call_id: newId("call") };
        return { type: "function_call", ...ids, name: call.name, arguments: argumentsOf(call) };
      }),
    ];
    for (const [index, item] of output.entries()) {
      issued.set(item.id, { model, replay: [thinking && index === 1 ? output[0] : undefined, item] });
    }
    const status = stop ? "incomplete" : "completed";
    const counts = usage && {
      input_tokens: usage.input,
      output_tokens: usage.output,
      input_tokens_details: { cached_tokens: usage.cached ?? 0 },
    };
    const response = { status, output, incomplete_details: stop ? { reason: stop } : null, usage: counts || null };
    const events = [
      { type: "response.created", response: { status: "in_progress", output: [] } },
      ...halves(text).map((delta) => ({ type: "response.output_text.delta", delta })),
      ...output.map((item, output_index) => ({ type: "response.output_item.done", output_index, item })),
      { type: `response.${status}`, response },
    ];
    return { events, closing: 1 };
  },

  error: ({ status, type = "server_error", code, message }) =>
    status
      ? { error: { type, code, message } }
      : { type: "response.failed", response: { status: "failed", error: { code: code ?? type, message } } },
};

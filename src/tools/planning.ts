import * as z from "zod";
import { defineTool } from "../agent/tool.ts";

const MARKS = { pending: "[ ]", doing: "[>]", done: "[x]" };

export const todo = defineTool({
  name: "todo",
  description: "Set your to-do list, which the caller sees. For work of many steps.",
  input: z.strictObject({
    items: z
      .array(z.strictObject({ text: z.string().max(500), status: z.enum(["pending", "doing", "done"]) }))
      .max(100),
  }),
  repeatable: true,
  async run({ items }, { report }) {
    report(items.map(({ text, status }) => `${MARKS[status]} ${text}`).join("\n"), { todo: items });
    return `${items.filter(({ status }) => status === "done").length} of ${items.length} done.`;
  },
});

export const askCaller = defineTool({
  name: "ask_caller",
  description: "Pause until the caller answers. Only for a decision that you can't make or look up.",
  input: z.strictObject({ question: z.string().min(1).max(10_000) }),
  repeatable: true,
  async run({ question }, { ask }) {
    const { text, parts } = await ask(question);
    return [text, ...parts.flatMap((part) => ("data" in part ? [JSON.stringify(part.data)] : []))].join("\n").trim();
  },
});

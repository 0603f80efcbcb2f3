import * as z from "zod";
import { messageOf } from "../base/errors.ts";
import { nearest } from "../base/nearest.ts";
import { describeProblems } from "../base/schema-errors.ts";
import type { Stop, ToolCall } from "../models/model.ts";
import { type Conversation, cutShort } from "./conversation.ts";
import { FatalToolError, type Tool, type ToolContext, type ToolScope } from "./tool.ts";
import { presentOutput } from "./tool-output.ts";

export const STUCK_AFTER_REPEATS = 3;
const MOST_CALLS_IN_A_REPLY = 64;
const REPEAT_WARNING = "\n\n[You have made this same call twice in a row. A third ends your turn: try something else.]";

const NOT_RUN_AFTER: Record<Exclude<Stop, "end">, string> = {
  length: "Not run: your reply hit the output limit and was cut off. Send less at once, such as a file in parts.",
  context_full: "Not run: your reply was cut off by the end of the context window. Call it again.",
  malformed: "Not run: the call was malformed. Call it again.",
  pause: "Not run: the reply was paused. Call it again.",
  refusal: "Not run.",
};

export interface Calling {
  conversation: Conversation;
  name: string;
  tools: readonly Tool[];
  scope: ToolScope;
}

/** Whether the model's last calls only repeated the ones before them `times` times. */
export function isRepeating({ conversation, tools }: Calling, times: number): boolean {
  if (conversation.turn.repeats < times) return false;
  const last = conversation.messages.findLast((message) => message.role === "assistant");
  return !last?.calls.every((call) => tools.find(({ name }) => name === call.name)?.polls);
}

/** Gives every open call a result: parallel tools side by side, the others in turn. */
export async function answerCalls(calling: Calling, { afterRestart }: { afterRestart: boolean }): Promise<void> {
  const { conversation, tools, scope } = calling;
  const stop = conversation.turn.lastStop ?? "end";
  const stuck = isRepeating(calling, STUCK_AFTER_REPEATS);
  const warning = isRepeating(calling, STUCK_AFTER_REPEATS - 1) ? REPEAT_WARNING : "";
  const onlyReads = conversation.openCalls.every((call) => {
    const tool = tools.find(({ name }) => name === call.name);
    return tool?.parallel && tool.repeatable;
  });

  async function answer(call: ToolCall, tool: Tool | undefined, index: number): Promise<void> {
    const { id } = call;
    const refuse = (text: string): Promise<void> =>
      conversation.record({ type: "result", result: { id, text, failed: true } });
    if (stop !== "end") return refuse(NOT_RUN_AFTER[stop]);
    if (stuck) return refuse("Not run: you have made the same call three times in a row.");
    if (conversation.turn.finished) return refuse("Not run: an earlier call ended your turn.");
    if (index >= MOST_CALLS_IN_A_REPLY) return refuse(`Not run: a reply may make ${MOST_CALLS_IN_A_REPLY} calls.`);
    if (!tool) return refuse(noSuchTool(call.name, tools));
    if (afterRestart && !tool.repeatable) return conversation.record({ type: "result", result: cutShort(id) });

    let finished: { output: unknown } | undefined;
    const key = `${calling.name}/${conversation.positionOf(call)}`;
    const finish = (output: unknown): void => {
      finished = { output };
    };
    const { text, failed } = await runTool(tool, call, { ...scope, key, finish });
    const result = { id, text: (await presentOutput(text, scope)) + warning, failed };
    conversation.hold({ type: "result", result, finished });
    // A read can simply be made again, unless a later call of this reply changes what it read.
    if (!onlyReads) conversation.flush();
  }

  let running: Promise<void>[] = [];
  for (const [index, call] of conversation.openCalls.entries()) {
    const tool = tools.find(({ name }) => name === call.name);
    if (tool?.parallel) {
      running.push(answer(call, tool, index));
      continue;
    }
    await allEnded(running);
    running = [];
    await answer(call, tool, index);
  }
  await allEnded(running);
}

/** Like Promise.all, but nothing is still running when it throws. */
async function allEnded(running: Promise<void>[]): Promise<void> {
  for (const ended of await Promise.allSettled(running)) if (ended.status === "rejected") throw ended.reason;
}

async function runTool(tool: Tool, call: ToolCall, context: ToolContext): Promise<{ text: string; failed?: true }> {
  try {
    context.signal.throwIfAborted();
    const text = await context.services.telemetry.observe({ kind: "tool", name: tool.name }, async () =>
      tool.run(parseInput(tool, call.arguments), context),
    );
    context.signal.throwIfAborted();
    return { text };
  } catch (error) {
    context.signal.throwIfAborted();
    if (error instanceof FatalToolError) throw error;
    return { text: `Error: ${messageOf(error)}`, failed: true };
  }
}

function parseInput({ name, input }: Tool, text: string): unknown {
  let value: unknown;
  try {
    // Models send null for the optional fields that they mean to leave out.
    value = Object.fromEntries(Object.entries(JSON.parse(text.trim() || "{}")).filter(([, field]) => field !== null));
  } catch (error) {
    throw new Error(`The arguments are not a JSON object (${messageOf(error)}). Call ${name} again.`);
  }
  if (!(input instanceof z.ZodType)) return value;
  const parsed = input.safeParse(value);
  if (parsed.success) return parsed.data;
  throw new Error(`Wrong arguments for ${name}:\n${describeProblems(parsed.error, input)}`);
}

function noSuchTool(name: string, tools: readonly Tool[]): string {
  const names = tools.map((tool) => tool.name);
  if (names.length === 0) return "You have no tools. Answer in text.";
  return `There is no tool "${name}". The nearest is "${nearest(name, names)}". You have: ${names.join(", ")}.`;
}

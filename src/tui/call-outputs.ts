import { describeCall } from "../agent/describe-call.ts";
import type { Said } from "../skills/sessions/operations.ts";
import type { Call } from "./entries.ts";

/** The calls in a turn's record, under the reply that made them, each with its output if it has one yet. */
export function callsIn(messages: Said[]): Map<Said, Call[]> {
  const calls = new Map<Said, Call[]>();
  const open = new Map<string, Call>();
  for (const said of messages) {
    if (said.role === "tool") Object.assign(open.get(said.id) ?? {}, { output: said.text, failed: said.failed });
    if (said.role !== "assistant") continue;
    const made = said.calls.map((call) => {
      const shown = { tool: call.name, text: describeCall(call) };
      open.set(call.id, shown);
      return shown;
    });
    calls.set(said, made);
  }
  return calls;
}

/**
 * Gives the calls that were heard of live their outputs, from the turn's record. Progress has no ids, so calls that
 * read alike are paired in order, and not at all if one was missed: an output must never stand under the wrong call.
 */
export function fillOutputs(heard: Call[], messages: Said[]): void {
  const recorded = byText([...callsIn(messages).values()].flat());
  for (const [text, alike] of byText(heard)) {
    const records = recorded.get(text) ?? [];
    if (records.length > alike.length) continue;
    for (const [index, call] of alike.entries()) Object.assign(call, records[index]);
  }
}

function byText(calls: Call[]): Map<string, Call[]> {
  const groups = new Map<string, Call[]>();
  for (const call of calls) {
    const group = groups.get(call.text) ?? [];
    groups.set(call.text, group);
    group.push(call);
  }
  return groups;
}

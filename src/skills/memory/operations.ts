import { oneLine } from "../../agent/clip.ts";
import { InputError } from "../../base/errors.ts";
import { blockerSchema, escalate, statusSchema } from "../../memory/coordination.ts";
import type { Lesson } from "../../memory/lessons.ts";
import { checked } from "../../memory/pattern.ts";
import type { MemoryEntry, SharedMemory } from "../../memory/shared-memory.ts";
import type { SkillResult, SkillTask } from "../../tasks/skill.ts";
import type { Services } from "../services.ts";
import type { MemoryInput } from "./skill.ts";

type Task = SkillTask<MemoryInput>;

const shown = (value: unknown): string => (typeof value === "string" ? value : JSON.stringify(value));

const listed = (entries: readonly MemoryEntry[]): string =>
  entries.map(({ namespace, key, value }) => `[${namespace}] ${key}: ${oneLine(shown(value), 300)}`).join("\n") ||
  "No entries.";

const lessonLine = ({ id, text, story, outcome, passes, failures }: Lesson): string =>
  `${id}  ${text}\n${" ".repeat(id.length)}  From "${story}" (${outcome}). Shown to ${passes} that passed and ${failures} that failed.`;

export async function operate(services: Services, task: Task): Promise<SkillResult> {
  const { operation, key = "", namespace, pattern, limit, id = "" } = task.input;
  const { memory, lessons } = await services.knowledge(await services.workspaces.forTask(task));
  switch (operation) {
    case "store":
      return store(memory, task);
    case "get": {
      const entry = await memory.get(key, { namespace });
      return {
        text: entry ? shown(entry.value) : `There is no entry "${key}".`,
        data: { found: Boolean(entry), key, value: null, ...entry },
      };
    }
    case "search": {
      const entries = await memory.search({ namespace, pattern, limit });
      return { text: listed(entries), data: { entries } };
    }
    case "subscribe":
      return subscribe(memory, task);
    case "delete": {
      const deleted = await memory.delete(key, { namespace });
      return { text: deleted ? `Deleted "${key}".` : `There is no entry "${key}".`, data: { deleted } };
    }
    case "lessons": {
      const all = (await lessons.list()).slice(0, limit);
      return { text: all.map(lessonLine).join("\n") || "No lessons yet. Stories leave them.", data: { lessons: all } };
    }
    case "delete-lesson":
      if (task.calledFrom) throw new InputError("Only a person may delete a lesson.");
      if (!(await lessons.delete(id))) throw new InputError(`id: this workspace has no lesson "${id}".`);
      return { text: `Deleted ${id}.`, data: { id } };
  }
}

async function store(memory: SharedMemory, task: Task): Promise<SkillResult> {
  const { key = "", value, namespace, ttl, metadata } = task.input;
  // A model may give a status or a blocker as bare text.
  const inFull = (field: string): unknown =>
    typeof value === "string" ? { agent: key.slice(key.indexOf("/") + 1), [field]: value } : value;
  const isFromAgent = task.calledFrom !== undefined;
  const blocker =
    isFromAgent && key.startsWith("blockers/") ? checked(blockerSchema, inFull("blocker"), "The blocker") : undefined;
  const status =
    isFromAgent && key.startsWith("status/") ? checked(statusSchema, inFull("status"), "The status") : undefined;
  const entry = await memory.store(key, blocker ?? status ?? value, { namespace, ttl, metadata });
  if (blocker) await escalate(task, blocker);
  return {
    text: `Stored "${key}".${blocker ? " The caller has been told. Say so in your report too." : ""}`,
    data: entry,
  };
}

/** Streams into the artifact `entries`. After a restart it goes on from the last one that it sent. */
async function subscribe(memory: SharedMemory, task: Task): Promise<SkillResult> {
  const { namespace, pattern, limit = Number.POSITIVE_INFINITY, seconds = 60, after } = task.input;
  const fresh = {
    sequence: after ?? (await memory.sequence()),
    count: 0,
    until: Date.now() + Math.ceil(seconds * 1000),
  };
  const state = (task.checkpoint as typeof fresh | undefined) ?? fresh;
  await Promise.all([task.save(state), task.progress("Subscribed.")]);
  const deadline = AbortSignal.timeout(Math.max(0, state.until - Date.now()));
  for await (const entry of memory.subscribe({
    namespace,
    pattern,
    after: state.sequence,
    signal: AbortSignal.any([task.signal, deadline]),
  })) {
    if (state.count >= limit) break;
    Object.assign(state, { sequence: entry.sequence, count: state.count + 1 });
    await Promise.all([task.append("entries", { data: entry }), task.save({ ...state })]);
    if (state.count >= limit) break;
  }
  task.signal.throwIfAborted();
  const text = `${state.count} stored, up to sequence ${state.sequence}.`;
  return { text, data: { count: state.count, sequence: state.sequence, timedOut: deadline.aborted } };
}

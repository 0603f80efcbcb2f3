import { takeHold } from "../store/holds.ts";
import type { Journal, JournalScope } from "../store/journals.ts";
import { status } from "./events.ts";
import { fromWirePart, toWirePart } from "./parts.ts";
import { route } from "./routing.ts";
import type { Run } from "./run.ts";
import type { Reply, SkillTask } from "./skill.ts";
import { readViews } from "./task-view.ts";

const NOBODY_TO_ASK = "Nobody is here to answer. Go on without this if you can; otherwise stop and say what you need.";

/** What a skill is handed. Its functions work detached, as in `const { progress } = task`. */
export function createSkillTask(run: Run, checkpoint: unknown): SkillTask {
  const { task, context } = run;
  const { id, accepted } = task.view;
  const { caller, contextId, message } = accepted;
  const { input, inputPart } = route(message, accepted.skill);
  const artifacts = new Set(task.view.artifacts.keys());
  let text: string | undefined;
  let lastQuestion: Promise<unknown> | undefined;

  /** Rejects once the task has ended, which stops a skill that ignores its signal. */
  const write = (step: () => void, durable = false): Promise<void> => {
    const written = (async () => {
      if (!run.mayWrite) throw run.stopReason ?? new Error("The task has ended.");
      step();
      if (durable || task.isBehind) await task.flushed();
    })();
    // A skill that does not await its updates must not bring the worker down.
    written.catch(() => undefined);
    return written;
  };

  return {
    id,
    contextId,
    messageId: message.messageId,
    metadata: message.metadata ?? {},
    caller,
    input: run.job.input,
    parts: context.folders.partsOf(id, accepted, inputPart),
    checkpoint,
    get text(): string {
      text ??= context.folders.textOf(id, accepted, inputPart) || (typeof input.text === "string" ? input.text : "");
      return text;
    },
    get signal(): AbortSignal {
      return run.signal;
    },
    progress: (news, data) =>
      write(() => {
        if (task.state === "WORKING") task.write(status("WORKING", String(news), data));
      }),
    append: (name, chunk) =>
      write(() => {
        task.write({ kind: "artifact", name, parts: [toWirePart(chunk)], append: artifacts.has(name) });
        artifacts.add(name);
      }),
    save: (value) => write(() => task.save(value, run.taken.splice(0)), true),
    annotate: (values) => task.write({ kind: "metadata", values }),
    ask(question, data): Promise<Reply> {
      // A task has one status, so questions take turns.
      const reply = (lastQuestion ?? Promise.resolve()).then(() => ask(run, question, data));
      lastQuestion = reply.catch(() => undefined);
      return reply;
    },
    takeFollowUps: () => run.take(({ answers }) => answers === undefined),
    references: () => run.patiently(() => references(run)),
    journal: (name, scope = "task") => journal(run, name, scope),
    async folder(): Promise<string> {
      const { machine } = context.store;
      run.usedFolder = true;
      if (task.view.machine !== machine && run.mayWrite)
        await write(() => task.write({ kind: "folder", machine }), true);
      return context.folders.make(id);
    },
    hold(name): Promise<string | undefined> {
      const { db, presence } = context.store;
      return run.patiently(() =>
        takeHold(db, presence, { name, task_id: id, process: caller.local ? presence.self : null }),
      );
    },
    takeSlot: () => run.slots.take(),
  };
}

async function ask(run: Run, question: string, data: object | undefined): Promise<Reply> {
  if (run.task.view.accepted.message.metadata?.unattended === true)
    return { text: NOBODY_TO_ASK, parts: [], unattended: true };
  const [earlier] = run.take(({ answers }) => answers === question, 1);
  if (earlier) return earlier;
  if (run.stopReason) throw run.stopReason;

  run.task.write({ ...status("INPUT_REQUIRED", question, data), running: false });
  run.slots.setPaused(true);
  await new Promise<void>((resolve, reject) => {
    run.question = { resolve, reject };
  }).finally(() => {
    run.question = undefined;
    run.slots.setPaused(false);
  });
  const latest = run.inbox.findLast(({ answers }) => answers !== undefined);
  return run.take((followUp) => followUp === latest)[0] as Reply;
}

async function references({ task, context }: Run): ReturnType<SkillTask["references"]> {
  const { caller, message } = task.view.accepted;
  const ids = message.referenceTaskIds ?? [];
  const views = await readViews(context.store.tasks, ids);
  return ids.flatMap((taskId) => {
    const view = views.get(taskId);
    if (view?.accepted.caller.name !== caller.name) return [];
    return {
      taskId,
      artifacts: [...view.artifacts].map(([name, parts]) => ({ name, parts: parts.map(fromWirePart) })),
    };
  });
}

function journal<Entry>(run: Run, name: string, scope: JournalScope): Journal<Entry> {
  const { task, context } = run;
  const { id, accepted, restarts } = task.view;
  const owner = { task: restarts > 0 ? `${id}.${restarts}` : id, context: accepted.contextId, caller: "" }[scope];
  const stored = context.store.journals.open<Entry>({ caller: accepted.caller.name, name, owner }, id);
  return {
    read: () => run.patiently(stored.read),
    async append(...entries): Promise<void> {
      if (task.isLost) throw run.stopReason;
      if (task.view.crashes > 0) task.write({ kind: "advanced" });
      return stored.append(...entries);
    },
  };
}

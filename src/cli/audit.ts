import { isTerminal } from "../tasks/events.ts";
import { dataIn, textIn } from "../tasks/follow-task.ts";
import { readViews, type TaskView } from "../tasks/task-view.ts";
import type { AuditedCommand } from "../telemetry/audit.ts";
import type { OpenWorker } from "../worker.ts";
import { withWorker } from "./connect.ts";
import type { CommonOptions } from "./options.ts";
import { print, printable, printJson } from "./terminal.ts";

interface Line {
  at: number;
  task: string;
  client: string;
  event: "asked" | "wrote" | "ran" | "ended";
  detail: unknown;
}

const PAGE_SIZE = 200;

export function showAudit(taskId: string | undefined, options: CommonOptions & { hours: number }): Promise<void> {
  return withWorker(options, async (worker) => {
    const since = Date.now() - options.hours * 3_600_000;
    const shared = taskId ? [] : (await worker.audit.commandsOf("")).filter(({ at }) => at >= since);
    const lines = shared.map((command) => ran("", "", command));
    for await (const view of tasksSince(worker, since, taskId))
      lines.push(...linesOf(view, await worker.audit.commandsOf(view.id)));
    lines.sort((a, b) => a.at - b.at);
    if (options.json) return printJson(lines.map((line) => ({ ...line, at: new Date(line.at) })));
    const text = lines.map(
      ({ at, task, client, event, detail }) =>
        `${new Date(at).toISOString()} ${task || "-"} ${client || "-"} ${event} ${JSON.stringify(detail)}`,
    );
    print(printable(text.join("\n")) || "Nothing is on record for that.");
  });
}

async function* tasksSince(
  { store: { tasks } }: OpenWorker,
  updatedSince: number,
  only: string | undefined,
): AsyncGenerator<TaskView> {
  const read = async (ids: string[]): Promise<Iterable<TaskView>> =>
    (await readViews(tasks, ids, { artifacts: false })).values();
  if (only) return yield* await read([only]);
  for (const caller of await tasks.callers()) {
    let { page } = await tasks.list({ caller, updatedSince }, PAGE_SIZE);
    for (; page.length > 0; { page } = await tasks.list({ caller, updatedSince }, PAGE_SIZE, page.at(-1)))
      yield* await read(page.map(({ id }) => id));
  }
}

function linesOf({ id: task, accepted, followUps, status }: TaskView, commands: AuditedCommand[]): Line[] {
  const client = accepted.caller.name;
  const { parts } = accepted.message;
  const { at, state } = status.event;
  return [
    {
      at: accepted.at,
      task,
      client,
      event: "asked",
      detail: { skill: accepted.skill, ...dataIn(parts), text: textIn(parts) || undefined },
    },
    ...followUps.map(
      ({ at, message, answers }): Line => ({
        at,
        task,
        client,
        event: "wrote",
        detail: { text: textIn(message.parts), answers },
      }),
    ),
    ...commands.map((command) => ran(task, client, command)),
    ...(isTerminal(state) ? [{ at, task, client, event: "ended", detail: { state } } as const] : []),
  ];
}

function ran(task: string, client: string, { at, ...detail }: AuditedCommand): Line {
  return { at, task, client, event: "ran", detail };
}

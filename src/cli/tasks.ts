import { randomUUID } from "node:crypto";
import { CancelTaskRequest, SendMessageRequest, type Task } from "@a2a-js/sdk";
import { TaskNotFoundError } from "@a2a-js/sdk/errors";
import { counted } from "../base/counted.ts";
import { InputError } from "../base/errors.ts";
import { fetchTask, followTask, jsonOf, stateOf, type TaskClient, textIn } from "../tasks/follow-task.ts";
import type { TaskJson } from "../tasks/task-json.ts";
import { withConnection, withWorker } from "./connect.ts";
import type { CommonOptions } from "./options.ts";
import { report, SHOW_PROGRESS } from "./run-task.ts";
import { latestTasks, requestOf, resultOf } from "./task-reading.ts";
import { localTime, note, print, printJson, printTable } from "./terminal.ts";

const STATES = ["submitted", "working", "input-required", "completed", "failed", "canceled", "rejected"];
const DEFAULT_KEPT_DAYS = 30;

export function listTasks(options: CommonOptions & { state?: string; limit: number }): Promise<void> {
  const state = options.state?.toLowerCase().replace("_", "-");
  if (state && !STATES.includes(state)) throw new InputError(`--state: choose one of ${STATES.join(", ")}.`);
  const status = state && `TASK_STATE_${state.toUpperCase().replace("-", "_")}`;
  return withConnection(options, async (connection) => {
    const tasks = (await latestTasks(connection, options.limit, status)).map(({ task }) => task);
    if (options.json) return printJson(tasks);
    if (tasks.length === 0) return note("There are no tasks.");
    printTable(
      ["TASK", "STATE", "SKILL", "UPDATED", "ABOUT"],
      tasks.map((task) => [
        task.id,
        stateName(task),
        String(task.metadata.skill),
        localTime(task.status.timestamp),
        about(task),
      ]),
    );
  });
}

export function showTask(id: string, options: CommonOptions): Promise<void> {
  return withTask(id, options, async (client) => {
    const task = await fetchTask(client, id);
    if (options.json) return printJson(task);
    const facts = {
      Task: task.id,
      Context: task.contextId,
      Skill: task.metadata.skill,
      State: `${stateName(task)}, since ${localTime(task.status.timestamp)}`,
      Request: requestOf(task).slice(0, 2000),
      Status: textIn(task.status.message?.parts),
      Artifacts: task.artifacts.map(({ name }) => name).join(", "),
    };
    print(
      Object.entries(facts)
        .flatMap(([label, value]) => (value ? `${`${label}:`.padEnd(11)}${value}` : []))
        .join("\n"),
    );
    const result = resultOf(task);
    if (result.exists) print(`\n${result.text}`);
  });
}

export function watchTask(id: string, options: CommonOptions): Promise<void> {
  const onTask = (task: TaskJson): void => {
    if (stateOf(task) === "WORKING" || stateOf(task) === "SUBMITTED")
      note(textIn(task.status.message?.parts) || stateName(task));
  };
  return withTask(id, options, async (client) =>
    report(await followTask(client, id, { ...SHOW_PROGRESS, onTask }), options),
  );
}

export function replyToTask(taskId: string, text: string, options: CommonOptions): Promise<void> {
  const message = { taskId, messageId: randomUUID(), role: "ROLE_USER", parts: [{ text }] };
  return withTask(taskId, options, async (client) => {
    confirm(
      (await client.sendMessage(
        SendMessageRequest.fromJSON({ message, configuration: { returnImmediately: true } }),
      )) as Task,
      options,
    );
  });
}

export function cancelTask(id: string, options: CommonOptions): Promise<void> {
  return withTask(id, options, async (client) =>
    confirm(await client.cancelTask(CancelTaskRequest.fromJSON({ id })), options),
  );
}

export function pruneTasks(options: CommonOptions & { days?: number }): Promise<void> {
  return withWorker(options, async ({ store, services }) => {
    const days = options.days ?? services.settings.worker.retention_days ?? DEFAULT_KEPT_DAYS;
    const pruned = await store.tasks.prune(Date.now() - days * 86_400_000);
    if (options.json) printJson({ pruned });
    else print(`Deleted ${counted(pruned, "task")} that ended more than ${counted(days, "day")} ago.`);
  });
}

function withTask(id: string, options: CommonOptions, use: (client: TaskClient) => Promise<void>): Promise<void> {
  return withConnection(options, async ({ client, worker }) => {
    const row = await worker?.store.tasks.row(id);
    await use(worker && row ? worker.client({ name: row.caller }) : client).catch((error: unknown) => {
      throw error instanceof TaskNotFoundError ? new InputError(`${error.message} See: codetether tasks list`) : error;
    });
  });
}

function confirm(task: Task, { json }: CommonOptions): void {
  if (json) printJson(jsonOf(task));
  else print(`Task ${task.id} is ${stateName(jsonOf(task))}.`);
}

function stateName(task: TaskJson): string {
  return stateOf(task).toLowerCase().replace("_", "-");
}

function about(task: TaskJson): string {
  return (textIn(task.status.message?.parts) || requestOf(task)).slice(0, 200);
}

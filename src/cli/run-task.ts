import { createInterface } from "node:readline/promises";
import { CancelTaskRequest } from "@a2a-js/sdk";
import type { WirePart } from "../tasks/events.ts";
import { followTask, stateOf, type TaskListener, textIn } from "../tasks/follow-task.ts";
import type { TaskJson } from "../tasks/task-json.ts";
import { type Connection, withConnection } from "./connect.ts";
import type { CommonOptions } from "./options.ts";
import { resultOf } from "./task-reading.ts";
import { EXIT, note, print, printJson } from "./terminal.ts";

export interface TaskRequest extends TaskListener {
  skill: string;
  input?: Record<string, unknown>;
  /** Parts to send after the input, as A2A's JSON has them. */
  parts?: WirePart[];
  contextId?: string | undefined;
  /** True for a skill that takes no `workspace` field. */
  needsNoWorkspace?: boolean;
  /** Called once the task has ended, before anything is printed. */
  onEnd?(task: TaskJson): void;
  /** Prints the result for people. Default: its text. */
  show?(text: string, data: Record<string, unknown>, task: TaskJson): void;
}

/**
 * Runs one task for a command: progress on stderr, questions answered in place, Ctrl-C to cancel, the result on stdout,
 * and the exit code. Pass a function where the request depends on the worker.
 */
export function runTask(
  options: CommonOptions,
  given: TaskRequest | ((connection: Connection) => Promise<TaskRequest>),
): Promise<void> {
  return withConnection(options, async (connection) => {
    const request = typeof given === "function" ? await given(connection) : given;
    const task = await converse(connection, request);
    request.onEnd?.(task);
    report(task, options, request.show);
  });
}

export const SHOW_PROGRESS: TaskListener = {
  onProgress: (text) => note(text),
  onDisconnect: () => note("Lost the connection. The task goes on; reconnecting ..."),
};

async function converse({ client, workspace }: Connection, request: TaskRequest): Promise<TaskJson> {
  const { skill, input, parts = [], contextId } = request;
  const interruption = new AbortController();
  let id: string | undefined;
  let canceling: Promise<unknown> | undefined;
  const cancel = (): void => {
    if (id && interruption.signal.aborted)
      canceling = client.cancelTask(CancelTaskRequest.fromJSON({ id })).catch(() => undefined);
  };
  const interrupt = (): void => {
    if (interruption.signal.aborted) process.exit(EXIT.incomplete);
    note("Canceling. Press Ctrl-C again to leave at once.");
    interruption.abort();
    cancel();
  };
  const listener: TaskListener = {
    ...SHOW_PROGRESS,
    ...request,
    onTask(task): void {
      id = task.id;
      cancel();
      request.onTask?.(task);
    },
  };

  for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, interrupt);
  const data = { ...(workspace && !request.needsNoWorkspace && { workspace }), ...input, skill };
  const metadata = process.stdin.isTTY ? undefined : { unattended: true };
  let task = await followTask(client, { parts: [{ data }, ...parts], contextId, metadata }, listener);
  while (stateOf(task) === "INPUT_REQUIRED") {
    note(`\n${textIn(task.status.message?.parts)}`);
    const text = await readAnswer(interrupt, interruption.signal);
    if (text === undefined) {
      await canceling;
      return followTask(client, task.id, listener);
    }
    task = await followTask(client, { taskId: task.id, parts: [{ text }] }, listener);
  }
  return task;
}

async function readAnswer(interrupt: () => void, signal: AbortSignal): Promise<string | undefined> {
  if (signal.aborted) return undefined;
  const lines = createInterface({ input: process.stdin, output: process.stderr })
    .on("SIGINT", interrupt)
    .on("close", interrupt);
  const answer = await lines.question("> ", { signal }).catch(() => undefined);
  lines.off("close", interrupt).close();
  return answer;
}

/** Prints a task's result, says why if it did not complete, and sets the exit code. */
export function report(
  task: TaskJson,
  { json }: CommonOptions,
  show: TaskRequest["show"] = (text) => print(text),
): void {
  const state = stateOf(task);
  const result = resultOf(task);
  if (result.exists && json) printJson(result.data);
  else if (result.exists) show(result.text, result.data, task);
  if (state === "COMPLETED") return;
  const reason = textIn(task.status.message?.parts);
  if (state === "INPUT_REQUIRED") note(`${reason}\nTo answer: codetether tasks reply ${task.id} TEXT`);
  else note(reason || `The task was ${state.toLowerCase()}.`);
  process.exitCode = state === "REJECTED" ? EXIT.usage : EXIT.incomplete;
}

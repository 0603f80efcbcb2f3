// What the commands and the terminal interface both read from a worker's tasks.
import { ListTasksRequest } from "@a2a-js/sdk";
import { InputError } from "../base/errors.ts";
import { dataIn, followTask, jsonOf, stateOf, type TaskClient, textIn } from "../tasks/follow-task.ts";
import type { TaskJson } from "../tasks/task-json.ts";
import type { Connection } from "./connect.ts";

const PAGE_SIZE = 100;
const MOST_SKIPPED = 2000;

export interface ListedTask {
  task: TaskJson;
  /** One that may see it. */
  client: TaskClient;
}

export function resultOf({ artifacts }: TaskJson): { text: string; data: Record<string, unknown>; exists: boolean } {
  const parts = artifacts.find(({ name }) => name === "result")?.parts;
  return { text: textIn(parts), data: dataIn(parts) ?? {}, exists: parts !== undefined };
}

/** What a task was asked, in its caller's words where it has some. */
export function requestOf({ history: [first] }: TaskJson): string {
  const { skill: _skill, workspace: _workspace, ...input } = dataIn(first?.parts) ?? {};
  const asked = [input.question, input.story, input.prd].find((value) => typeof value === "string");
  const words = input.operation ? Object.values(input).filter((value) => typeof value !== "object") : [];
  return textIn(first?.parts) || asked || words.join(" ") || JSON.stringify(input);
}

/**
 * The latest first, less those that only looked at sessions. In this process they are every caller's, since whoever can
 * read the data folder can read them.
 */
export async function latestTasks(
  { client, worker }: Connection,
  limit: number,
  status?: string,
): Promise<ListedTask[]> {
  const clients = worker ? (await worker.store.tasks.callers()).map((name) => worker.client({ name })) : [client];
  const found = await Promise.all(clients.map((each) => latestOf(each, limit, status)));
  return found
    .flat()
    .sort((a, b) => b.task.status.timestamp.localeCompare(a.task.status.timestamp))
    .slice(0, limit);
}

async function latestOf(client: TaskClient, limit: number, status: string | undefined): Promise<ListedTask[]> {
  const listed: ListedTask[] = [];
  let pageToken: string | undefined;
  for (let seen = 0; pageToken !== "" && listed.length < limit && seen < limit + MOST_SKIPPED; seen += PAGE_SIZE) {
    const page = await client.listTasks(ListTasksRequest.fromJSON({ status, pageToken, pageSize: PAGE_SIZE }));
    for (const task of page.tasks.map(jsonOf)) if (task.metadata.skill !== "sessions") listed.push({ task, client });
    pageToken = page.nextPageToken;
  }
  return listed;
}

/** The data that the `sessions` skill gives for this input. */
export async function askSessions(client: TaskClient, input: object): Promise<Record<string, unknown>> {
  const task = await followTask(client, { parts: [{ data: { skill: "sessions", ...input } }] }, {});
  if (stateOf(task) !== "COMPLETED") throw new InputError(textIn(task.status.message?.parts));
  return resultOf(task).data;
}

import { GetExtendedAgentCardRequest, ListTasksRequest } from "@a2a-js/sdk";
import { RESOURCES, type Resources } from "../a2a/cards.ts";
import type { Connection } from "../cli/connect.ts";
import type { Said, SessionSummary } from "../skills/sessions/operations.ts";
import { dataIn, followTask, jsonOf, type Outgoing, stateOf, type TaskClient, textIn } from "../tasks/follow-task.ts";
import type { TaskJson } from "../tasks/task-json.ts";

const LISTED = 100;

export interface ListedTask {
  task: TaskJson;
  /** One that may see it. */
  client: TaskClient;
}

export interface PastTurn {
  taskId: string;
  ended: boolean;
  messages: Said[];
}

export function resultOf({ artifacts }: TaskJson): { text: string; data: Record<string, unknown> } {
  const parts = artifacts.find(({ name }) => name === "result")?.parts;
  return { text: textIn(parts), data: dataIn(parts) ?? {} };
}

/** What the screens ask of a worker. All of it is A2A, and so the same in this process and over --url. */
export class Backend {
  readonly client: TaskClient;
  readonly isInProcess: boolean;
  resources: Resources = { workspaces: [], models: [], modelChoices: [], languageServers: [] };
  /** The model picked for the tasks that start from here. */
  model: string | undefined;
  readonly #connection: Connection;

  constructor(connection: Connection) {
    this.#connection = connection;
    this.client = connection.client;
    this.isInProcess = connection.worker !== undefined;
  }

  get workspace(): string | undefined {
    const { workspaces } = this.resources;
    return this.#connection.workspace || (workspaces.length === 1 ? workspaces[0] : undefined);
  }

  message(skill: string, input: object, text?: string): Outgoing {
    const data = { workspace: this.workspace, ...input, skill };
    return { parts: [{ data }, ...(text ? [{ text }] : [])], metadata: this.model ? { model: this.model } : undefined };
  }

  async readCard(): Promise<void> {
    const card = await this.client.getExtendedAgentCard(GetExtendedAgentCardRequest.fromJSON({}));
    Object.assign(this.resources, card.capabilities?.extensions.find(({ uri }) => uri === RESOURCES)?.params);
  }

  /** The latest first, less those that only fill these screens. In this process, those of every caller. */
  async tasks(): Promise<ListedTask[]> {
    const { worker } = this.#connection;
    const clients = worker
      ? (await worker.store.tasks.callers()).map((name) => worker.client({ name }))
      : [this.client];
    const request = ListTasksRequest.fromJSON({ pageSize: LISTED });
    const pages = await Promise.all(
      clients.map(async (client) =>
        (await client.listTasks(request)).tasks.map((task) => ({ task: jsonOf(task), client })),
      ),
    );
    return pages
      .flat()
      .filter(({ task }) => task.metadata.skill !== "sessions")
      .sort((a, b) => b.task.status.timestamp.localeCompare(a.task.status.timestamp))
      .slice(0, LISTED);
  }

  async sessions(): Promise<SessionSummary[]> {
    return (await this.#onSessions({ workspace: this.workspace, limit: LISTED })).sessions as SessionSummary[];
  }

  async turnsOf(session: string): Promise<PastTurn[]> {
    return (await this.#onSessions({ operation: "export", session })).history as PastTurn[];
  }

  async #onSessions(input: object): Promise<Record<string, unknown>> {
    const task = await followTask(this.client, { parts: [{ data: { skill: "sessions", ...input } }] }, {});
    if (stateOf(task) !== "COMPLETED") throw new Error(textIn(task.status.message?.parts));
    return resultOf(task).data;
  }
}

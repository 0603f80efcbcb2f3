import { GetExtendedAgentCardRequest } from "@a2a-js/sdk";
import { RESOURCES, type Resources } from "../a2a/cards.ts";
import type { Connection } from "../cli/connect.ts";
import { askSessions, type ListedTask, latestTasks } from "../cli/task-reading.ts";
import type { Said, SessionSummary } from "../skills/sessions/operations.ts";
import type { Outgoing, TaskClient } from "../tasks/follow-task.ts";

const LISTED = 100;

export interface PastTurn {
  taskId: string;
  ended: boolean;
  messages: Said[];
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

  tasks(): Promise<ListedTask[]> {
    return latestTasks(this.#connection, LISTED);
  }

  async sessions(): Promise<SessionSummary[]> {
    return (await askSessions(this.client, { workspace: this.workspace, limit: LISTED })).sessions as SessionSummary[];
  }

  async turnsOf(session: string): Promise<PastTurn[]> {
    return (await askSessions(this.client, { operation: "export", session })).history as PastTurn[];
  }
}

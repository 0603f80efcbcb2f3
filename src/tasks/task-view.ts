import type { StoredEvent, TaskStore } from "../store/task-store.ts";
import {
  type AcceptedEvent,
  type ArtifactEvent,
  type FollowUpEvent,
  type LoggedEvent,
  parseEvent,
  type StatusEvent,
  type WireMessage,
  type WirePart,
} from "./events.ts";

/** A task's state: the fold of its events so far. */
export class TaskView {
  readonly id: string;
  readonly accepted: AcceptedEvent;
  seq = 1;
  status: LoggedEvent<StatusEvent>;
  /** The caller's messages and the task's questions. */
  readonly history: WireMessage[];
  readonly artifacts = new Map<string, WirePart[]>();
  metadata: Record<string, unknown>;
  /** Follow-ups that no checkpoint has dealt with. */
  inbox: FollowUpEvent[] = [];
  running = false;
  /** Crashes since the task last got anywhere. */
  crashes = 0;
  /** Every follow-up so far. */
  readonly followUps: FollowUpEvent[] = [];
  /** The size of their messages, as JSON. */
  followUpCharacters = 0;
  /** Where its folder is, if it has used one. */
  machine: string | undefined;
  restarts = 0;
  #partsAtCheckpoint: Map<string, number> | undefined;

  constructor(id: string, accepted: AcceptedEvent) {
    this.id = id;
    this.accepted = accepted;
    this.status = { seq: 1, event: { kind: "status", at: accepted.at, state: "SUBMITTED" } };
    this.history = [accepted.message];
    this.metadata = { skill: accepted.skill };
  }

  apply({ seq, event }: LoggedEvent): void {
    this.seq = seq;
    switch (event.kind) {
      case "status":
        this.status = { seq, event };
        this.running = event.running ?? this.running;
        if (event.crashed) this.crashes++;
        if (event.state === "INPUT_REQUIRED") this.history.push(agentMessage(this.id, seq, event.parts ?? []));
        break;
      case "artifact":
        if (event.append) this.artifacts.get(event.name)?.push(...event.parts);
        else if (event.parts.length > 0) this.artifacts.set(event.name, [...event.parts]);
        else this.artifacts.delete(event.name);
        break;
      case "follow-up":
        this.history.push(event.message);
        this.inbox.push(event);
        this.followUps.push(event);
        this.followUpCharacters += JSON.stringify(event.message).length;
        break;
      case "metadata":
        this.metadata = { ...this.metadata, ...event.values };
        break;
      case "checkpoint":
        this.#partsAtCheckpoint = new Map([...this.artifacts].map(([name, parts]) => [name, parts.length]));
        this.inbox = this.inbox.filter(({ message }) => !event.taken.includes(message.messageId));
        this.crashes = 0;
        break;
      case "folder":
        this.machine = event.machine;
        break;
      case "restart":
        this.restarts++;
        this.machine = this.#partsAtCheckpoint = undefined;
        this.inbox = [...this.followUps];
        break;
      case "advanced":
        this.crashes = 0;
        break;
    }
  }

  hasMessage(messageId: string): boolean {
    return this.history.some((message) => message.messageId === messageId);
  }

  /** The events that drop what was appended after the last checkpoint. */
  rollback(): ArtifactEvent[] {
    return [...this.artifacts].flatMap(([name, parts]): ArtifactEvent[] => {
      const kept = this.#partsAtCheckpoint?.get(name) ?? 0;
      return kept < parts.length ? [{ kind: "artifact", name, parts: parts.slice(0, kept) }] : [];
    });
  }
}

export function agentMessage(taskId: string, seq: number, parts: WirePart[]): WireMessage {
  return { messageId: `${taskId}.${seq}`, role: "ROLE_AGENT", parts };
}

/** The tasks as the log has them, by id. */
export async function readViews(
  store: TaskStore,
  ids: string[],
  { artifacts = true } = {},
): Promise<Map<string, TaskView>> {
  return viewsOf(await store.events(ids, { without: artifacts ? "" : "artifact" }));
}

export function viewsOf(rows: StoredEvent[]): Map<string, TaskView> {
  const views = new Map<string, TaskView>();
  for (const row of rows) {
    const logged = parseEvent(row);
    if (logged.event.kind === "accepted") views.set(row.task_id, new TaskView(row.task_id, logged.event));
    else views.get(row.task_id)?.apply(logged);
  }
  return views;
}

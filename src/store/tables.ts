import type { Generated, Kysely } from "kysely";
import type { KnowledgeTables } from "./knowledge-tables.ts";

/** What queries need to know of a task. Its content is in `events`. */
export interface TaskRow {
  id: string;
  caller: string;
  message_id: string;
  context_id: string;
  state: string;
  /** When the status last changed, in milliseconds. */
  updated_at: number;
  /** The number of the task's last event. */
  seq: number;
  /** The only process that may write the task's events. Null once the task has ended, which makes the end final. */
  owner: string | null;
}

export interface EventRow {
  task_id: string;
  seq: number;
  kind: string;
  body: string;
}

export interface JournalRow {
  caller: string;
  name: string;
  owner: string;
  task_id: string;
  written_at: number;
  body: string;
}

/** A webhook, and how far through its task's log it has been told. */
export interface WebhookRow {
  task_id: string;
  id: string;
  body: string;
  delivered_seq: number;
  failures: number;
  /** Null once there is nothing more to deliver. */
  next_attempt_at: number | null;
}

export interface ReplicaRow {
  id: string;
  beats: number;
  /** The number of its last commit. */
  commits: number;
  /** What it can run, as JSON. Empty for a command, and for a daemon that is stopping. */
  profile: string;
}

export interface ClaimRow {
  /** The id of the message that starts our task for it. */
  message_id: string;
  orchestrator: string;
  remote_id: string;
  /** The worker id that it is claimed under. */
  machine: string;
  is_won: number;
  body: string;
}

export interface HandoffRow {
  /** The id of the message that starts the peer's task. */
  message_id: string;
  task_id: string;
  peer: string;
  /** The context there. */
  context_id: string;
  /** Null until the peer has answered. */
  remote_id: string | null;
}

export interface Tables extends KnowledgeTables {
  format: { version: number };
  tasks: TaskRow;
  events: EventRow;
  checkpoints: { task_id: string; body: string };
  /** Kept in step with `tasks`, so that a list's total costs no scan. */
  task_counts: { caller: string; state: string; shard: number; total: number };
  /** Cancels and follow-ups that arrived at a process other than the task's owner. */
  task_requests: { id: Generated<number>; task_id: string; body: string };
  journal_entries: JournalRow & { id: Generated<number> };
  webhooks: WebhookRow;
  /** `process` is set for a command's task, which does not outlast that process. */
  holds: { name: string; task_id: string; process: string | null };
  replicas: ReplicaRow;
  claims: ClaimRow;
  handoffs: HandoffRow;
  task_parts: { task_id: string; file: string; start: number; bytes: Uint8Array };
}

export type Database = Kysely<Tables>;

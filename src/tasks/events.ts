import type { Caller } from "../base/caller.ts";

/** A2A's states, in its own JSON spelling less the `TASK_STATE_` prefix. */
export type State = "SUBMITTED" | "WORKING" | "INPUT_REQUIRED" | "COMPLETED" | "FAILED" | "CANCELED" | "REJECTED";

export function isTerminal(state: State): boolean {
  return state !== "SUBMITTED" && state !== "WORKING" && state !== "INPUT_REQUIRED";
}

/** Whether the next move is the caller's. A blocking call returns here, and a stream ends. */
export function isAtRest(state: State): boolean {
  return state !== "SUBMITTED" && state !== "WORKING";
}

/** A part, as A2A's JSON has it. */
export interface WirePart {
  text?: string;
  raw?: string;
  url?: string;
  data?: unknown;
  filename?: string;
  mediaType?: string;
  metadata?: Record<string, unknown>;
}

/** A message, as A2A's JSON has it. */
export interface WireMessage {
  messageId: string;
  role: string;
  parts: WirePart[];
  contextId?: string;
  taskId?: string;
  metadata?: Record<string, unknown>;
  referenceTaskIds?: string[];
}

/** A caller's message, as the log keeps it. */
export interface StoredMessage {
  message: WireMessage;
  /** The parts that wait in the task's folder, by their position. The message holds a short note in their place. */
  onDisk?: Record<number, { file: string; isText: boolean }>;
}

export interface AcceptedEvent extends StoredMessage {
  kind: "accepted";
  at: number;
  contextId: string;
  caller: Caller;
  skill: string;
  usesModel?: boolean | undefined;
  traceparent?: string | undefined;
}

export interface StatusEvent {
  kind: "status";
  at: number;
  state: State;
  parts?: WirePart[] | undefined;
  /** Whether the skill's code is running from here on, and so might be what crashes the process. */
  running?: boolean;
  crashed?: boolean;
}

export interface ArtifactEvent {
  kind: "artifact";
  name: string;
  /** Replacing an artifact with no parts removes it. */
  parts: WirePart[];
  append?: boolean;
  last?: boolean;
}

export interface FollowUpEvent extends StoredMessage {
  kind: "follow-up";
  at: number;
  /** The question that was open when it arrived. */
  answers?: string | undefined;
}

/** The stored format of the log. A task's state is a fold over these (task-view.ts). */
export type TaskEvent =
  | AcceptedEvent
  | StatusEvent
  | ArtifactEvent
  | FollowUpEvent
  | { kind: "metadata"; values: Record<string, unknown> }
  /** The value is kept beside the log. `taken` names the follow-ups that the run has dealt with. */
  | { kind: "checkpoint"; taken: string[] }
  /** A journal grew, which shows that the task is getting somewhere between crashes. */
  | { kind: "advanced" }
  /** The task keeps files in this machine's data folder. */
  | { kind: "folder"; machine: string }
  /** It has moved to a machine that lacks those files, and starts over. */
  | { kind: "restart" };

export interface LoggedEvent<Event = TaskEvent> {
  seq: number;
  event: Event;
}

export function parseEvent({ seq, body }: { seq: number; body: string }): LoggedEvent {
  return { seq, event: JSON.parse(body) };
}

export function status(state: State, text?: string, data?: object): StatusEvent {
  const parts = text === undefined ? undefined : [{ text }, ...(data ? [{ data }] : [])];
  return { kind: "status", at: Date.now(), state, parts };
}

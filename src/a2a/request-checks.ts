import { type ListTasksRequest, Message, Role, TaskState, taskStateToJSON } from "@a2a-js/sdk";
import { RequestMalformedError } from "@a2a-js/sdk/errors";
import type { TaskCursor, TaskFilter } from "../store/task-store.ts";
import type { WireMessage } from "../tasks/events.ts";
import type { TaskView } from "../tasks/task-view.ts";

const MOST_ID_LENGTH = 512;
const MOST_PARTS = 10_000;
const MOST_REFERENCES = 100;
const MOST_FOLLOW_UPS = 1000;
const MOST_FOLLOW_UP_MB = 64;
const DEFAULT_PAGE_SIZE = 50;
const MOST_PAGE_SIZE = 100;

export function demand(holds: unknown, problem: string): asserts holds {
  if (!holds) throw new RequestMalformedError(problem);
}

export function checkId(id: unknown, field: string): string {
  demand(typeof id === "string" && id !== "", `${field} is required.`);
  demand(
    id.length <= MOST_ID_LENGTH && !/\p{Cc}|\p{Cs}/u.test(id),
    `${field} must be at most ${MOST_ID_LENGTH} printable characters.`,
  );
  return id;
}

export function checkMessage(message: Message | undefined): WireMessage {
  demand(message, "message is required.");
  checkId(message.messageId, "message.messageId");
  if (message.contextId) checkId(message.contextId, "message.contextId");
  if (message.taskId) checkId(message.taskId, "message.taskId");
  demand(
    message.role === Role.ROLE_USER || message.role === Role.ROLE_AGENT,
    "message.role must be ROLE_USER or ROLE_AGENT.",
  );
  demand(
    message.parts.length > 0 && message.parts.length <= MOST_PARTS,
    `message.parts must have 1 to ${MOST_PARTS} parts.`,
  );
  for (const [index, { content }] of message.parts.entries()) {
    const isWhole =
      content?.$case === "text" || content?.$case === "url"
        ? typeof content.value === "string"
        : content?.value !== undefined;
    demand(isWhole, `message.parts[${index}] needs one of text, raw, url and data.`);
  }
  demand(
    message.referenceTaskIds.length <= MOST_REFERENCES,
    `message.referenceTaskIds may name at most ${MOST_REFERENCES} tasks.`,
  );
  return Message.toJSON(message) as WireMessage;
}

/** An unfinished task's messages are held in memory. An answer to its question is always taken. */
export function checkRoomForFollowUp({ status, followUps, followUpCharacters }: TaskView): void {
  demand(
    status.event.state === "INPUT_REQUIRED" ||
      (followUps.length < MOST_FOLLOW_UPS && followUpCharacters < MOST_FOLLOW_UP_MB * 2 ** 20),
    `A task takes ${MOST_FOLLOW_UPS} follow-ups, or ${MOST_FOLLOW_UP_MB} MB of them. Start a new task in its context.`,
  );
}

export function checkHistoryLength(length: number | undefined): number | undefined {
  demand(length === undefined || (Number.isInteger(length) && length >= 0), "historyLength must be 0 or more.");
  return length;
}

export function checkListRequest(request: ListTasksRequest): {
  filter: Omit<TaskFilter, "caller">;
  size: number;
  after: TaskCursor | undefined;
} {
  const { pageSize: size = DEFAULT_PAGE_SIZE, status, statusTimestampAfter: since, pageToken } = request;
  demand(
    Number.isInteger(size) && size >= 1 && size <= MOST_PAGE_SIZE,
    `pageSize must be between 1 and ${MOST_PAGE_SIZE}.`,
  );
  demand(taskStateToJSON(status) !== "UNRECOGNIZED", "status must be a task state, such as TASK_STATE_WORKING.");
  if (request.contextId) checkId(request.contextId, "contextId");
  const updatedSince = since ? Date.parse(since) : undefined;
  demand(
    !since || (/^\d{4}-\d\d-\d\d/.test(since) && !Number.isNaN(updatedSince)),
    "statusTimestampAfter must be an ISO 8601 time.",
  );
  const state =
    status === TaskState.TASK_STATE_UNSPECIFIED ? undefined : taskStateToJSON(status).replace("TASK_STATE_", "");
  return {
    filter: { contextId: request.contextId || undefined, state, updatedSince },
    size,
    after: pageToken ? readPageToken(pageToken) : undefined,
  };
}

export function writePageToken({ updated_at, id }: TaskCursor): string {
  return Buffer.from(`${updated_at} ${id}`).toString("base64url");
}

function readPageToken(token: string): TaskCursor {
  const [, time, id] = /^(\d{1,15}) ([\da-f-]{36})$/.exec(Buffer.from(token, "base64url").toString()) ?? [];
  demand(time && id, "pageToken must be the nextPageToken of an earlier answer.");
  return { updated_at: Number(time), id };
}

import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { GetTaskRequest, Message, SendMessageRequest, StreamResponse, SubscribeToTaskRequest, Task } from "@a2a-js/sdk";
import type { RequestOptions, Transport } from "@a2a-js/sdk/client";
import { A2AError } from "@a2a-js/sdk/errors";
import { InputError } from "../base/errors.ts";
import { backoffMs, retry } from "../base/retry.ts";
import { isAtRest, type State, type WireMessage, type WirePart } from "./events.ts";
import type { TaskJson, UpdateJson } from "./task-json.ts";

/** Long enough for a worker to restart. */
const PATIENCE_MS = 120_000;
const POLL_MS = 500;

/** The operations that a program needs to run tasks, on a worker in this process or over a transport. */
export type TaskClient = Pick<
  Transport,
  | "sendMessage"
  | "sendMessageStream"
  | "resubscribeTask"
  | "getTask"
  | "listTasks"
  | "cancelTask"
  | "getExtendedAgentCard"
>;

export type Outgoing = Omit<WireMessage, "messageId" | "role"> & { messageId?: string | undefined };

export interface TaskListener {
  /** The task as a whole: first, and again after a lost connection. */
  onTask?(task: TaskJson): void;
  onProgress?(text: string, data: Record<string, unknown> | undefined): void;
  /** `append` is false for an artifact's first chunk, and when it is replaced. */
  onArtifact?(name: string, parts: WirePart[], append: boolean): void;
  onDisconnect?(): void;
}

export function stateOf({ status }: Pick<TaskJson, "status">): State {
  return status.state.replace("TASK_STATE_", "") as State;
}

export function textIn(parts: WirePart[] = []): string {
  return parts.flatMap(({ text }) => text ?? []).join("");
}

export function dataIn(parts: WirePart[] = []): Record<string, unknown> | undefined {
  return parts.find(({ data }) => data !== undefined)?.data as Record<string, unknown> | undefined;
}

export function jsonOf(task: Task): TaskJson {
  return { artifacts: [], history: [], metadata: {}, ...(Task.toJSON(task) as object) } as unknown as TaskJson;
}

export async function fetchTask(
  client: Pick<TaskClient, "getTask">,
  id: string,
  options?: RequestOptions,
): Promise<TaskJson> {
  return jsonOf(await client.getTask(GetTaskRequest.fromJSON({ id }), options));
}

/**
 * Sends a message, or with an id only subscribes, and gives the task once it has ended or asks a question. Once it has
 * been in touch, it waits out a lost connection for `patienceMs`.
 */
export async function followTask(
  client: Pick<TaskClient, "sendMessageStream" | "resubscribeTask" | "getTask">,
  start: Outgoing | string,
  listener: TaskListener,
  { patienceMs = PATIENCE_MS, ...options }: RequestOptions & { patienceMs?: number } = {},
): Promise<TaskJson> {
  const message =
    typeof start === "string" ? undefined : { ...start, messageId: start.messageId ?? randomUUID(), role: "ROLE_USER" };
  let id = typeof start === "string" ? start : undefined;
  let heardAt: number | undefined;
  let failures = 0;

  async function listen(): Promise<TaskJson | undefined> {
    const stream = id
      ? client.resubscribeTask(SubscribeToTaskRequest.fromJSON({ id }), options)
      : client.sendMessageStream(
          SendMessageRequest.fromJSON({ message, configuration: { historyLength: 0 } }),
          options,
        );
    // An agent may open the stream of a reply with the task as it was before it.
    let isStale = !id && message?.taskId !== undefined;
    for await (const response of stream) {
      [heardAt, failures] = [Date.now(), 0];
      if (response.payload?.$case === "message") return answeredBy(response.payload.value);
      const task = tell(listener, response);
      id = task?.id ?? id ?? message?.taskId;
      if (task && !isStale && isAtRest(stateOf(task))) break;
      isStale = false;
    }
    return undefined;
  }

  async function attempt(): Promise<TaskJson> {
    for (;;) {
      // A task that has ended has no stream, some agents have none at all, and an event may be too large for one.
      const answer = await listen().catch((error: unknown) => (id ? undefined : Promise.reject(error)));
      options.signal?.throwIfAborted();
      if (answer) return answer;
      // A quiet stream that lasted is contact too.
      if (heardAt !== undefined && failures === 0) heardAt = Date.now();
      const task = await fetchTask(client, id ?? "", options);
      [heardAt, failures] = [Date.now(), 0];
      if (isAtRest(stateOf(task))) return task;
      await sleep(POLL_MS, undefined, { signal: options.signal });
    }
  }

  const pause = (error: unknown): number | undefined => {
    const isRefusal =
      error instanceof InputError || (error instanceof A2AError && !/is stopping|can't be reached/.test(error.message));
    if (heardAt === undefined || isRefusal || Date.now() - heardAt > patienceMs) return undefined;
    if (failures++ === 0) listener.onDisconnect?.();
    return backoffMs(failures, { firstMs: 100, maxMs: 2500 });
  };
  return retry(attempt, pause, options.signal);
}

/** An agent may answer with a message and make no task. */
function answeredBy(message: Message): TaskJson {
  const { parts, taskId = "", contextId = "" } = Message.toJSON(message) as WireMessage;
  const status = { state: "TASK_STATE_COMPLETED", timestamp: new Date().toISOString(), message: undefined };
  return {
    id: taskId,
    contextId,
    status,
    artifacts: [{ artifactId: "result", name: "result", parts }],
    history: [],
    metadata: {},
  };
}

function tell(listener: TaskListener, response: StreamResponse): TaskJson | undefined {
  if (response.payload?.$case === "task") {
    const task = jsonOf(response.payload.value);
    listener.onTask?.(task);
    return task;
  }
  const update = StreamResponse.toJSON(response) as UpdateJson;
  if ("artifactUpdate" in update) {
    const { artifact, append = false } = update.artifactUpdate;
    listener.onArtifact?.(artifact.name ?? artifact.artifactId, artifact.parts, append);
  } else if ("statusUpdate" in update && stateOf(update.statusUpdate) === "WORKING") {
    const { parts } = update.statusUpdate.status.message ?? {};
    if (parts) listener.onProgress?.(textIn(parts), dataIn(parts));
  }
  return undefined;
}

import { randomUUID } from "node:crypto";
import { GetTaskRequest, SendMessageRequest, StreamResponse, SubscribeToTaskRequest, Task } from "@a2a-js/sdk";
import { A2AError, UnsupportedOperationError } from "@a2a-js/sdk/errors";
import type { TaskClient } from "../a2a/local-client.ts";
import { backoffMs, retry } from "../base/retry.ts";
import { isAtRest, type State, type WireMessage, type WirePart } from "../tasks/events.ts";
import type { TaskJson, UpdateJson } from "../tasks/task-json.ts";

/** About two minutes, which is long enough for a worker to restart. */
const MOST_RECONNECTS = 65;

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

export async function fetchTask(client: TaskClient, id: string): Promise<TaskJson> {
  return jsonOf(await client.getTask(GetTaskRequest.fromJSON({ id })));
}

/** Sends a message, or with an id only subscribes, and gives the task once it has ended or asks a question. */
export async function followTask(
  client: TaskClient,
  start: Omit<WireMessage, "messageId" | "role"> | string,
  listener: TaskListener,
  signal?: AbortSignal,
): Promise<TaskJson> {
  const message = typeof start === "string" ? undefined : { ...start, messageId: randomUUID(), role: "ROLE_USER" };
  let id = typeof start === "string" ? start : undefined;
  let isConnected = false;
  let wasConnected = false;

  async function attempt(): Promise<TaskJson> {
    const stream = id
      ? client.resubscribeTask(SubscribeToTaskRequest.fromJSON({ id }), { signal })
      : client.sendMessageStream(SendMessageRequest.fromJSON({ message, configuration: { historyLength: 0 } }), {
          signal,
        });
    try {
      for await (const response of stream) {
        isConnected = wasConnected = true;
        const task = tell(listener, response);
        id = task?.id ?? id;
        if (task && isAtRest(stateOf(task))) break;
      }
    } catch (error) {
      // A task that has ended can't be subscribed to.
      if (!(id && error instanceof UnsupportedOperationError)) throw error;
    }
    signal?.throwIfAborted();
    const task = await fetchTask(client, id ?? "");
    // Another client may have answered the question already.
    return isAtRest(stateOf(task)) ? task : attempt();
  }

  let failures = 0;
  return retry(
    attempt,
    (error) => {
      if (isConnected) failures = 0;
      const isRefusal = error instanceof A2AError && !/is stopping/.test(error.message);
      if (!wasConnected || isRefusal || ++failures > MOST_RECONNECTS) return undefined;
      if (isConnected) listener.onDisconnect?.();
      isConnected = false;
      return backoffMs(failures, { firstMs: 100, maxMs: 2500 });
    },
    signal,
  );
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
    listener.onArtifact?.(artifact.name, artifact.parts, append);
  } else if ("statusUpdate" in update && stateOf(update.statusUpdate) === "WORKING") {
    const { parts } = update.statusUpdate.status.message ?? {};
    if (parts) listener.onProgress?.(textIn(parts), dataIn(parts));
  }
  return undefined;
}

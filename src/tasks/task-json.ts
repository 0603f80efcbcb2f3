import type { LoggedEvent, StatusEvent, WireMessage, WirePart } from "./events.ts";
import { agentMessage, type TaskView } from "./task-view.ts";

/** A task, as A2A's JSON has it. */
export interface TaskJson {
  id: string;
  contextId: string;
  status: StatusJson;
  artifacts: ArtifactJson[];
  history: WireMessage[];
  metadata: Record<string, unknown>;
}

interface StatusJson {
  state: string;
  timestamp: string;
  message: WireMessage | undefined;
}

interface ArtifactJson {
  artifactId: string;
  name: string;
  parts: WirePart[];
}

interface TaskIds {
  taskId: string;
  contextId: string;
}

export type UpdateJson =
  | { statusUpdate: TaskIds & { status: StatusJson } }
  | { artifactUpdate: TaskIds & { artifact: ArtifactJson; append: boolean; lastChunk: boolean } };

export function idsOf(view: TaskView): TaskIds {
  return { taskId: view.id, contextId: view.accepted.contextId };
}

export function taskJson(view: TaskView): TaskJson {
  const ids = idsOf(view);
  return {
    id: view.id,
    contextId: ids.contextId,
    status: statusJson(ids, view.status.seq, view.status.event),
    artifacts: [...view.artifacts].map(([name, parts]) => ({ artifactId: name, name, parts: [...parts] })),
    history: view.history.map((message) => ({ ...message, ...ids })),
    metadata: view.metadata,
  };
}

/** What a subscriber is told of an event, if anything. */
export function updateJson(ids: TaskIds, { seq, event }: LoggedEvent): UpdateJson | undefined {
  if (event.kind === "status") return { statusUpdate: { ...ids, status: statusJson(ids, seq, event) } };
  if (event.kind !== "artifact") return undefined;
  // A2A can't remove an artifact, and each must have a part.
  const artifact = {
    artifactId: event.name,
    name: event.name,
    parts: event.parts.length > 0 ? event.parts : [{ text: "" }],
  };
  return { artifactUpdate: { ...ids, artifact, append: event.append ?? false, lastChunk: event.last ?? false } };
}

function statusJson(ids: TaskIds, seq: number, { state, at, parts }: StatusEvent): StatusJson {
  const message = parts && { ...agentMessage(ids.taskId, seq, parts), ...ids };
  return { state: `TASK_STATE_${state}`, timestamp: new Date(at).toISOString(), message };
}

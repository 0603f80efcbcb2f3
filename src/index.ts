export type { WebSocketClientOptions } from "./a2a/websocket-client.ts";
export { WebSocketTransport, WebSocketTransportFactory } from "./a2a/websocket-transport.ts";
export type { Caller } from "./base/caller.ts";
export { InputError, Interrupted } from "./base/errors.ts";
export type { SettingsInput } from "./config/settings.ts";
export type { TaskClient } from "./tasks/follow-task.ts";
export { defineSkill, type Reply, type Skill, type SkillResult, type SkillTask, type TaskPart } from "./tasks/skill.ts";
export { createWorker, type Worker, type WorkerOptions } from "./worker.ts";

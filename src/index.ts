export type {
  /** How a WebSocket client connects to a worker. */
  WebSocketClientOptions,
} from "./a2a/websocket-client.ts";
export { WebSocketTransport, WebSocketTransportFactory } from "./a2a/websocket-transport.ts";
export type { Caller } from "./base/caller.ts";
export { InputError, Interrupted } from "./base/errors.ts";
export type { SettingsInput } from "./config/settings.ts";
export type { BankEvents, ConsumedEvents, EmittedEvents } from "./memory/bank/events.ts";
export type { CoverageGap } from "./memory/bank/gaps.ts";
export type { ReasoningBank } from "./memory/bank/reasoning-bank.ts";
export type { TestRun } from "./memory/bank/test-runs.ts";
export type { Extraction, ExtractionOptions } from "./memory/extract/extract-files.ts";
export type { Knowledge } from "./memory/knowledge.ts";
export type { Lesson, Lessons } from "./memory/lessons.ts";
export type {
  CodeSignature,
  PatternInput,
  PatternMatch,
  PatternQuery,
  QualityMetrics,
  TestPattern,
  UsageResult,
} from "./memory/pattern.ts";
export type { Rendering, RenderOptions } from "./memory/render/render.ts";
export type { MemoryEntry, MemoryOptions, SharedMemory } from "./memory/shared-memory.ts";
export type { Framework, PatternType } from "./memory/vocabulary.ts";
export { type OpenReasoningBank, openReasoningBank } from "./open-reasoning-bank.ts";
export type { TaskClient } from "./tasks/follow-task.ts";
export { defineSkill, type Reply, type Skill, type SkillResult, type SkillTask, type TaskPart } from "./tasks/skill.ts";
export { createWorker, type Worker, type WorkerOptions } from "./worker.ts";

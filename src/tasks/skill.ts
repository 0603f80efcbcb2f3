import type * as z from "zod";
import type { Caller } from "../base/caller.ts";
import type { Budget } from "../models/budget.ts";
import type { Journal, JournalScope } from "../store/journals.ts";
import type { Workspace } from "../workspace/workspaces.ts";

/** Something that the worker can do. Built-in skills and an operator's own share this contract. */
export interface Skill<Input = unknown, Checkpoint = unknown> {
  id: string;
  description: string;
  name?: string;
  tags?: string[];
  /** Messages that would start it, shown on the card. */
  examples?: string[];
  /** A zod schema or a JSON Schema. Input that fails it gives a REJECTED task that names the field. */
  input?: z.core.$ZodType<Input> | Record<string, unknown>;
  /** The input field that takes the message's plain text, when the input does not set it. */
  textField?: string;
  /** Whether the task runs agent loops, and so waits for one of the worker's slots before it starts. */
  usesModel?: boolean | InputTest<Input>;
  /**
   * What the worker lacks to run this, and how to add it. Asked without input for the card, which leaves such a skill
   * out, and with input before each task, which is then REJECTED.
   */
  missing?(input?: Input): Promise<string | undefined>;
  /**
   * In a fleet, a task that used its `folder` starts over when it moves to another machine. Set this if it can go on
   * from its checkpoint and journals with an empty folder.
   */
  portable?: boolean;
  /** Throwing an `InputError` makes the task REJECTED; any other error makes it FAILED. */
  run(task: SkillTask<Input, Checkpoint>): Promise<SkillResult>;
}

// Typed as a method, so that skills with different inputs fit in one list.
type InputTest<Input> = { test(input: Input): boolean }["test"];

/** Becomes the artifact named `result`. */
export interface SkillResult {
  /** For people and text-only agents. */
  text: string;
  /** For programs. */
  data?: object;
  /** Set to end the task FAILED for this reason. It still carries the result. */
  failure?: string;
  /** Answers a blocking `SendMessage` with a message that holds `text`, in place of the task. The task is kept too. */
  asMessage?: boolean;
}

/** One part of a message or an artifact. */
export type TaskPart = { filename?: string; mediaType?: string } & (
  | { text: string }
  | { data: unknown }
  | { bytes: Uint8Array }
  | { url: string }
  /** A large text or file part of the caller's, which waits on disk and stays out of the log. */
  | { path: string; isText?: boolean }
);

/** A later message from the caller. */
export interface Reply {
  /** Left out where nobody replied. */
  messageId?: string;
  text: string;
  parts: TaskPart[];
  /** Nobody replied: the caller said that it can't answer questions, and `text` says so. */
  unattended?: boolean;
}

/** A skill's view of the task that it is running. */
export interface SkillTask<Input = unknown, Checkpoint = unknown> {
  readonly id: string;
  readonly contextId: string;
  readonly messageId: string;
  readonly caller: Caller;
  /** The message's metadata. */
  readonly metadata: Readonly<Record<string, unknown>>;
  /** The message's plain text. */
  readonly text: string;
  /** The message's data, less `skill`, as the skill's schema parsed it. */
  readonly input: Input;
  /** Every part of the message but the one that held the input. */
  readonly parts: readonly TaskPart[];
  /** Fires when the task ends in any way. Its reason is an `Interrupted` if the task will resume later. */
  readonly signal: AbortSignal;
  /** The last value saved before a restart. */
  readonly checkpoint: Checkpoint | undefined;
  /** Set where a model called this skill from another task: that task, and the only workspace it may see. */
  readonly calledFrom?: { task: SkillTask; workspace: Workspace | undefined; budget?: Budget | undefined };

  /** A status update. */
  progress(text: string, data?: object): Promise<void>;
  /** Streams a chunk into the artifact of that name. Resuming drops what was appended after the last `save`. */
  append(artifact: string, chunk: string | TaskPart): Promise<void>;
  /** Resolves once the checkpoint is on disk. After a crash, `run` is called again with it. */
  save(checkpoint: Checkpoint): Promise<void>;
  /** Sets keys of the A2A task's metadata. */
  annotate(metadata: Record<string, unknown>): void;
  /**
   * Pauses the task as `input-required` until the caller replies, holding no slot. After a restart the reply starts
   * `run` again from its checkpoint, and asking the same question then gives that reply at once.
   */
  ask(question: string, data?: object): Promise<Reply>;
  /** The follow-ups that arrived since the last call. After a restart, those taken since the last `save` come again. */
  takeFollowUps(): Reply[];
  /** The artifacts of the caller's tasks that the message names in `referenceTaskIds`. */
  references(): Promise<{ taskId: string; artifacts: { name: string; parts: TaskPart[] }[] }[]>;
  /** A durable list that resuming leaves whole, for state that grows step by step. Default scope: the task. */
  journal<Entry>(name: string, scope?: JournalScope): Journal<Entry>;
  /** A private folder that outlasts restarts and is removed when the task ends. */
  folder(): Promise<string>;
  /** Takes a name, across a fleet, until the task ends. If another unfinished task has it, gives that task's id. */
  hold(name: string): Promise<string | undefined>;
  /** Waits for one of the `concurrency` slots. An agent loop holds one while it works, and none while it waits. */
  takeSlot(): Promise<() => void>;
}

/** Gives a skill its types. */
export function defineSkill<Input = unknown, Checkpoint = unknown>(
  skill: Skill<Input, Checkpoint>,
): Skill<Input, Checkpoint> {
  return skill;
}

/** A skill that runs inside another task, at a model's request. */
export interface SkillCall {
  skill: string;
  input: Record<string, unknown>;
  text?: string;
  parts?: TaskPart[];
  /** The only workspace that it may see. */
  workspace: Workspace | undefined;
  /** Unique in the task and the same after a restart, so that the call finds its own checkpoint and journals. */
  key: string;
  /** What its model calls are charged to. Default: the calling task's own budget. */
  budget?: Budget;
  signal?: AbortSignal;
}

export type RunSkill = (parent: SkillTask, call: SkillCall) => Promise<SkillResult>;

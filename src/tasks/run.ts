import { InputError, Interrupted, messageOf } from "../base/errors.ts";
import type { Log } from "../base/log.ts";
import type { Telemetry } from "../base/telemetry.ts";
import { whenStoreIsUp } from "../store/outages.ts";
import type { Store } from "../store/store.ts";
import { type FollowUpEvent, type StatusEvent, status } from "./events.ts";
import type { OwnedTask } from "./owned-task.ts";
import type { Reply, SkillResult } from "./skill.ts";
import type { Job } from "./skill-set.ts";
import { createSkillTask } from "./skill-task.ts";
import { type SlotPool, TaskSlots } from "./slots.ts";
import type { TaskFolders } from "./task-folders.ts";

export interface RunContext {
  store: Store;
  folders: TaskFolders;
  slots: SlotPool;
  log: Log;
  telemetry: Telemetry;
}

export const ENDED = new Error("The task has ended.");

/** One call of a skill's `run`: from waiting for a slot to the task's end, or to the worker's. */
export class Run {
  readonly task: OwnedTask;
  readonly job: Job;
  readonly context: RunContext;
  readonly slots: TaskSlots;
  /** Follow-ups that the skill has not been given. */
  readonly inbox: FollowUpEvent[];
  /** Follow-ups that it has been given since its last checkpoint. */
  readonly taken: string[] = [];
  /** Set while the skill waits in `ask`. */
  question: { resolve(): void; reject(reason: unknown): void } | undefined;
  /** Why the skill should stop, once it should. */
  stopReason: Error | undefined;
  hasStarted = false;
  usedFolder = false;
  #controller: AbortController | undefined;

  constructor(task: OwnedTask, job: Job, context: RunContext) {
    this.task = task;
    this.job = job;
    this.context = context;
    this.slots = new TaskSlots(context.slots, task.view.accepted.caller.name);
    this.inbox = [...task.view.inbox];
  }

  // Made on demand: most quick skills never look, and aborting one costs as much as the rest of their task.
  get signal(): AbortSignal {
    this.#controller ??= new AbortController();
    if (this.stopReason) this.#controller.abort(this.stopReason);
    return this.#controller.signal;
  }

  /** Never rejects. A quick skill's start is written at once, so that it shares a commit with the acceptance. */
  async execute(isResumed: boolean): Promise<void> {
    const { task, job, context } = this;
    try {
      if (job.usesModel) (await this.slots.take())();
      if (this.stopReason) return;
      this.hasStarted = true;
      for (const event of task.view.rollback()) task.write(event);
      // On disk before the skill runs, so that a crash is counted against it.
      task.write({ ...status("WORKING"), running: true });
      await task.flushed();
      const saved = isResumed ? await this.patiently(() => context.store.tasks.checkpoint(task.view.id)) : undefined;
      if (this.stopReason) return;
      const { id, accepted } = task.view;
      const attributes = { task: id, context: accepted.contextId, client: accepted.caller.name };
      const result = await context.telemetry.observe(
        { kind: "task", name: job.skill.id, attributes, parent: accepted.traceparent },
        () => job.skill.run(createSkillTask(this, saved === undefined ? undefined : JSON.parse(saved))),
      );
      // A skill that returns because it was told to stop has not finished.
      if (!this.stopReason) this.#finish(result);
    } catch (error) {
      if (!this.stopReason && !task.isOver) task.write(this.#failure(error));
    } finally {
      this.stop(ENDED);
    }
  }

  /** A read that waits out a database restart. */
  patiently<Result>(read: () => Promise<Result>): Promise<Result> {
    return whenStoreIsUp(read, this.signal);
  }

  stop(reason: Error): void {
    this.stopReason ??= reason;
    this.slots.close(this.stopReason);
    this.question?.reject(this.stopReason);
    this.#controller?.abort(this.stopReason);
  }

  /** Whether the skill may still write. One that the worker interrupted may, to save where it got to. */
  get mayWrite(): boolean {
    return !this.task.isOver && (!this.stopReason || this.stopReason instanceof Interrupted);
  }

  receive(followUp: FollowUpEvent): void {
    this.inbox.push(followUp);
    if (followUp.answers !== undefined) this.question?.resolve();
  }

  /** Takes the follow-ups that match out of the inbox. */
  take(matches: (followUp: FollowUpEvent) => boolean, most = Number.POSITIVE_INFINITY): Reply[] {
    const { folders } = this.context;
    const { id } = this.task.view;
    return this.inbox
      .filter(matches)
      .slice(0, most)
      .map((followUp) => {
        this.inbox.splice(this.inbox.indexOf(followUp), 1);
        this.taken.push(followUp.message.messageId);
        return {
          messageId: followUp.message.messageId,
          text: folders.textOf(id, followUp),
          parts: folders.partsOf(id, followUp),
        };
      });
  }

  #finish(result: Partial<SkillResult> | undefined): void {
    if (typeof result !== "object" || result === null) {
      throw new Error(`The skill "${this.job.skill.id}" must return { text, data }.`);
    }
    const { data = {}, text = JSON.stringify(data), failure, asMessage } = result;
    if (asMessage) this.task.write({ kind: "metadata", values: { asMessage } });
    this.task.write({
      kind: "artifact",
      name: "result",
      parts: [{ data: data ?? {} }, { text: String(text) }],
      last: true,
    });
    this.task.write(failure === undefined ? status("COMPLETED") : status("FAILED", failure));
  }

  #failure(error: unknown): StatusEvent {
    if (error instanceof InputError) return status("REJECTED", error.message);
    const stack = error instanceof Error ? error.stack : undefined;
    // A command prints its own task's failure.
    const level = this.task.view.accepted.caller.local ? "debug" : "warn";
    this.context.log[level]({ task: this.task.view.id, stack }, `${this.job.skill.id} failed: ${messageOf(error)}`);
    return status("FAILED", messageOf(error));
  }
}

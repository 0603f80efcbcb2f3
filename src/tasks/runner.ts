import { setTimeout as sleep } from "node:timers/promises";
import { InputError, Interrupted, messageOf } from "../base/errors.ts";
import { atMost } from "../base/timers.ts";
import { type FollowUpEvent, isTerminal, type StoredMessage, status } from "./events.ts";
import { OwnedTask, type Writer } from "./owned-task.ts";
import { leadingText, route } from "./routing.ts";
import { ENDED, Run, type RunContext } from "./run.ts";
import type { Job, SkillSet } from "./skill-set.ts";
import { readViews } from "./task-view.ts";

const TIME_TO_SAVE_MS = 5000;

/** Something that a caller wants of an unfinished task. */
export type TaskRequest = { kind: "cancel" } | ({ kind: "follow-up" } & StoredMessage);

export interface RunnerOptions extends RunContext {
  writer: Writer;
  skills: SkillSet;
}

interface Entry {
  task: OwnedTask;
  run?: Run;
  executing?: Promise<void>;
  isStarting?: boolean;
  hasFolder: boolean;
}

/** The unfinished tasks that this process owns, and their runs. */
export class Runner {
  readonly #options: RunnerOptions;
  readonly #entries = new Map<string, Entry>();
  readonly #cleanups = new Set<Promise<void>>();
  phase: "running" | "draining" | "stopped" = "running";

  constructor(options: RunnerOptions) {
    this.#options = options;
  }

  get isIdle(): boolean {
    return this.#entries.size === 0;
  }

  owned(id: string): OwnedTask | undefined {
    return this.#entries.get(id)?.task;
  }

  /** Starts a new task, or rejects it for the reason given. `onEnd` is called when it leaves this process. */
  begin(task: OwnedTask, job: Job | InputError, onEnd: () => void): void {
    const entry = this.#track(task, task.view.accepted.onDisk !== undefined, onEnd);
    if (job instanceof InputError) task.write(status("REJECTED", job.message));
    else this.#execute(entry, job, false);
  }

  /** Takes over tasks whose owner has died, without running them. Leaves out any that another process got first. */
  async adopt(ids: string[], deadOwner: string): Promise<OwnedTask[]> {
    const { store, writer } = this.#options;
    const won = await store.tasks.transfer(ids, deadOwner, writer.self);
    return [...(await readViews(store.tasks, won)).values()].map((view) => {
      const { task } = this.#track(OwnedTask.adopt(writer, view), true);
      if (view.running) task.write({ ...status("WORKING", "Resuming after a crash."), running: false, crashed: true });
      return task;
    });
  }

  /** Runs an adopted task from its checkpoint, unless it waits for its caller or is running already. */
  async resume(task: OwnedTask): Promise<void> {
    const entry = this.#entries.get(task.view.id);
    if (!entry || entry.isStarting || entry.run || task.state === "INPUT_REQUIRED") return;
    entry.isStarting = true;
    const { caller, skill, message } = task.view.accepted;
    try {
      const { input, inputPart } = route(message, skill);
      const job = await this.#options.skills.prepare(caller, skill, input, leadingText(message, inputPart));
      if (!task.isOver) this.#execute(entry, job, true);
    } catch (error) {
      task.write(status("FAILED", `The task can't resume. ${messageOf(error)}`));
    }
  }

  /** Resolves once the request's effect, if it has one, is on disk. */
  async apply(task: OwnedTask, request: TaskRequest): Promise<void> {
    const entry = this.#entries.get(task.view.id);
    if (!entry || task.isOver) return task.flushed();
    if (request.kind === "cancel") {
      task.write(status("CANCELED"));
      entry.run?.stop(new Error("The task was canceled."));
      return task.flushed();
    }
    if (task.hasMessage(request.message.messageId)) return task.flushed();

    // Until a question is on disk the caller has not seen it, so this message can't be its answer.
    const { state, parts } = task.view.status.event;
    const isReply = state === "INPUT_REQUIRED" && task.state === state;
    const followUp: FollowUpEvent = { ...request, answers: isReply ? (parts?.[0]?.text ?? "") : undefined };
    entry.hasFolder ||= request.onDisk !== undefined;
    task.write(followUp);
    if (isReply) task.write({ ...status("WORKING"), running: entry.run?.question !== undefined });
    await task.flushed();
    if (isReply) await this.resume(task);
  }

  /** Lets running tasks finish until `deadline` fires, then interrupts the rest, to be resumed by the next worker. */
  async stop(deadline: AbortSignal): Promise<void> {
    this.phase = "draining";
    const interrupted = new Interrupted("The worker is stopping.");
    const entries = (): Entry[] => [...this.#entries.values()];
    const isAtWork = ({ run, task }: Entry): boolean =>
      !!run?.hasStarted && !run.stopReason && task.state === "WORKING";
    for (const { run } of entries()) if (!run?.hasStarted) run?.stop(interrupted);
    while (!deadline.aborted && entries().some(isAtWork)) await sleep(20);

    const unfinished = entries().filter(isAtWork);
    for (const { run } of entries()) run?.stop(interrupted);
    await atMost(TIME_TO_SAVE_MS, Promise.all(entries().map(({ executing }) => executing)));
    for (const { task } of unfinished)
      task.write({ ...status("WORKING", "Paused until the worker is back."), running: false });
    await atMost(TIME_TO_SAVE_MS, Promise.allSettled(entries().map(({ task }) => task.flushed())));
    await atMost(TIME_TO_SAVE_MS, Promise.all(this.#cleanups));

    this.phase = "stopped";
    for (const { task } of entries()) task.refused(interrupted);
  }

  #execute(entry: Entry, job: Job, isResumed: boolean): void {
    if (this.phase !== "running") return;
    entry.run = new Run(entry.task, job, this.#options);
    entry.executing = entry.run.execute(isResumed);
  }

  #track(task: OwnedTask, hasFolder: boolean, onEnd?: () => void): Entry {
    const entry: Entry = { task, hasFolder };
    const { id } = task.view;
    this.#entries.set(id, entry);
    task.listeners.add((logged) => {
      if (logged?.event.kind === "follow-up") entry.run?.receive(logged.event);
      const hasEnded = logged?.event.kind === "status" && isTerminal(logged.event.state);
      if ((logged && !hasEnded) || !this.#entries.delete(id)) return;
      entry.run?.stop(hasEnded ? ENDED : new Interrupted("Another process has the task now."));
      onEnd?.();
      if ((hasEnded || !task.isStored) && (entry.hasFolder || entry.run)) this.#cleanUp(entry);
    });
    return entry;
  }

  #cleanUp({ task, run, executing, hasFolder }: Entry): void {
    // A canceled skill may still be using its folder.
    const cleanup = Promise.resolve(executing).then(async () => {
      if (hasFolder || run?.usedFolder) await this.#options.folders.remove(task.view.id);
      this.#cleanups.delete(cleanup);
    });
    this.#cleanups.add(cleanup);
  }
}

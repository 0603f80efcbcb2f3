import { setTimeout as sleep } from "node:timers/promises";
import { InputError, Interrupted, messageOf } from "../base/errors.ts";
import { atMost } from "../base/timers.ts";
import { whenStoreIsUp } from "../store/outages.ts";
import { type FollowUpEvent, isTerminal, type StoredMessage, status } from "./events.ts";
import { OwnedTask, type Writer } from "./owned-task.ts";
import { leadingText, route } from "./routing.ts";
import { ENDED, Run, type RunContext } from "./run.ts";
import type { Job, SkillSet } from "./skill-set.ts";
import { viewsOf } from "./task-view.ts";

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
  readonly #stopped = new AbortController();
  phase: "running" | "draining" | "stopped" = "running";

  constructor(options: RunnerOptions) {
    this.#options = options;
    if (options.store.fleet) options.store.fleet.presence.onLost = () => this.#abandonAll();
  }

  get isIdle(): boolean {
    return this.#entries.size === 0;
  }

  get isCleaningUp(): boolean {
    return this.#cleanups.size > 0;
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
    const { owner, events } = await store.tasks.take(ids, deadOwner);
    return [...viewsOf(events).values()].map((view) => {
      this.owned(view.id)?.refused();
      const { task } = this.#track(
        OwnedTask.adopt(writer, owner, view),
        view.machine !== undefined || [view.accepted, ...view.followUps].some(({ onDisk }) => onDisk),
      );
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
      await this.#settleIn(task, job);
      if (!task.isOver) this.#execute(entry, job, true);
    } catch (error) {
      if (this.phase !== "running") return;
      // One that another replica accepted has not been checked before.
      const isRejection = error instanceof InputError && task.state === "SUBMITTED";
      task.write(
        isRejection
          ? status("REJECTED", error.message)
          : status("FAILED", `The task can't resume. ${messageOf(error)}`),
      );
    }
  }

  /** Readies this machine for a task that may have been on another. */
  async #settleIn(task: OwnedTask, { skill }: Job): Promise<void> {
    const { store, folders } = this.#options;
    const { id, machine, restarts, accepted, followUps } = task.view;
    if (store.fleet && (machine || restarts > 0) && machine !== store.machine) {
      // What is here dates from before it left.
      await folders.remove(id);
      if (machine && !skill.portable) task.write({ kind: "restart" });
      await task.flushed();
    }
    await whenStoreIsUp(() => folders.fetchParts(id, [accepted, ...followUps]), this.#stopped.signal);
  }

  /** Resolves once the request's effect, if it has one, is on disk. */
  async apply(task: OwnedTask, request: TaskRequest, { resumes = true } = {}): Promise<void> {
    if (request.kind === "follow-up" && request.onDisk) await this.#options.folders.fetchParts(task.view.id, [request]);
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
    const followUp: FollowUpEvent = {
      ...request,
      at: Date.now(),
      answers: isReply ? (parts?.[0]?.text ?? "") : undefined,
    };
    entry.hasFolder ||= request.onDisk !== undefined;
    task.write(followUp);
    if (isReply) task.write({ ...status("WORKING"), running: entry.run?.question !== undefined });
    await task.flushed();
    if (isReply && resumes) await this.resume(task);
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
    this.#stopped.abort();
    this.#abandonAll();
  }

  #abandonAll(): void {
    for (const { task } of [...this.#entries.values()]) task.refused();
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
      if ((logged && !hasEnded) || this.#entries.get(id) !== entry) return;
      this.#entries.delete(id);
      entry.run?.stop(hasEnded ? ENDED : new Interrupted("Another process has the task now."));
      onEnd?.();
      if (hasEnded) this.#countEnd(task);
      if ((hasEnded || !task.isStored) && (entry.hasFolder || entry.run)) this.#cleanUp(entry);
    });
    return entry;
  }

  #countEnd({ view, state }: OwnedTask): void {
    const { skills, telemetry } = this.#options;
    telemetry.add("tasks_ended", [skills.get(view.accepted.skill)?.id ?? "unknown", state.toLowerCase()]);
  }

  #cleanUp({ task, run, executing, hasFolder }: Entry): void {
    // A canceled skill may still be using its folder.
    const cleanup = Promise.resolve(executing).then(async () => {
      if (hasFolder || run?.usedFolder) await this.#options.folders.removeEverywhere(task.view.id);
      this.#cleanups.delete(cleanup);
    });
    this.#cleanups.add(cleanup);
  }
}

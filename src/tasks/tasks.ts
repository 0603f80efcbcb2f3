import { setTimeout as sleep } from "node:timers/promises";
import type { Caller } from "../base/caller.ts";
import { InputError, messageOf, Unavailable } from "../base/errors.ts";
import { timeOrderedId } from "../base/ids.ts";
import { Repeater } from "../base/timers.ts";
import type { TaskCursor, TaskFilter } from "../store/task-store.ts";
import { Admission } from "./admission.ts";
import type { Dispatch } from "./dispatch.ts";
import { isTerminal, type StoredMessage, type WireMessage } from "./events.ts";
import { LogPoller } from "./log-poller.ts";
import { NotWritten, OwnedTask } from "./owned-task.ts";
import { leadingText, route } from "./routing.ts";
import type { Runner, RunnerOptions, TaskRequest } from "./runner.ts";
import { isLarge } from "./task-folders.ts";
import { readViews, type TaskView } from "./task-view.ts";
import { Watch, type WatchSource } from "./watch.ts";

const OWNER_TIMEOUT_MS = 10_000;

export interface TasksOptions extends RunnerOptions {
  runner: Runner;
  defaultSkill: string;
  openTaskLimit: number;
  /** The workspaces that the caller may use now. */
  workspacesOf(caller: Caller): string[];
}

/** What callers can do with tasks, whichever process owns them. A caller sees only its own. */
export class Tasks {
  readonly #options: TasksOptions;
  readonly #admission: Admission;
  readonly #watchSource: WatchSource;
  readonly #requests: Repeater;
  /** Set on a replica of a fleet, once it listens. */
  dispatch: Dispatch | undefined;

  constructor(options: TasksOptions) {
    this.#options = options;
    this.#admission = new Admission(options.openTaskLimit);
    const { store, runner, log } = options;
    this.#watchSource = { tasks: store.tasks, poller: new LogPoller(store) };
    const pause = (): number => (runner.isIdle ? 100 : store.pollMs);
    // While the database is down there are no requests to miss, and the heartbeat says so.
    this.#requests = new Repeater(() => this.#applyRequests().then(pause, pause), log);
    this.#requests.runIn(pause());
  }

  /** Resolves once the task is on disk. A message that this caller has sent before gives the task that it made then. */
  async accept(caller: Caller, message: WireMessage, traceparent?: string): Promise<Watch> {
    try {
      return await this.#create(caller, message, traceparent);
    } catch (error) {
      if (!(error instanceof NotWritten || error instanceof Unavailable) || this.#watchSource.poller.hasStopped)
        throw error;
      const earlier =
        !caller.anonymous && (await this.#options.store.tasks.idForMessage(caller.name, message.messageId));
      const watch = earlier && (await this.watch(caller, earlier));
      if (watch) return watch;
      throw error instanceof NotWritten ? cannotStore(error.cause) : error;
    }
  }

  async get(caller: Caller, id: string): Promise<TaskView | undefined> {
    const view = this.#options.runner.owned(id)?.view ?? (await readViews(this.#options.store.tasks, [id])).get(id);
    return view?.accepted.caller.name === caller.name ? view : undefined;
  }

  async watch(caller: Caller, id: string): Promise<Watch | undefined> {
    const view = await this.get(caller, id);
    const owned = this.#options.runner.owned(id);
    return view && new Watch(this.#watchSource, owned?.view ?? view, owned);
  }

  async list(
    filter: TaskFilter,
    page: { size: number; after: TaskCursor | undefined; artifacts: boolean },
  ): Promise<{ views: TaskView[]; total: number; next: TaskCursor | undefined }> {
    const { tasks } = this.#options.store;
    const found = await tasks.list(filter, page.size + 1, page.after);
    const shown = found.page.slice(0, page.size);
    const views = await readViews(
      tasks,
      shown.map(({ id }) => id),
      page,
    );
    const next = found.page.length > page.size ? shown.at(-1) : undefined;
    return { views: shown.flatMap(({ id }) => views.get(id) ?? []), total: found.total, next };
  }

  /** Gives the task once it has ended, which may be in another way if that came first. */
  cancel(task: TaskView): Promise<TaskView> {
    return this.#request(task, { kind: "cancel" });
  }

  /** Gives the task once the message is in its history, or once it has ended without it. */
  async followUp(task: TaskView, message: WireMessage): Promise<TaskView> {
    this.#checkRunning();
    return this.#request(task, { kind: "follow-up", ...(await this.#store(task.id, message)) });
  }

  stop(): Promise<void> {
    this.#watchSource.poller.stop();
    return this.#requests.stop();
  }

  async #create(caller: Caller, message: WireMessage, traceparent: string | undefined): Promise<Watch> {
    const { skills, runner, writer, defaultSkill, workspacesOf } = this.#options;
    const { skill, input, inputPart } = route(message, defaultSkill);
    const dispatch = caller.local ? undefined : this.dispatch;
    const elsewhere = await dispatch?.elsewhere({ skill, message, caller }, input.workspace !== undefined);
    const job = elsewhere
      ? undefined
      : await skills
          .prepare(caller, skill, input, leadingText(message, inputPart))
          .catch((error: unknown) => (error instanceof InputError ? error : new InputError(messageOf(error))));
    const usesModel = !(job instanceof InputError) && (job ?? elsewhere)?.usesModel;
    // In a fleet, a model task goes to whichever replica first has a slot for it.
    const queue = usesModel || elsewhere ? dispatch : undefined;
    const id = timeOrderedId();
    const checkRoom = (): void => {
      this.#checkRunning();
      if (queue) queue.checkRoom(caller.name);
      else this.#admission.check(caller.name, !!usesModel);
    };
    checkRoom();
    let stored: StoredMessage = { message };
    if (message.parts.some(isLarge)) {
      stored = await this.#store(id, message, inputPart);
      checkRoom();
    }

    const task = OwnedTask.create(writer, id, {
      kind: "accepted",
      at: Date.now(),
      contextId: message.contextId ?? timeOrderedId(),
      // Pinned, so that a restart with other workspaces can't point the task at another repository.
      caller: { ...caller, workspaces: dispatch?.workspacesOf(caller) ?? workspacesOf(caller) },
      skill: skill.slice(0, 100),
      usesModel: usesModel || undefined,
      traceparent,
      ...stored,
    });
    const watch = new Watch(this.#watchSource, task.view, task);
    if (job && !queue) runner.begin(task, job, this.#admission.add(caller.name, !!usesModel, task.size));
    else task.release();
    await task.flushed();
    queue?.offerNew(id, task.view.accepted);
    return watch;
  }

  async #store(id: string, message: WireMessage, keep?: number): Promise<StoredMessage> {
    if (!message.parts.some(isLarge)) return { message };
    return this.#options.folders.store(id, message, keep).catch((error: unknown) => {
      throw cannotStore(error);
    });
  }

  #checkRunning(): void {
    if (this.#options.runner.phase === "running") return;
    throw new Unavailable("SHUTTING_DOWN", "The worker is stopping. Send this again when it is back.");
  }

  /** Only a task's owner writes to it. Any other process leaves its request in the store, and waits to see it done. */
  async #request({ id, accepted }: TaskView, request: TaskRequest): Promise<TaskView> {
    const { runner, store } = this.#options;
    const deadline = Date.now() + OWNER_TIMEOUT_MS;
    for (let isPosted = false; Date.now() < deadline; ) {
      const owner = runner.owned(id) ? undefined : (await store.tasks.row(id))?.owner;
      const [orphan] = owner && !(await store.presence.isAlive(owner)) ? await runner.adopt([id], owner) : [];
      const owned = runner.owned(id);
      if (owned) await runner.apply(owned, request, { resumes: !orphan }).catch(() => undefined);
      // It was taken only to be written to. This process may be a command, or lack what the task needs.
      orphan?.release();

      const view = await this.get(accepted.caller, id);
      if (view && isDone(view, request)) return view;
      if (!isPosted) await store.tasks.addRequest(id, this.#options.writer.redactor.stringify(request));
      isPosted = true;
      await sleep(store.pollMs / 2);
    }
    throw new Unavailable(
      "OWNER_UNRESPONSIVE",
      `No worker is running task ${id} now. The request is kept for the next that does.`,
    );
  }

  async #applyRequests(): Promise<void> {
    const { runner, store } = this.#options;
    if (runner.isIdle) return;
    for (const { id, task_id, body } of await store.tasks.requestsFor(store.presence.self)) {
      const task = runner.owned(task_id);
      if (!task) continue;
      await runner.apply(task, JSON.parse(body));
      await store.tasks.removeRequest(id);
    }
  }
}

function isDone(view: TaskView, request: TaskRequest): boolean {
  return (
    isTerminal(view.status.event.state) || (request.kind === "follow-up" && view.hasMessage(request.message.messageId))
  );
}

function cannotStore(cause: unknown): Unavailable {
  return new Unavailable(
    "STORE_UNAVAILABLE",
    `The worker can't store this (${messageOf(cause)}). Send it again later.`,
  );
}

import { Unavailable } from "../base/errors.ts";
import type { TaskStore } from "../store/task-store.ts";
import { isAtRest, isTerminal, type LoggedEvent, parseEvent } from "./events.ts";
import type { LogPoller } from "./log-poller.ts";
import type { OwnedTask } from "./owned-task.ts";
import { type TaskJson, taskJson } from "./task-json.ts";
import type { TaskView } from "./task-view.ts";

export interface WatchSource {
  tasks: TaskStore;
  poller: LogPoller;
}

/**
 * A snapshot of a task and then each later event, with no gap between them, until the task comes to rest. The events
 * of this process's own tasks are handed over as they are committed; those of another's are read from the log.
 */
export class Watch {
  readonly first: TaskJson;
  /** Up to date with at least the events that `next` has given. */
  readonly view: TaskView;
  readonly #source: WatchSource;
  #owned: OwnedTask | undefined;
  #queue: LoggedEvent[] = [];
  #wake: (() => void) | undefined;
  #isDone: boolean;
  #seq: number;

  constructor(source: WatchSource, view: TaskView, owned?: OwnedTask) {
    this.first = taskJson(view);
    this.view = view;
    this.#source = source;
    this.#owned = owned?.isLost ? undefined : owned;
    this.#seq = view.seq;
    this.#isDone = isTerminal(view.status.event.state);
    owned?.listeners.add(this.#receive);
  }

  /** The events that came since the last call, waiting for one if need be. Empty once the watch is over. */
  async next(): Promise<LoggedEvent[]> {
    while (this.#queue.length === 0 && !this.#isDone) {
      if (this.#owned) await new Promise<void>((resolve) => (this.#wake = resolve));
      else await this.#poll();
    }
    const events = this.#queue;
    this.#queue = [];
    return events;
  }

  close(): void {
    this.#isDone = true;
    this.#owned?.listeners.delete(this.#receive);
    this.#wake?.();
  }

  readonly #receive = (logged: LoggedEvent | undefined): void => {
    if (!logged) this.#owned = undefined;
    else if (!this.#isDone) {
      this.#queue.push(logged);
      this.#seq = logged.seq;
      if (logged.event.kind === "status" && isAtRest(logged.event.state)) this.close();
    }
    this.#wake?.();
  };

  async #poll(): Promise<void> {
    const { id } = this.view;
    const { tasks, poller } = this.#source;
    if (!poller.hasStopped) {
      const woken = new Promise<void>((resolve) => (this.#wake = resolve));
      await woken.then(poller.whenPast(id, this.#seq, () => this.#wake?.()));
    }
    if (this.#isDone) return;
    if (poller.hasStopped) {
      throw new Unavailable(
        "SHUTTING_DOWN",
        `The worker is stopping. Task ${id} goes on when it is back: subscribe to it then.`,
      );
    }
    // While the database is down, the watch waits.
    const rows = await tasks.events([id], { after: this.#seq }).catch(() => []);
    for (const logged of rows.map(parseEvent)) {
      // Watches of a task that this process has lost share its view.
      if (logged.seq > this.view.seq) this.view.apply(logged);
      this.#receive(logged);
    }
  }
}

import { messageOf } from "./errors.ts";
import type { Log } from "./log.ts";

/** Waits for `work`, but no longer than `ms`. */
export async function atMost(ms: number, work: Promise<unknown>): Promise<void> {
  let timer: NodeJS.Timeout | undefined;
  await Promise.race([work, new Promise((resolve) => (timer = setTimeout(resolve, ms)))]).finally(() =>
    clearTimeout(timer),
  );
}

/** Background work that never overlaps itself, outlives its own errors and keeps no process alive. */
export class Repeater {
  readonly #step: () => Promise<number>;
  readonly #log: Log;
  #timer: NodeJS.Timeout | undefined;
  #running: Promise<void> = Promise.resolve();
  #stopped = false;

  /** `step` gives the milliseconds until it should run again. */
  constructor(step: () => Promise<number>, log: Log) {
    this.#step = step;
    this.#log = log;
  }

  /** Runs the next step after `ms`, in place of the one that was planned. */
  runIn(ms: number): void {
    clearTimeout(this.#timer);
    if (this.#stopped) return;
    this.#timer = setTimeout(() => {
      this.#running = this.#running.then(() => this.#run());
    }, ms).unref();
  }

  async stop(): Promise<void> {
    this.#stopped = true;
    clearTimeout(this.#timer);
    await this.#running;
  }

  async #run(): Promise<void> {
    if (this.#stopped) return;
    try {
      this.runIn(await this.#step());
    } catch (error) {
      this.#log.warn(`Background work failed, and will be tried again: ${messageOf(error)}`);
      this.runIn(5000);
    }
  }
}

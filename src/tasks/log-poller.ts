import { setTimeout as sleep } from "node:timers/promises";
import type { Store } from "../store/store.ts";

/** Notices when other processes' tasks move on, with one query for all that are watched. */
export class LogPoller {
  readonly #store: Store;
  readonly #waiting = new Map<() => void, { id: string; seq: number }>();
  #isPolling = false;
  hasStopped = false;

  constructor(store: Store) {
    this.#store = store;
  }

  /** Calls `wake` once the task's log may have grown past `seq`. Gives the function that calls this off. */
  whenPast(id: string, seq: number, wake: () => void): () => void {
    this.#waiting.set(wake, { id, seq });
    if (!this.#isPolling) void this.#poll();
    return () => this.#waiting.delete(wake);
  }

  stop(): void {
    this.hasStopped = true;
    for (const wake of this.#waiting.keys()) wake();
  }

  async #poll(): Promise<void> {
    this.#isPolling = true;
    let lastMs = 0;
    do {
      // With thousands of watches, a query takes long enough to be worth spacing out.
      await sleep(Math.max(this.#store.pollMs, Math.min(1000, 3 * lastMs)));
      const waiting = [...this.#waiting];
      const started = performance.now();
      const seqs = await this.#store.tasks.lastSeqs(waiting.map(([, { id }]) => id)).catch(() => undefined);
      lastMs = performance.now() - started;
      for (const [wake, { id, seq }] of waiting) if (seqs && seqs.get(id) !== seq) wake();
    } while (this.#waiting.size > 0 && !this.hasStopped);
    this.#isPolling = false;
  }
}

/** The worker's `concurrency` slots. Callers take turns; each caller's requests are served in order. */
export class SlotPool {
  readonly size: number;
  free: number;
  readonly #waiting = new Map<string, Set<() => void>>();

  constructor(size: number) {
    this.size = size;
    this.free = size;
  }

  request(caller: string, grant: () => void): void {
    if (this.free > 0) {
      this.free--;
      grant();
    } else this.#waiting.set(caller, (this.#waiting.get(caller) ?? new Set()).add(grant));
  }

  withdraw(caller: string, grant: () => void): void {
    const queue = this.#waiting.get(caller);
    if (queue?.delete(grant) && queue.size === 0) this.#waiting.delete(caller);
  }

  release(): void {
    const [next] = this.#waiting;
    const [grant] = next?.[1] ?? [];
    if (!next || !grant) {
      this.free++;
      return;
    }
    const [caller, queue] = next;
    queue.delete(grant);
    this.#waiting.delete(caller);
    if (queue.size > 0) this.#waiting.set(caller, queue);
    grant();
  }
}

interface Waiter {
  grant(): void;
  reject(reason: unknown): void;
}

/**
 * One task's share of the pool. Between its agent loops a task keeps one slot, so that it never queues again behind
 * tasks that have not started, and a sub-agent can always use the slot that its waiting parent gave up.
 */
export class TaskSlots {
  readonly #pool: SlotPool;
  readonly #caller: string;
  readonly #waiters = new Set<Waiter>();
  #busy = 0;
  #hasSpare = false;
  #paused = false;
  #closed: { reason: unknown } | undefined;

  constructor(pool: SlotPool, caller: string) {
    this.#pool = pool;
    this.#caller = caller;
  }

  /** Resolves with the function that gives the slot up. */
  take(): Promise<() => void> {
    return new Promise((resolve, reject) => {
      if (this.#closed) return reject(this.#closed.reason);
      const start = (): void => {
        this.#waiters.delete(waiter);
        this.#busy++;
        let held = true;
        resolve(() => {
          if (held && !this.#closed) this.#giveUp();
          held = false;
        });
      };
      const waiter = { grant: start, reject };
      if (this.#hasSpare) {
        this.#hasSpare = false;
        return start();
      }
      this.#waiters.add(waiter);
      this.#pool.request(this.#caller, waiter.grant);
    });
  }

  /** While the task waits for its caller, it keeps no spare. */
  setPaused(paused: boolean): void {
    this.#paused = paused;
    if (!paused || !this.#hasSpare) return;
    this.#hasSpare = false;
    this.#pool.release();
  }

  close(reason: unknown): void {
    if (this.#closed) return;
    this.#closed = { reason };
    for (const waiter of this.#waiters) {
      this.#pool.withdraw(this.#caller, waiter.grant);
      waiter.reject(reason);
    }
    for (let held = this.#busy + Number(this.#hasSpare); held > 0; held--) this.#pool.release();
    this.#hasSpare = false;
  }

  #giveUp(): void {
    this.#busy--;
    const [waiter] = this.#waiters;
    // Extra slots go back to the pool, where other callers get their turn.
    if (this.#busy > 0 || (!waiter && this.#paused)) this.#pool.release();
    else if (waiter) {
      this.#pool.withdraw(this.#caller, waiter.grant);
      waiter.grant();
    } else this.#hasSpare = true;
  }
}

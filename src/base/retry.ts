import { setTimeout as sleep } from "node:timers/promises";

export interface Backoff {
  firstMs: number;
  maxMs: number;
}

/** The pause after the given number of failures: doubling, with jitter so that peers don't retry in step. */
export function backoffMs(failures: number, { firstMs, maxMs }: Backoff): number {
  return Math.min(maxMs, firstMs * 2 ** (failures - 1)) * (0.5 + Math.random() / 2);
}

/** Calls `attempt` until it succeeds. `pauseMs` gives the wait before the next try, or undefined to give up. */
export async function retry<T>(
  attempt: () => Promise<T>,
  pauseMs: (error: unknown, failures: number) => number | undefined,
  signal?: AbortSignal,
): Promise<T> {
  for (let failures = 1; ; failures++) {
    try {
      return await attempt();
    } catch (error) {
      signal?.throwIfAborted();
      const pause = pauseMs(error, failures);
      if (pause === undefined) throw error;
      await sleep(pause, undefined, { signal }).catch(() => signal?.throwIfAborted());
    }
  }
}

import { byPriority, type Job } from "./story-order.ts";

/** `redo` puts the job back in line. `halt` fails it and starts no more. */
export type Ending = "passed" | "failed" | "redo" | "halt";

/** Gives up the job's place until no other job can run, as before asking a person. */
export type UntilIdle = () => Promise<void>;

export interface Schedule<J extends Job> {
  jobs: readonly J[];
  /** The ids that count as passed from the start. */
  passed: Iterable<string>;
  slots: number;
  /** Whether a job also waits for every running job of a higher priority. */
  inOrder: boolean;
  work(job: J, untilIdle: UntilIdle): Promise<Ending>;
}

/** Runs each job once its dependencies have passed. If `work` throws, that is rethrown when the others have ended. */
export async function schedule<J extends Job>({ jobs, slots, inOrder, work, ...given }: Schedule<J>): Promise<void> {
  const passed = new Set(given.passed);
  const ranked = byPriority(jobs);
  const pending = new Set(jobs);
  const running = new Set<J>();
  const redoing = new Set<J>();
  const parked: (() => void)[] = [];
  const errors: unknown[] = [];
  let halted = false;
  let wake = (): void => {};

  function untilIdle(job: J): Promise<void> {
    running.delete(job);
    wake();
    return new Promise((resolve) => parked.push(() => resolve(void running.add(job))));
  }

  async function run(job: J): Promise<void> {
    pending.delete(job);
    running.add(job);
    const ending = await work(job, () => untilIdle(job)).catch((error: unknown): Ending => {
      errors.push(error);
      return "halt";
    });
    running.delete(job);
    if (ending === "passed") passed.add(job.id);
    if (ending === "redo") for (const set of [pending, redoing]) set.add(job);
    halted ||= ending === "halt";
    wake();
  }

  function startWhatCan(): void {
    let free = slots - running.size;
    for (const job of ranked) {
      if (halted || free <= 0) return;
      if (!pending.has(job) || !job.dependsOn.every((id) => passed.has(id))) continue;
      if (inOrder && [...running].some(({ priority }) => priority < job.priority)) return;
      free--;
      // Jobs that clashed once would clash again side by side. One that waits keeps its slot, so fewer new ones pass it.
      if (!redoing.has(job) || ![...running].some((other) => redoing.has(other))) void run(job);
    }
  }

  for (;;) {
    const changed = new Promise<void>((resolve) => {
      wake = resolve;
    });
    startWhatCan();
    if (running.size === 0) parked.shift()?.();
    if (running.size === 0) break;
    await changed;
  }
  if (errors.length > 0) throw errors[0];
}

import { setTimeout as sleep } from "node:timers/promises";
import { stripVTControlCharacters } from "node:util";
import { messageOf } from "../base/errors.ts";
import { OutputBuffer } from "../sandbox/output-buffer.ts";
import type { CommandResult, RunOptions } from "../sandbox/sandbox.ts";

const MOST_RUNNING = 8;
const UNREAD_BYTES = 1024 * 1024;

interface Job {
  stopping: AbortController;
  unread: OutputBuffer;
  status: string;
  ended: Promise<void>;
}

/** One run's background commands. */
export class Jobs {
  readonly #jobs: Job[] = [];

  start(run: (options: Pick<RunOptions, "signal" | "onOutput">) => Promise<CommandResult>): number {
    if (this.#jobs.filter(({ status }) => status === "running").length >= MOST_RUNNING) {
      throw new Error(`${MOST_RUNNING} jobs are running already. Kill one first.`);
    }
    const stopping = new AbortController();
    const job: Job = {
      stopping,
      unread: new OutputBuffer(UNREAD_BYTES),
      status: "running",
      ended: run({ signal: stopping.signal, onOutput: (chunk) => job.unread.add(chunk) })
        .then(({ exitCode, timedOut }) => (timedOut ? "timed out" : `exit code ${exitCode}`), messageOf)
        .then((status) => {
          job.status = status;
        }),
    };
    return this.#jobs.push(job);
  }

  async look(id: number, waitMs: number, signal: AbortSignal): Promise<string> {
    const job = this.#find(id);
    const waited = new AbortController();
    await Promise.race([job.ended, sleep(waitMs, undefined, { signal: AbortSignal.any([signal, waited.signal]) })]);
    waited.abort();
    const output = stripVTControlCharacters(job.unread.text()).trimEnd();
    job.unread = new OutputBuffer(UNREAD_BYTES);
    return `${output || "(no new output)"}\n[job ${id}: ${job.status}]`;
  }

  async kill(id: number, signal: AbortSignal): Promise<string> {
    await stop(this.#find(id));
    return this.look(id, 0, signal);
  }

  async close(): Promise<void> {
    await Promise.all(this.#jobs.map(stop));
  }

  #find(id: number): Job {
    const job = this.#jobs[id - 1];
    if (!job) throw new Error(`There is no job ${id}. Jobs end with your turn, and when the worker restarts.`);
    return job;
  }
}

function stop(job: Job): Promise<void> {
  job.stopping.abort(new Error("killed"));
  return job.ended;
}

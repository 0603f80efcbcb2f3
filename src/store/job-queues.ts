import { createPostgresBackend, type PostgresPoolConfig, withBackend } from "bullmq";
import { messageOf } from "../base/errors.ts";
import type { Log } from "../base/log.ts";
import { connectionTo } from "./postgres.ts";

export interface Offer {
  taskId: string;
  /** The number of the task's last event. The same offer is queued only once. */
  seq: number;
  /** Lower goes first, from 1. */
  priority: number;
}

const { Queue, Worker } = withBackend(createPostgresBackend);

const LOWEST_PRIORITY = 2 ** 21 - 1;
const JOB = { removeOnComplete: true, removeOnFail: true, attempts: 30, backoff: { type: "fixed", delay: 1000 } };

/**
 * BullMQ queues, which hand waiting tasks to replicas that have room. An offer is only a hint: the task's row decides
 * who runs it, so one that is lost, doubled or late does no harm.
 */
export class JobQueues {
  readonly #connection: PostgresPoolConfig;
  readonly #log: Log;
  readonly #queues = new Map<string, InstanceType<typeof Queue>>();
  readonly #workers: { close(force: boolean): Promise<void> }[] = [];

  constructor(url: string, log: Log) {
    this.#connection = { ...connectionTo(url), max: 2, migrate: true } as PostgresPoolConfig;
    this.#log = log;
  }

  async offer(name: string, offers: Offer[]): Promise<void> {
    const queue = this.#queues.get(name) ?? new Queue(name, { connection: this.#connection }).on("error", this.#note);
    this.#queues.set(name, queue);
    const jobs = offers.map(({ taskId, seq, priority }) => ({
      name: taskId,
      data: {},
      opts: { ...JOB, jobId: `${taskId}-${seq}`, priority: Math.min(priority, LOWEST_PRIORITY) },
    }));
    await queue.addBulk(jobs).catch(async (error: unknown) => {
      // One whose first connection failed never tries again.
      this.#queues.delete(name);
      await queue.close().catch(this.#note);
      throw error;
    });
  }

  /** Calls `take` with each offered task's id, on at most `concurrency` at once. */
  async consume(name: string, concurrency: number, take: (taskId: string) => Promise<void>): Promise<void> {
    const timing = { lockDuration: 4000, stalledInterval: 1000, maxStalledCount: 1000, runRetryDelay: 1000 };
    const worker = new Worker(name, (job) => take(job.name), { connection: this.#connection, concurrency, ...timing });
    this.#workers.push(worker.on("error", this.#note));
    await worker.waitUntilReady();
  }

  /** Takes no more offers, without waiting for those in hand. */
  async stopConsuming(): Promise<void> {
    await Promise.all(this.#workers.splice(0).map((worker) => worker.close(true).catch(this.#note)));
  }

  async close(): Promise<void> {
    await Promise.all([
      this.stopConsuming(),
      ...[...this.#queues.values()].map((queue) => queue.close().catch(this.#note)),
    ]);
  }

  // The heartbeat already reports a database that is down.
  readonly #note = (error: unknown): void => this.#log.debug(`The job queue failed: ${messageOf(error)}`);
}

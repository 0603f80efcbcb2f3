import { Worker } from "node:worker_threads";
import { InputError, messageOf } from "../../base/errors.ts";
import { packageFile } from "../../base/package-files.ts";
import type { FromThread, Jobs, Settled, SubRequest, ToThread } from "./protocol.ts";

const MOST_WARM = 4;
const WARM_MS = 60_000;
const WATCH_EVERY_MS = 100;

export interface JobOptions {
  signal: AbortSignal;
  /** How long the thread may compute. Time that it spends waiting for models is free. */
  busyMs?: number;
  onRequest?(request: SubRequest): Promise<Settled>;
}

/** The thread was ended for taking too much of something. */
export class Overrun extends Error {
  readonly of: "time" | "memory";

  constructor(of: "time" | "memory") {
    super(`The input took too much ${of} to read.`);
    this.of = of;
  }
}

/** The worker's handle on one REPL thread. */
export class ReplThread {
  readonly #worker: Worker;
  #job: { settle(settled: Settled): void; fail(error: unknown): void; options: JobOptions } | undefined;
  readonly #replies: [number, Settled][] = [];
  #ended: unknown;

  constructor(memoryMb: number) {
    this.#worker = new Worker(packageFile("dist/repl.thread.js"), {
      workerData: { memoryMb },
      env: {},
      execArgv: [],
      // A small young generation is what keeps a scan of gigabytes in a few megabytes.
      resourceLimits: { maxYoungGenerationSizeMb: 6, maxOldGenerationSizeMb: memoryMb + 128 },
    });
    this.#worker.on("message", (message: FromThread) => void this.#receive(message));
    this.#worker.on("error", (error: NodeJS.ErrnoException) => {
      this.end(error.code === "ERR_WORKER_OUT_OF_MEMORY" ? new Overrun("memory") : error);
    });
    this.#worker.on("exit", () => this.end());
    this.#worker.unref();
  }

  /** Whether it can take a job now. */
  get ready(): boolean {
    return !this.#ended && !this.#job;
  }

  async do<Name extends keyof Jobs>(
    job: Name,
    argument: Parameters<Jobs[Name]>[0],
    options: JobOptions,
  ): Promise<Awaited<ReturnType<Jobs[Name]>>> {
    const { signal, busyMs } = options;
    signal.throwIfAborted();
    if (this.#ended) throw this.#ended;
    const cancel = (): void => this.end(signal.reason);
    const watchdog = busyMs === undefined ? undefined : this.#watch(busyMs);
    signal.addEventListener("abort", cancel);
    this.#worker.ref();
    try {
      const settled = await new Promise<Settled>((settle, fail) => {
        this.#job = { settle, fail, options };
        this.#send({ job, argument });
      });
      if ("value" in settled) return settled.value as Awaited<ReturnType<Jobs[Name]>>;
      throw new (settled.failure.input ? InputError : Error)(settled.failure.message);
    } finally {
      this.#job = undefined;
      this.#worker.unref();
      signal.removeEventListener("abort", cancel);
      clearInterval(watchdog);
    }
  }

  /** Stops it whatever it is doing, even in a builtin or a regex that ignores interrupts. */
  end(reason: unknown = new Error("The REPL has ended.")): void {
    this.#ended ??= reason;
    this.#job?.fail(this.#ended);
    void this.#worker.terminate();
  }

  #watch(busyMs: number): NodeJS.Timeout {
    const busy = (): number => this.#worker.performance.eventLoopUtilization().active;
    const before = busy();
    return setInterval(() => busy() - before > busyMs && this.end(new Overrun("time")), WATCH_EVERY_MS);
  }

  async #receive(message: FromThread): Promise<void> {
    if (!("ask" in message)) return this.#job?.settle(message);
    const settled = await this.#job?.options
      .onRequest?.(message.request)
      .catch((error: unknown): Settled => ({ failure: { message: messageOf(error) } }));
    // Waking the thread costs more than a reply does, so those that arrive together go together.
    if (!settled || this.#replies.push([message.ask, settled]) > 1) return;
    setImmediate(() => this.#send({ replies: this.#replies.splice(0) }));
  }

  #send(message: ToThread): void {
    this.#worker.postMessage(message);
  }
}

/** Keeps a few threads warm, each with an interpreter that no task has touched. */
export class ReplPool {
  readonly #memoryMb: number;
  readonly #warm = new Map<ReplThread, { renewed: Promise<boolean>; expiry: NodeJS.Timeout }>();

  constructor(memoryMb: number) {
    this.#memoryMb = memoryMb;
  }

  async take(): Promise<ReplThread> {
    for (const [thread, { renewed, expiry }] of this.#warm) {
      this.#warm.delete(thread);
      clearTimeout(expiry);
      if ((await renewed) && thread.ready) return thread;
    }
    return new ReplThread(this.#memoryMb);
  }

  giveBack(thread: ReplThread): void {
    const discard = (): false => {
      clearTimeout(this.#warm.get(thread)?.expiry);
      this.#warm.delete(thread);
      thread.end();
      return false;
    };
    if (!thread.ready || this.#warm.size >= MOST_WARM) return void discard();
    const renewed = thread.do("renew", undefined, { signal: new AbortController().signal });
    this.#warm.set(thread, {
      renewed: renewed.then((small) => small || discard(), discard),
      expiry: setTimeout(discard, WARM_MS).unref(),
    });
  }
}

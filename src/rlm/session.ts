import { following } from "../base/signals.ts";
import type { Settings } from "../config/settings.ts";
import type { CellResult, Opened, Settled, Setup, SubRequest } from "./repl/protocol.ts";
import { Overrun, type ReplPool, type ReplThread } from "./repl/threads.ts";
import { sizeOf } from "./text/spans.ts";

/** A cell gets another second of computing for every this much input. */
const BYTES_PER_EXTRA_SECOND = 10 * 1024 * 1024;

export interface SessionOptions {
  pool: ReplPool;
  setup: Setup;
  limits: Settings["rlm"];
  signal: AbortSignal;
  /** The cells that ran before a restart. */
  earlier: Cell[];
}

export interface Cell {
  cell: string;
  /** The same when a call is repeated after a restart. */
  key: string;
}

type OnRequest = (request: SubRequest, signal: AbortSignal) => Promise<Settled>;

/**
 * A REPL whose variables outlast its thread. After a runaway cell or a restart, the earlier cells are run again on a
 * new one, which costs no money: their sub-calls are in the cache.
 */
export class Session {
  readonly #options: SessionOptions;
  readonly #cells: Cell[];
  #thread: ReplThread | undefined;
  #restored = 0;
  #busyMs = 0;

  constructor(options: SessionOptions) {
    this.#options = options;
    this.#cells = [...new Map(options.earlier.map((cell) => [cell.key, cell])).values()];
  }

  async open(): Promise<Opened> {
    const { pool, setup, signal, limits } = this.#options;
    this.#thread = await pool.take();
    this.#restored = 0;
    const opened = await this.#thread.do("open", setup, { signal });
    this.#busyMs = (limits.cell_seconds + Math.floor(sizeOf(opened.spans) / BYTES_PER_EXTRA_SECOND)) * 1000;
    return opened;
  }

  async run(cell: Cell, onRequest: OnRequest): Promise<CellResult> {
    // It ran before the restart, but its result was not saved. It must not take effect twice.
    if (this.#cells.at(-1)?.key === cell.key) this.#cells.pop();
    const restored = await this.#restore(onRequest);
    const result = await this.#attempt(cell.cell, onRequest);
    if (!result.broken) this.#restored = this.#cells.push(cell);
    return restored ? result : { ...result, output: `[The variables of earlier cells were lost.]\n${result.output}` };
  }

  /** Lets the thread go. A later cell takes another. */
  release(): void {
    if (this.#thread) this.#options.pool.giveBack(this.#thread);
    this.#thread = undefined;
  }

  async #restore(onRequest: OnRequest): Promise<boolean> {
    if (!this.#thread) await this.open();
    for (const { cell } of this.#cells.slice(this.#restored)) {
      if (!(await this.#attempt(cell, onRequest)).broken) continue;
      this.#cells.length = 0;
      await this.open();
      return false;
    }
    this.#restored = this.#cells.length;
    return true;
  }

  async #attempt(code: string, onRequest: OnRequest): Promise<CellResult> {
    const thread = this.#thread as ReplThread;
    const result = await following([this.#options.signal], (cell) => {
      const { signal } = cell;
      return (
        thread
          .do("cell", code, { signal, busyMs: this.#busyMs, onRequest: (request) => onRequest(request, signal) })
          // Ends the sub-calls of a cell that is stopped.
          .finally(() => cell.abort())
      );
    }).catch((error: unknown): CellResult => {
      if (!(error instanceof Overrun)) throw error;
      return { output: "", failed: true, broken: error.of, read: [] };
    });
    if (!result.broken) return result;
    thread.end();
    this.#thread = undefined;
    const advice = this.#adviceOn(result.broken);
    const output = `${result.output}\nError: ${advice} Nothing of this cell was kept; the variables of earlier cells are still there.`;
    return { ...result, output: output.trim() };
  }

  #adviceOn(overrun: CellResult["broken"]): string {
    if (overrun === "stack") return "The interpreter had to be restarted. Look for runaway recursion or nesting.";
    return overrun === "time"
      ? `The cell was stopped after computing for ${this.#busyMs / 1000} s. Look for an endless loop, or a regex with nested repeats such as (a+)+. count, tally and grep are far quicker than a loop of your own.`
      : `The cell ran out of memory (the limit is ${this.#options.limits.memory_mb} MB). Keep totals, not lines: count, tally and matches stream the input.`;
  }
}

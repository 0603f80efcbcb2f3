import { setTimeout as sleep } from "node:timers/promises";
import { messageOf } from "../base/errors.ts";
import type { Log } from "../base/log.ts";
import { backoffMs } from "../base/retry.ts";
import type { Presence } from "./presence.ts";
import { type Batch, BatchWriter, type TaskChange } from "./write-batch.ts";

/** A task with events that are not on disk yet. */
export interface ChangeSource {
  /** Everything that it has not yet been told is committed. Undefined once it has been refused. */
  change(): TaskChange | undefined;
  committed(change: TaskChange): void;
  /** It will never be written: its row is another's, or it was new and the disk failed with `error`. */
  refused(error?: unknown): void;
}

/** How long a failed commit counts against the worker. One that is sent no work must become ready again. */
const FAILURE_LASTS_MS = 5000;

interface JournalWrite {
  writer: string;
  rows: Batch["journalRows"];
  resolve(): void;
  reject(error: unknown): void;
}

/** Writes what arrives in one turn of the event loop in one transaction, so that it shares one sync to disk. */
export class GroupCommit {
  readonly #presence: Presence;
  readonly #batches: BatchWriter;
  readonly #log: Log;
  #sources = new Set<ChangeSource>();
  #journalWrites: JournalWrite[] = [];
  #writing: Promise<void> | undefined;
  #closing = false;
  #failure: { cause: string; at: number } | undefined;

  constructor(presence: Presence, log: Log, shard: number) {
    this.#presence = presence;
    this.#batches = new BatchWriter(shard);
    this.#log = log;
  }

  /** Why the last commit failed, if that was just now. */
  get failure(): string | undefined {
    return this.#failure && Date.now() - this.#failure.at < FAILURE_LASTS_MS ? this.#failure.cause : undefined;
  }

  add(source: ChangeSource): void {
    this.#sources.add(source);
    this.#writing ??= this.#writeAll();
  }

  addJournalRows(rows: Batch["journalRows"]): Promise<void> {
    return new Promise((resolve, reject) => {
      this.#journalWrites.push({ writer: this.#presence.self, rows, resolve, reject });
      this.#writing ??= this.#writeAll();
    });
  }

  /** Writes what is left, giving up if the disk still fails. */
  async close(): Promise<void> {
    this.#closing = true;
    await this.#writing;
  }

  async #writeAll(): Promise<void> {
    let failures = 0;
    do {
      await (failures > 0 ? sleep(backoffMs(failures, { firstMs: 20, maxMs: 1000 })) : new Promise(setImmediate));
      failures = (await this.#commit()) ? 0 : failures + 1;
    } while (this.#sources.size + this.#journalWrites.length > 0);
    this.#writing = undefined;
  }

  async #commit(): Promise<boolean> {
    const { self } = this.#presence;
    const changes = new Map<ChangeSource, TaskChange>();
    for (const source of this.#sources) {
      const change = source.change();
      if (change?.writer === self) changes.set(source, change);
      else source.refused();
    }
    const journalWrites = this.#journalWrites.filter(({ writer }) => writer === self);
    for (const { writer, reject } of this.#journalWrites)
      if (writer !== self) reject(new Error("Another replica has the task now."));
    this.#sources = new Set();
    this.#journalWrites = [];

    if (changes.size + journalWrites.length === 0) return true;

    let written: Set<string>;
    try {
      const batch = { changes: [...changes.values()], journalRows: journalWrites.flatMap(({ rows }) => rows) };
      written = await this.#presence.transaction((db) => this.#batches.write(db, self, batch));
    } catch (error) {
      if (!this.failure)
        this.#log.error(`The database can't be written: ${messageOf(error)}. Accepted tasks wait for it.`);
      this.#failure = { cause: messageOf(error), at: Date.now() };
      for (const [source, change] of changes) {
        if (change.storedState === undefined || this.#closing) source.refused(error);
        else this.#sources.add(source);
      }
      if (this.#closing) for (const { reject } of journalWrites) reject(error);
      else this.#journalWrites.unshift(...journalWrites);
      return false;
    }

    this.#failure = undefined;
    for (const [source, change] of changes) {
      if (written.has(change.row.id)) source.committed(change);
      else source.refused();
    }
    for (const { resolve } of journalWrites) resolve();
    return true;
  }
}

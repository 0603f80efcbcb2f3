import { setTimeout as sleep } from "node:timers/promises";
import { messageOf } from "../base/errors.ts";
import type { Log } from "../base/log.ts";
import { backoffMs } from "../base/retry.ts";
import type { Database } from "./tables.ts";
import { type Batch, type TaskChange, writeBatch } from "./write-batch.ts";

/** A task with events that are not on disk yet. */
export interface ChangeSource {
  /** Everything that it has not yet been told is committed. */
  change(): TaskChange;
  committed(change: TaskChange): void;
  /** It will never be written: its row is another's, or it was new and the disk failed with `error`. */
  refused(error?: unknown): void;
}

interface JournalWrite {
  rows: Batch["journalRows"];
  resolve(): void;
  reject(error: unknown): void;
}

/** Writes what arrives in one turn of the event loop in one transaction, so that it shares one sync to disk. */
export class GroupCommit {
  readonly #db: Database;
  readonly #owner: string;
  readonly #log: Log;
  #sources = new Set<ChangeSource>();
  #journalWrites: JournalWrite[] = [];
  #writing: Promise<void> | undefined;
  #closing = false;
  /** Why the last commit failed, until one succeeds. */
  failure: string | undefined;

  constructor(db: Database, owner: string, log: Log) {
    this.#db = db;
    this.#owner = owner;
    this.#log = log;
  }

  add(source: ChangeSource): void {
    this.#sources.add(source);
    this.#writing ??= this.#writeAll();
  }

  addJournalRows(rows: Batch["journalRows"]): Promise<void> {
    return new Promise((resolve, reject) => {
      this.#journalWrites.push({ rows, resolve, reject });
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
    const changes = new Map([...this.#sources].map((source) => [source, source.change()]));
    const journalWrites = this.#journalWrites;
    this.#sources = new Set();
    this.#journalWrites = [];

    let written: Set<string>;
    try {
      const batch = { changes: [...changes.values()], journalRows: journalWrites.flatMap(({ rows }) => rows) };
      written = await writeBatch(this.#db, this.#owner, batch);
    } catch (error) {
      if (!this.failure)
        this.#log.error(`The database can't be written: ${messageOf(error)}. Accepted tasks wait for it.`);
      this.failure = messageOf(error);
      for (const [source, change] of changes) {
        if (change.storedState === undefined || this.#closing) source.refused(error);
        else this.#sources.add(source);
      }
      if (this.#closing) for (const { reject } of journalWrites) reject(error);
      else this.#journalWrites.unshift(...journalWrites);
      return false;
    }

    this.failure = undefined;
    for (const [source, change] of changes) {
      if (written.has(change.row.id)) source.committed(change);
      else source.refused();
    }
    for (const { resolve } of journalWrites) resolve();
    return true;
  }
}

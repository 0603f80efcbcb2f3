import { existsSync, mkdirSync, readdirSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync, type DatabaseSyncInstance } from "@photostructure/sqlite";
import { timeOrderedId } from "../base/ids.ts";
import type { Presence } from "./presence.ts";
import { isBusy } from "./sqlite.ts";
import type { Database } from "./tables.ts";

const TIME_TO_LOCK_MS = 60_000;

/**
 * Tells which of the processes that share a data folder are alive. Each holds a file lock, which the system releases
 * when it dies. Unlike a pid or a heartbeat, that is never wrong about a reused number or a frozen process.
 */
export class FilePresence implements Presence {
  readonly self = timeOrderedId();
  readonly #db: Database;
  readonly #folder: string;
  readonly #lock: DatabaseSyncInstance | undefined;

  constructor(db: Database, folder: string) {
    mkdirSync(folder, { recursive: true });
    this.#db = db;
    this.#folder = folder;
    this.#tidy(Date.now());
    this.#lock = tryLock(join(folder, this.self));
  }

  async isAlive(name: string): Promise<boolean> {
    return name === this.self || isHeld(join(this.#folder, name));
  }

  transaction<Result>(work: (db: Database) => Promise<Result>): Promise<Result> {
    return this.#db.transaction().execute(work);
  }

  /** Clears away the files of processes that were killed. */
  #tidy(now: number): void {
    for (const name of readdirSync(this.#folder)) {
      const made = statSync(join(this.#folder, name), { throwIfNoEntry: false })?.mtimeMs ?? now;
      if (now - made > TIME_TO_LOCK_MS) isHeld(join(this.#folder, name));
    }
  }

  async leave(): Promise<void> {
    this.#lock?.close();
    rmSync(join(this.#folder, this.self), { force: true });
  }
}

/** Removes a file that nobody holds. */
function isHeld(file: string): boolean {
  if (!existsSync(file)) return false;
  const lock = tryLock(file);
  if (!lock) return true;
  lock.close();
  rmSync(file, { force: true });
  return false;
}

// Node has no flock, and SQLite's locks are the system's own.
function tryLock(file: string): DatabaseSyncInstance | undefined {
  const database = new DatabaseSync(file);
  try {
    database.exec("pragma journal_mode = memory; begin exclusive");
    return database;
  } catch (error) {
    database.close();
    if (isBusy(error)) return undefined;
    throw error;
  }
}

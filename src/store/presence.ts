import { existsSync, mkdirSync, readdirSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync, type DatabaseSyncInstance } from "@photostructure/sqlite";
import { isBusy } from "./sqlite.ts";

const TIME_TO_LOCK_MS = 60_000;

/**
 * Tells which of the processes that share a data folder are alive. Each holds a file lock, which the system releases
 * when it dies. Unlike a pid or a heartbeat, that is never wrong about a reused number or a frozen process.
 */
export class Presence {
  readonly self: string;
  readonly #folder: string;
  readonly #lock: DatabaseSyncInstance | undefined;

  constructor(folder: string, self: string) {
    mkdirSync(folder, { recursive: true });
    this.self = self;
    this.#folder = folder;
    this.#lock = tryLock(join(folder, self));
  }

  isAlive(name: string): boolean {
    if (name === this.self) return true;
    const file = join(this.#folder, name);
    if (!existsSync(file)) return false;
    const lock = tryLock(file);
    if (!lock) return true;
    lock.close();
    rmSync(file, { force: true });
    return false;
  }

  /** Clears away the files of processes that were killed. */
  tidy(now: number): void {
    for (const name of readdirSync(this.#folder)) {
      const made = statSync(join(this.#folder, name), { throwIfNoEntry: false })?.mtimeMs ?? now;
      if (now - made > TIME_TO_LOCK_MS) this.isAlive(name);
    }
  }

  leave(): void {
    this.#lock?.close();
    rmSync(join(this.#folder, this.self), { force: true });
  }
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

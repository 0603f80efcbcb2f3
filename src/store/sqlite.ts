import { closeSync, openSync, statSync } from "node:fs";
import { DatabaseSync, type DatabaseSyncInstance } from "@photostructure/sqlite";
import { Kysely, type SqliteDatabase, SqliteDialect, type SqliteStatement } from "kysely";
import { InputError, messageOf } from "../base/errors.ts";
import { retry } from "../base/retry.ts";
import { migrate } from "./migrations.ts";
import type { Database } from "./tables.ts";

const BUSY_TIMEOUT_MS = 10_000;
const MOST_CACHED_STATEMENTS = 500;

export function isBusy(error: unknown): boolean {
  return messageOf(error).includes("database is locked");
}

/** Opens the database, with every commit synced to disk, and brings it to the current format. */
export async function openSqlite(file: string): Promise<Database> {
  let opened: DatabaseSyncInstance | undefined;
  try {
    // SQLite gives its side files this file's mode.
    if (!statSync(file, { throwIfNoEntry: false })) closeSync(openSync(file, "a", 0o600));
    const sqlite = new DatabaseSync(file, { timeout: BUSY_TIMEOUT_MS });
    opened = sqlite;
    // The first switch to WAL does not wait for another process that is making it too.
    await retry(
      async () =>
        sqlite.exec(
          "pragma journal_mode = wal; pragma foreign_keys = on; pragma synchronous = full; pragma wal_autocheckpoint = 4000; pragma journal_size_limit = 67108864",
        ),
      (error, failures) => (isBusy(error) && failures < 100 ? 20 : undefined),
    );
    const db: Database = new Kysely({ dialect: new SqliteDialect({ database: adapt(sqlite) }) });
    await migrate(db, "sqlite");
    return db;
  } catch (error) {
    opened?.close();
    throw new InputError(`Can't open ${file}: ${messageOf(error)}`);
  }
}

function adapt(sqlite: DatabaseSyncInstance): SqliteDatabase {
  const cache = new Map<string, SqliteStatement>();
  const prepare = (text: string): SqliteStatement => {
    // A deferred transaction that reads first fails, without waiting, if another process writes meanwhile.
    const statement = sqlite.prepare(text === "begin" ? "begin immediate" : text);
    return {
      reader: statement.columns().length > 0,
      all: (parameters) => statement.all(...parameters),
      iterate: (parameters) => statement.iterate(...parameters),
      // A full disk ends the transaction itself, and a failing rollback would hide that cause.
      run: (parameters) =>
        text === "rollback" && !sqlite.isTransaction
          ? { changes: 0, lastInsertRowid: 0 }
          : statement.run(...parameters),
    };
  };
  return {
    close(): void {
      // Cached statements put off the checkpoint that closing makes, and someone may copy the main file alone.
      try {
        sqlite.exec("pragma wal_checkpoint(passive)");
      } catch {
        // On a full disk the write-ahead log still has it all.
      }
      sqlite.close();
    },
    prepare(text): SqliteStatement {
      if (cache.size >= MOST_CACHED_STATEMENTS) cache.clear();
      const statement = cache.get(text) ?? prepare(text);
      cache.set(text, statement);
      return statement;
    },
  };
}

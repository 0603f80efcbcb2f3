import { resolve } from "node:path";
import { InputError } from "../base/errors.ts";
import { loadSettings } from "../config/load-settings.ts";
import { backUp } from "../store/backup.ts";
import { sourcesOf } from "./connect.ts";
import type { CommonOptions } from "./options.ts";
import { note, print, printJson } from "./terminal.ts";

export async function backUpStore(given: string, options: CommonOptions): Promise<void> {
  const { data_dir, database } = loadSettings(sourcesOf(options));
  if (database.url)
    throw new InputError("This worker's store is PostgreSQL. Back it up with pg_dump (docs/operations.md).");
  const file = resolve(given);
  await backUp(data_dir, file);
  if (options.json) printJson({ file });
  else print(`Wrote ${file}. To restore it, copy it into an empty data folder as codetether.db.`);
}

export async function copyStore(options: CommonOptions): Promise<void> {
  const { data_dir, database } = loadSettings(sourcesOf(options));
  if (!database.url)
    throw new InputError("Set database.url, or CODETETHER_DATABASE_URL, to the database to copy into.");
  const { copyToPostgres } = await import("../store/copy-store.ts");
  const rows = await copyToPostgres(data_dir, database.url, (table) => note(`Copying ${table} ...`));
  if (options.json) printJson({ rows });
  else print(`Copied ${rows.tasks} tasks. The SQLite store is unchanged; don't run a worker on it again.`);
}

import { closeSync, existsSync, openSync, renameSync, rmSync } from "node:fs";
import { sql } from "kysely";
import { InputError, messageOf } from "../base/errors.ts";
import { openSqlite } from "./sqlite.ts";
import { sqliteFileIn } from "./store.ts";

/** Writes the SQLite store, as it is at one instant, to a new file. A worker may be using the store meanwhile. */
export async function backUp(dataDir: string, file: string): Promise<void> {
  const source = sqliteFileIn(dataDir);
  if (!existsSync(source)) throw new InputError(`There is no store at ${source}. Name its folder with --data-dir.`);
  if (existsSync(file)) throw new InputError(`${file} exists already. Name a new file.`);
  const db = await openSqlite(source);
  const draft = `${file}.part`;
  try {
    closeSync(openSync(draft, "w", 0o600));
    await sql`vacuum into ${draft}`.execute(db);
    renameSync(draft, file);
  } catch (error) {
    rmSync(draft, { force: true });
    throw new InputError(`Can't write ${file}: ${messageOf(error)}`);
  } finally {
    await db.destroy();
  }
}

import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { type Kysely, sql } from "kysely";
import { InputError } from "../base/errors.ts";
import { FilePresence } from "./file-presence.ts";
import { openPostgres } from "./postgres.ts";
import { openSqlite } from "./sqlite.ts";
import { sqliteFileIn } from "./store.ts";

type Row = Record<string, unknown>;
type AnyTables = Kysely<Record<string, Row>>;

const ROWS_PER_STATEMENT = 500;
const MOST_STATEMENT_CHARACTERS = 16 * 2 ** 20;
const NOT_COPIED = ["format", "replicas"];

/** Copies everything in a data folder's SQLite store into an empty PostgreSQL one, or nothing. Gives the rows by table. */
export async function copyToPostgres(
  dataDir: string,
  url: string,
  onTable: (name: string) => void,
): Promise<Record<string, number>> {
  const file = sqliteFileIn(dataDir);
  if (!existsSync(file)) throw new InputError(`There is no store to copy at ${file}. Name its folder with --data-dir.`);
  const source = await openSqlite(file);
  const processes = join(dataDir, "processes");
  const presence = new FilePresence(source, processes);
  try {
    for (const name of readdirSync(processes)) {
      if (name !== presence.self && (await presence.isAlive(name)))
        throw new InputError(`A worker is using ${dataDir}. Stop it first.`);
    }
    const target = await openPostgres(url);
    return await target
      .transaction()
      .execute(async (transaction) => {
        await sql`set local idle_in_transaction_session_timeout = 0`.execute(transaction);
        if (await transaction.selectFrom("tasks").select("id").limit(1).executeTakeFirst()) {
          throw new InputError("The PostgreSQL database already has tasks. Copy into an empty one.");
        }
        return copyTables(source as unknown as AnyTables, transaction as unknown as AnyTables, onTable);
      })
      .finally(() => target.destroy());
  } finally {
    await presence.leave();
    await source.destroy();
  }
}

async function copyTables(
  source: AnyTables,
  target: AnyTables,
  onTable: (name: string) => void,
): Promise<Record<string, number>> {
  const serial = (await target.introspection.getTables()).filter(({ columns }) =>
    columns.some(({ name, isAutoIncrementing }) => name === "id" && isAutoIncrementing),
  );
  // In the order that they were made, which is one that satisfies the foreign keys.
  const tables = await source
    .selectFrom("sqlite_master")
    .select("name")
    .where("type", "=", "table")
    .where("name", "not like", "sqlite_%")
    .orderBy("rowid")
    .execute();
  const copied: Record<string, number> = {};
  for (const table of tables.map(({ name }) => String(name)).filter((name) => !NOT_COPIED.includes(name))) {
    onTable(table);
    copied[table] = await copyRows(source, target, table);
    if (!serial.some(({ name }) => name === table)) continue;
    await sql`select setval(pg_get_serial_sequence(${table}, 'id'), max(id)) from ${sql.table(table)}`.execute(target);
  }
  return copied;
}

async function copyRows(source: AnyTables, target: AnyTables, table: string): Promise<number> {
  const rows: Row[] = [];
  let [count, characters] = [0, 0];
  const flush = async (): Promise<void> => {
    if (rows.length > 0) await target.insertInto(table).values(rows.splice(0)).execute();
    characters = 0;
  };
  for await (const row of source.selectFrom(table).selectAll().stream()) {
    rows.push({ ...row });
    count++;
    characters += typeof row.body === "string" ? row.body.length : 0;
    if (rows.length >= ROWS_PER_STATEMENT || characters >= MOST_STATEMENT_CHARACTERS) await flush();
  }
  await flush();
  return count;
}

import { type CreateTableBuilder, sql } from "kysely";
import { InputError } from "../base/errors.ts";
import type { Database } from "./tables.ts";

type Columns = Record<string, "text" | "integer" | "bigint">;

function table(db: Database, name: string, columns: Columns): CreateTableBuilder<string, string> {
  return Object.entries(columns).reduce<CreateTableBuilder<string, string>>(
    (builder, [column, type]) => builder.addColumn(column, type, (definition) => definition.notNull()),
    db.schema.createTable(name),
  );
}

/** Format version N is what the first N of these make. Add to the end; never change a released one. */
const MIGRATIONS: ((db: Database) => { execute(): Promise<unknown> }[])[] = [
  (db) => [
    table(db, "tasks", {
      id: "text",
      caller: "text",
      message_id: "text",
      context_id: "text",
      state: "text",
      updated_at: "bigint",
      seq: "integer",
    })
      .addColumn("owner", "text")
      .addPrimaryKeyConstraint("tasks_key", ["id"]),
    db.schema.createIndex("tasks_by_message").on("tasks").columns(["caller", "message_id"]).unique(),
    db.schema.createIndex("tasks_by_state").on("tasks").columns(["caller", "state", "updated_at", "id"]),
    db.schema.createIndex("tasks_by_context").on("tasks").columns(["context_id", "caller"]),
    db.schema.createIndex("tasks_by_owner").on("tasks").column("owner").where("owner", "is not", null),
    table(db, "events", { task_id: "text", seq: "integer", kind: "text", body: "text" }).addPrimaryKeyConstraint(
      "events_key",
      ["task_id", "seq"],
    ),
    table(db, "checkpoints", { task_id: "text", body: "text" }).addPrimaryKeyConstraint("checkpoints_key", ["task_id"]),
    table(db, "task_counts", { caller: "text", state: "text", total: "bigint" }).addPrimaryKeyConstraint(
      "task_counts_key",
      ["caller", "state"],
    ),
    table(db, "task_requests", { task_id: "text", body: "text" }).addColumn("id", "integer", (id) =>
      id.primaryKey().autoIncrement(),
    ),
    table(db, "journal_entries", {
      caller: "text",
      name: "text",
      owner: "text",
      task_id: "text",
      written_at: "bigint",
      body: "text",
    }).addColumn("id", "integer", (id) => id.primaryKey()),
    db.schema.createIndex("journal_entries_by_key").on("journal_entries").columns(["caller", "name", "owner", "id"]),
    db.schema.createIndex("journal_entries_by_task").on("journal_entries").column("task_id"),
    table(db, "webhooks", { task_id: "text", id: "text", body: "text", delivered_seq: "integer", failures: "integer" })
      .addColumn("next_attempt_at", "bigint")
      .addPrimaryKeyConstraint("webhooks_key", ["task_id", "id"]),
    db.schema
      .createIndex("webhooks_due")
      .on("webhooks")
      .column("next_attempt_at")
      .where("next_attempt_at", "is not", null),
  ],
];

async function versionOf(db: Database): Promise<number> {
  const { version = 0 } = (await db.selectFrom("format").select("version").executeTakeFirst()) ?? {};
  if (version <= MIGRATIONS.length) return version;
  throw new InputError(
    `The database has format version ${version}, and this codetether reads up to ${MIGRATIONS.length}. Upgrade codetether.`,
  );
}

export async function migrate(db: Database): Promise<void> {
  await sql`create table if not exists format (version integer not null)`.execute(db);
  if ((await versionOf(db)) === MIGRATIONS.length) return;
  await db.transaction().execute(async (transaction) => {
    // Read again under the write lock: another process may be starting too.
    for (const migration of MIGRATIONS.slice(await versionOf(transaction))) {
      for (const statement of migration(transaction)) await statement.execute();
    }
    await transaction.deleteFrom("format").execute();
    await transaction.insertInto("format").values({ version: MIGRATIONS.length }).execute();
  });
}

import { sql } from "kysely";
import { InputError } from "../base/errors.ts";
import { knowledgeTables } from "./knowledge-tables.ts";
import { type Dialect, Schema, type Statement } from "./schema.ts";
import type { Database } from "./tables.ts";

/** Any number that other programs on the database are unlikely to lock. */
const MIGRATION_LOCK = 41_241_000;

/** Format version N is what the first N of these make. Add to the end; never change a released one. */
const MIGRATIONS: ((schema: Schema) => Statement[])[] = [
  (schema) => [
    schema.table(
      "tasks",
      {
        id: "text",
        caller: "text",
        message_id: "text",
        context_id: "text",
        state: "text",
        updated_at: "bigint",
        seq: "integer",
        owner: "text?",
      },
      ["id"],
    ),
    schema.index("tasks", "message", ["caller", "message_id"]).unique(),
    schema.index("tasks", "state", ["caller", "state", "updated_at", "id"]),
    schema.index("tasks", "context", ["context_id", "caller"]),
    schema.index("tasks", "owner", ["owner"]).where(sql.ref("owner"), "is not", null),
    schema.table("events", { task_id: "text", seq: "integer", kind: "text", body: "text" }, ["task_id", "seq"]),
    schema.table("checkpoints", { task_id: "text", body: "text" }, ["task_id"]),
    schema.table("task_counts", { caller: "text", state: "text", shard: "integer", total: "bigint" }, [
      "caller",
      "state",
      "shard",
    ]),
    schema.table("task_requests", { id: "serial", task_id: "text", body: "text" }),
    schema.table("task_parts", { task_id: "text", file: "text", start: "integer", bytes: "bytea" }, [
      "task_id",
      "file",
      "start",
    ]),
    schema.table("journal_entries", {
      id: "serial",
      caller: "text",
      name: "text",
      owner: "text",
      task_id: "text",
      written_at: "bigint",
      body: "text",
    }),
    schema.index("journal_entries", "key", ["caller", "name", "owner", "id"]),
    schema.index("journal_entries", "task", ["task_id"]),
    schema.table(
      "webhooks",
      {
        task_id: "text",
        id: "text",
        body: "text",
        delivered_seq: "integer",
        failures: "integer",
        next_attempt_at: "bigint?",
      },
      ["task_id", "id"],
    ),
    schema.index("webhooks", "next_attempt", ["next_attempt_at"]).where(sql.ref("next_attempt_at"), "is not", null),
    schema.table("holds", { name: "text", task_id: "text", process: "text?" }, ["name"]),
    schema.table(
      "claims",
      { message_id: "text", orchestrator: "text", remote_id: "text", machine: "text", is_won: "integer", body: "text" },
      ["orchestrator", "remote_id"],
    ),
    schema.table("replicas", { id: "text", beats: "bigint", commits: "bigint", profile: "text" }, ["id"]),
  ],
  knowledgeTables,
  (schema) => [
    schema.table(
      "handoffs",
      { message_id: "text", task_id: "text", peer: "text", context_id: "text", remote_id: "text?" },
      ["message_id"],
    ),
  ],
];

async function versionOf(db: Database): Promise<number> {
  const { version = 0 } = (await db.selectFrom("format").select("version").executeTakeFirst()) ?? {};
  if (version <= MIGRATIONS.length) return version;
  throw new InputError(
    `The database has format version ${version}, and this codetether reads up to ${MIGRATIONS.length}. Upgrade codetether.`,
  );
}

export async function migrate(db: Database, dialect: Dialect): Promise<void> {
  // A database with no format table is a new one.
  if ((await versionOf(db).catch(() => 0)) === MIGRATIONS.length) return;
  await db.transaction().execute(async (transaction) => {
    // Another process may be starting too. SQLite's transaction is itself the lock.
    if (dialect === "postgres") await sql`select pg_advisory_xact_lock(${MIGRATION_LOCK})`.execute(transaction);
    await sql`create table if not exists format (version integer not null)`.execute(transaction);
    for (const migration of MIGRATIONS.slice(await versionOf(transaction))) {
      for (const statement of migration(new Schema(transaction, dialect))) await statement.execute();
    }
    await transaction.deleteFrom("format").execute();
    await transaction.insertInto("format").values({ version: MIGRATIONS.length }).execute();
  });
}

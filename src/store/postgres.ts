import { Kysely, PostgresDialect, type PostgresPool, type PostgresPoolClient } from "kysely";
import pg from "pg";
import { codeOf, InputError, messageOf, Unavailable } from "../base/errors.ts";
import { migrate } from "./migrations.ts";
import type { Database } from "./tables.ts";

/** SQLSTATE's classes for a broken connection, a server that is full or stopping, and a session that it ended. */
const OUTAGE = /^(08|53|57|25P03|25006)/;

export function connectionTo(url: string): pg.PoolConfig {
  return {
    connectionString: url,
    application_name: "codetether",
    keepAlive: true,
    connectionTimeoutMillis: 5000,
    // Frees the locks of a replica that froze inside a transaction, before the others take its tasks.
    idle_in_transaction_session_timeout: 3000,
  };
}

/** Connects, and brings the database to the current format. */
export async function openPostgres(url: string): Promise<Database> {
  const { INT8, NUMERIC } = pg.types.builtins;
  const types = {
    getTypeParser: (id: number) => (id === INT8 || id === NUMERIC ? Number : pg.types.getTypeParser(id)),
  };
  // The timeout is for a network that drops packets, where nothing else would end the wait.
  const pool = new pg.Pool({ ...connectionTo(url), types, query_timeout: 60_000 });
  // The next query on a broken connection reports it.
  pool.on("error", () => undefined).on("connect", (client) => client.on("error", () => undefined));
  const db: Database = new Kysely({ dialect: new PostgresDialect({ pool: namingOutages(pool) }) });
  try {
    await migrate(db, "postgres");
    return db;
  } catch (error) {
    await db.destroy();
    const { host, pathname } = new URL(url);
    throw new InputError(`Can't open the database at ${host}${pathname} (database.url). ${messageOf(error)}`);
  }
}

/** Makes every failure to reach the server an `Unavailable`, which callers wait out and clients may retry. */
function namingOutages(pool: pg.Pool): PostgresPool {
  const named = (error: unknown): unknown =>
    error instanceof pg.DatabaseError && !OUTAGE.test(error.code ?? "")
      ? error
      : new Unavailable("STORE_UNAVAILABLE", `The database can't be reached (${messageOf(error) || codeOf(error)}).`);
  return {
    end: () => pool.end(),
    async connect(): Promise<PostgresPoolClient> {
      const client = await pool.connect().catch((error: unknown) => Promise.reject(named(error)));
      let isBroken = false;
      const query = (text: string, values: unknown[]): Promise<unknown> =>
        client.query(text, values).catch((cause: unknown) => {
          const error = named(cause);
          isBroken ||= error !== cause;
          throw error;
        });
      return { query, release: () => client.release(isBroken) } as PostgresPoolClient;
    },
  };
}

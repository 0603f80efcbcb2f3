import type { Database } from "./tables.ts";

/** One transaction, which holds the bank's row. A bank's writers take turns, so its counters follow their commits. */
export function inBank<Result>(db: Database, id: string, write: (db: Database) => Promise<Result>): Promise<Result> {
  return db.transaction().execute(async (transaction) => {
    await transaction
      .insertInto("banks")
      .values({ id, index_version: 0, memory_seq: 0 })
      .onConflict((conflict) => conflict.column("id").doUpdateSet({ memory_seq: ({ ref }) => ref("banks.memory_seq") }))
      .execute();
    return write(transaction);
  });
}

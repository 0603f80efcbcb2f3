import type { Database } from "./tables.ts";

const ROWS_PER_STATEMENT = 500;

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

/** Runs a statement for each part of a list that may be too long for one, and joins their rows. */
export async function inParts<Item, Row>(
  items: readonly Item[],
  run: (part: Item[]) => Promise<Row[]>,
): Promise<Row[]> {
  const rows: Row[][] = [];
  for (let start = 0; start < items.length; start += ROWS_PER_STATEMENT)
    rows.push(await run(items.slice(start, start + ROWS_PER_STATEMENT)));
  return rows.flat();
}

import type { Database, EventRow, JournalRow, Tables, TaskRow } from "./tables.ts";

export interface TaskChange {
  row: TaskRow;
  /** The state that is on disk; undefined for a new task. */
  storedState: string | undefined;
  events: EventRow[];
  /** A new checkpoint, or null to remove the last. */
  checkpoint?: string | null | undefined;
}

export interface Batch {
  changes: TaskChange[];
  journalRows: JournalRow[];
}

const ROWS_PER_STATEMENT = 200;

function* slices<Row>(rows: readonly Row[]): Generator<Row[]> {
  for (let start = 0; start < rows.length; start += ROWS_PER_STATEMENT)
    yield rows.slice(start, start + ROWS_PER_STATEMENT);
}

/**
 * Commits the batch, and gives the ids of the tasks that it wrote. It leaves out a new task whose message id is taken,
 * and a task that `owner` no longer owns.
 */
export function writeBatch(db: Database, owner: string, { changes, journalRows }: Batch): Promise<Set<string>> {
  return db.transaction().execute(async (transaction) => {
    const ids = await writeRows(transaction, owner, changes);
    const written = changes.filter(({ row }) => ids.has(row.id));
    for (const rows of slices(written.flatMap(({ events }) => events))) {
      await transaction.insertInto("events").values(rows).execute();
    }
    for (const { row, checkpoint } of written) {
      if (checkpoint !== undefined) await writeCheckpoint(transaction, row.id, checkpoint);
    }
    const moves = written.filter(({ row, storedState }) => row.state !== storedState);
    await addToCounts(
      transaction,
      moves.flatMap(({ row: { caller, state }, storedState }) => [
        { caller, state, total: 1 },
        ...(storedState ? [{ caller, state: storedState, total: -1 }] : []),
      ]),
    );
    for (const rows of slices(journalRows)) await transaction.insertInto("journal_entries").values(rows).execute();
    return ids;
  });
}

async function writeRows(db: Database, owner: string, changes: TaskChange[]): Promise<Set<string>> {
  const ids = new Set<string>();
  for (const isNew of [true, false]) {
    const rows = changes.filter(({ storedState }) => (storedState === undefined) === isNew).map(({ row }) => row);
    for (const slice of slices(rows)) {
      // An upsert is the one way to update many rows with their own values that both dialects share.
      const written = await db
        .insertInto("tasks")
        .values(slice)
        .onConflict((conflict) =>
          isNew
            ? conflict.doNothing()
            : conflict
                .column("id")
                .doUpdateSet(({ ref }) => ({
                  state: ref("excluded.state"),
                  updated_at: ref("excluded.updated_at"),
                  seq: ref("excluded.seq"),
                  owner: ref("excluded.owner"),
                }))
                .where("tasks.owner", "=", owner),
        )
        .returning("id")
        .execute();
      for (const { id } of written) ids.add(id);
    }
  }
  return ids;
}

async function writeCheckpoint(db: Database, task_id: string, body: string | null): Promise<void> {
  await db.deleteFrom("checkpoints").where("task_id", "=", task_id).execute();
  if (body !== null) await db.insertInto("checkpoints").values({ task_id, body }).execute();
}

export async function addToCounts(db: Database, steps: Tables["task_counts"][]): Promise<void> {
  const sums = new Map<string, Tables["task_counts"]>();
  for (const step of steps) {
    const key = `${step.state} ${step.caller}`;
    sums.set(key, { ...step, total: step.total + (sums.get(key)?.total ?? 0) });
  }
  for (const rows of slices([...sums.values()])) {
    await db
      .insertInto("task_counts")
      .values(rows)
      .onConflict((conflict) =>
        conflict
          .columns(["caller", "state"])
          .doUpdateSet((eb) => ({ total: eb("task_counts.total", "+", eb.ref("excluded.total")) })),
      )
      .execute();
  }
}

import type { Compilable, CompiledQuery } from "kysely";
import type { Database, EventRow, JournalRow, Tables, TaskRow } from "./tables.ts";

export interface TaskChange {
  /** The name that the task was taken under. */
  writer: string;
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

const ROWS_PER_STATEMENT = 64;

/** Writes many tasks' changes with a few statements, each compiled once for each number of rows. */
export class BatchWriter {
  readonly #shard: number;
  readonly #compiled = new Map<string, CompiledQuery>();

  constructor(shard: number) {
    this.#shard = shard;
  }

  /**
   * Gives the ids of the tasks that it wrote. It leaves out a new task whose message id is taken, and a task that
   * `owner` no longer owns.
   */
  async write(db: Database, owner: string, { changes, journalRows }: Batch): Promise<Set<string>> {
    const rowsWhere = (isNew: boolean): TaskRow[] =>
      changes.filter(({ storedState }) => (storedState === undefined) === isNew).map(({ row }) => row);
    const added = await this.#insert(db, "new", rowsWhere(true), (rows) =>
      db
        .insertInto("tasks")
        .values(rows)
        .onConflict((conflict) => conflict.doNothing())
        .returning("id"),
    );
    const updated = await this.#insert(db, `owned by ${owner}`, rowsWhere(false), (rows) =>
      updateOwned(db, rows, owner),
    );
    const ids = new Set([...added, ...updated].map(({ id }) => id));
    const written = changes.filter(({ row }) => ids.has(row.id));

    await this.#insert(
      db,
      "events",
      written.flatMap(({ events }) => events),
      (rows) => db.insertInto("events").values(rows),
    );
    for (const { row, checkpoint } of written) {
      if (checkpoint !== undefined) await writeCheckpoint(db, row.id, checkpoint);
    }
    await this.#insert(db, "journal", journalRows, (rows) => db.insertInto("journal_entries").values(rows));
    await this.#insert(db, "counts", countSteps(written, this.#shard), (rows) => addToCounts(db, rows));
    return ids;
  }

  /** The rows of one `kind` must all have the same keys in the same order, and no undefined value. */
  async #insert<Row extends object, Result>(
    db: Database,
    kind: string,
    rows: Row[],
    build: (rows: Row[]) => Compilable<Result>,
  ): Promise<Result[]> {
    const results: Result[] = [];
    for (let start = 0; start < rows.length; start += ROWS_PER_STATEMENT) {
      const slice = rows.slice(start, start + ROWS_PER_STATEMENT);
      const key = `${kind} ${slice.length}`;
      const query = this.#compiled.get(key) ?? this.#compile(key, build(slice.map(blank)));
      const parameters: unknown[] = [];
      for (const row of slice) for (const column in row) parameters.push(row[column]);
      parameters.push(...query.parameters.slice(parameters.length));
      results.push(...((await db.executeQuery({ ...query, parameters })).rows as Result[]));
    }
    return results;
  }

  #compile(key: string, query: Compilable): CompiledQuery {
    const compiled = query.compile();
    this.#compiled.set(key, compiled);
    return compiled;
  }
}

/** So that a compiled statement keeps no row's content alive. */
function blank<Row extends object>(row: Row): Row {
  return Object.fromEntries(Object.keys(row).map((column) => [column, ""])) as Row;
}

/** An upsert is the one way to update many rows with their own values that both dialects share. */
function updateOwned(db: Database, rows: TaskRow[], owner: string): Compilable<{ id: string }> {
  return db
    .insertInto("tasks")
    .values(rows)
    .onConflict((conflict) =>
      conflict
        .column("id")
        .doUpdateSet(({ ref }) => ({
          state: ref("excluded.state"),
          updated_at: ref("excluded.updated_at"),
          seq: ref("excluded.seq"),
          owner: ref("excluded.owner"),
        }))
        .where("tasks.owner", "=", owner),
    )
    .returning("id");
}

async function writeCheckpoint(db: Database, task_id: string, body: string | null): Promise<void> {
  await db.deleteFrom("checkpoints").where("task_id", "=", task_id).execute();
  if (body !== null) await db.insertInto("checkpoints").values({ task_id, body }).execute();
}

function countSteps(changes: TaskChange[], shard: number): Tables["task_counts"][] {
  const sums = new Map<string, Tables["task_counts"]>();
  const add = (caller: string, state: string, step: number): void => {
    const key = `${state} ${caller}`;
    sums.set(key, { caller, state, shard, total: step + (sums.get(key)?.total ?? 0) });
  };
  for (const { row, storedState } of changes) {
    if (row.state === storedState) continue;
    add(row.caller, row.state, 1);
    if (storedState) add(row.caller, storedState, -1);
  }
  // In one order everywhere, so that two replicas can't deadlock.
  return [...sums].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, step]) => step);
}

export function addToCounts(db: Database, steps: Tables["task_counts"][]): Compilable {
  return db
    .insertInto("task_counts")
    .values(steps)
    .onConflict((conflict) =>
      conflict
        .columns(["caller", "state", "shard"])
        .doUpdateSet((eb) => ({ total: eb("task_counts.total", "+", eb.ref("excluded.total")) })),
    );
}

import type { SelectQueryBuilder } from "kysely";
import type { Database, EventRow, Tables, TaskRow } from "./tables.ts";
import { addToCounts } from "./write-batch.ts";

export interface TaskFilter {
  caller: string;
  contextId?: string | undefined;
  state?: string | undefined;
  updatedSince?: number | undefined;
}

/** A place in a list of tasks, which runs from the most recently updated. */
export type TaskCursor = Pick<TaskRow, "updated_at" | "id">;

const PRUNE_BATCH = 500;

/** Reads of the task log, and the few writes that are not events. */
export class TaskStore {
  readonly #db: Database;

  constructor(db: Database) {
    this.#db = db;
  }

  row(id: string): Promise<TaskRow | undefined> {
    return this.#db.selectFrom("tasks").selectAll().where("id", "=", id).executeTakeFirst();
  }

  async idForMessage(caller: string, messageId: string): Promise<string | undefined> {
    const query = this.#db
      .selectFrom("tasks")
      .select("id")
      .where("caller", "=", caller)
      .where("message_id", "=", messageId);
    return (await query.executeTakeFirst())?.id;
  }

  events(taskIds: string[], { after = 0, without = "" } = {}): Promise<Omit<EventRow, "kind">[]> {
    return this.#db
      .selectFrom("events")
      .select(["task_id", "seq", "body"])
      .where("task_id", "in", taskIds)
      .where("seq", ">", after)
      .where("kind", "!=", without)
      .orderBy("task_id")
      .orderBy("seq")
      .execute();
  }

  async firstEvent(taskId: string): Promise<string> {
    const query = this.#db.selectFrom("events").select("body").where("task_id", "=", taskId).where("seq", "=", 1);
    return (await query.executeTakeFirstOrThrow()).body;
  }

  async checkpoint(taskId: string): Promise<string | undefined> {
    return (await this.#db.selectFrom("checkpoints").select("body").where("task_id", "=", taskId).executeTakeFirst())
      ?.body;
  }

  async list(filter: TaskFilter, limit: number, after?: TaskCursor): Promise<{ page: TaskCursor[]; total: number }> {
    const { caller, contextId, state, updatedSince } = filter;
    const counted = await this.#db
      .selectFrom("task_counts")
      .selectAll()
      .where("caller", "=", caller)
      .where("total", ">", 0)
      .execute();
    const counts = counted.filter((count) => state === undefined || count.state === state);

    let matching = this.#db.selectFrom("tasks").where("caller", "=", caller);
    if (updatedSince !== undefined) matching = matching.where("updated_at", ">=", updatedSince);
    // One short walk of the index for each state, merged here, spares every write a second index by time.
    const groups: SelectQueryBuilder<Tables, "tasks", object>[] =
      contextId === undefined
        ? counts.map((count) => matching.where("state", "=", count.state))
        : [
            matching
              .where("context_id", "=", contextId)
              // Concatenation hides the column from the planner, which would otherwise walk the whole state.
              .$if(state !== undefined, (query) => query.where((eb) => eb(eb("state", "||", ""), "=", state ?? ""))),
          ];

    const page: TaskCursor[] = [];
    const isCounted = contextId === undefined && updatedSince === undefined;
    let total = isCounted ? counts.reduce((sum, count) => sum + count.total, 0) : 0;
    for (const group of groups) {
      const rest = after
        ? group.where((eb) => eb(eb.refTuple("updated_at", "id"), "<", eb.tuple(after.updated_at, after.id)))
        : group;
      page.push(
        ...(await rest
          .select(["updated_at", "id"])
          .orderBy("updated_at", "desc")
          .orderBy("id", "desc")
          .limit(limit)
          .execute()),
      );
      if (!isCounted)
        total += (await group.select((eb) => eb.fn.countAll<number>().as("n")).executeTakeFirstOrThrow()).n;
    }
    page.sort((a, b) => b.updated_at - a.updated_at || (a.id < b.id ? 1 : -1));
    return { page: page.slice(0, limit), total };
  }

  /** Everyone who has a task here. */
  async callers(): Promise<string[]> {
    const rows = await this.#db.selectFrom("task_counts").select("caller").distinct().where("total", ">", 0).execute();
    return rows.map(({ caller }) => caller);
  }

  /** The processes that own unfinished tasks. */
  async owners(): Promise<string[]> {
    const rows = await this.#db.selectFrom("tasks").select("owner").distinct().where("owner", "is not", null).execute();
    return rows.flatMap(({ owner }) => owner ?? []);
  }

  ownedBy(owner: string): Promise<TaskRow[]> {
    return this.#db.selectFrom("tasks").selectAll().where("owner", "=", owner).execute();
  }

  /** Of several processes that find the same orphans, only one gets each. */
  async transfer(ids: string[], from: string, to: string): Promise<string[]> {
    const update = this.#db.updateTable("tasks").set({ owner: to }).where("id", "in", ids).where("owner", "=", from);
    return (await update.returning("id").execute()).map(({ id }) => id);
  }

  async addRequest(task_id: string, body: string): Promise<void> {
    await this.#db.insertInto("task_requests").values({ task_id, body }).execute();
  }

  requestsFor(owner: string): Promise<{ id: number; task_id: string; body: string }[]> {
    return this.#db
      .selectFrom("task_requests")
      .selectAll()
      .where((eb) => eb(eb.selectFrom("tasks").select("owner").whereRef("tasks.id", "=", "task_id"), "=", owner))
      .orderBy("id")
      .execute();
  }

  async removeRequest(id: number): Promise<void> {
    await this.#db.deleteFrom("task_requests").where("id", "=", id).execute();
  }

  /** Deletes the tasks that ended before `time`, but for those with a notification still to deliver. Gives how many. */
  async prune(time: number): Promise<number> {
    let pruned = 0;
    for (const { caller, state } of await this.#db.selectFrom("task_counts").selectAll().execute()) {
      for (let deleted = PRUNE_BATCH; deleted === PRUNE_BATCH; pruned += deleted) {
        deleted = await this.#db.transaction().execute((transaction) => pruneSome(transaction, caller, state, time));
        await new Promise(setImmediate);
      }
    }
    return pruned;
  }
}

async function pruneSome(db: Database, caller: string, state: string, time: number): Promise<number> {
  const rows = await db
    .selectFrom("tasks")
    .select("id")
    .where("caller", "=", caller)
    .where("state", "=", state)
    .where("updated_at", "<", time)
    .where("owner", "is", null)
    .where("id", "not in", db.selectFrom("webhooks").select("task_id").where("next_attempt_at", "is not", null))
    .limit(PRUNE_BATCH)
    .execute();
  const ids = rows.map(({ id }) => id);
  if (ids.length === 0) return 0;
  for (const table of ["events", "checkpoints", "task_requests", "journal_entries", "webhooks"] as const) {
    await db.deleteFrom(table).where("task_id", "in", ids).execute();
  }
  await db.deleteFrom("tasks").where("id", "in", ids).execute();
  await addToCounts(db, [{ caller, state, total: -ids.length }]);
  return ids.length;
}

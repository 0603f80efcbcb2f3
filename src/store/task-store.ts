import type { SelectQueryBuilder } from "kysely";
import { inParts } from "./in-parts.ts";
import { NOBODY, type Presence } from "./presence.ts";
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

export type StoredEvent = Omit<EventRow, "kind">;
type EventFilter = { after?: number; without?: string };

const PRUNE_BATCH = 500;
const IDS_PER_QUERY = 5000;

/** Reads of the task log, and the few writes that are not events. */
export class TaskStore {
  readonly #db: Database;
  readonly #presence: Presence;

  constructor(db: Database, presence: Presence) {
    this.#db = db;
    this.#presence = presence;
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

  events(taskIds: string[], filter?: EventFilter): Promise<StoredEvent[]> {
    return readEvents(this.#db, taskIds, filter);
  }

  /** The number of each task's last event. */
  async lastSeqs(ids: string[]): Promise<Map<string, number>> {
    const query = this.#db.selectFrom("tasks").select(["id", "seq"]);
    const rows = await inParts(ids, (part) => query.where("id", "in", part).execute(), IDS_PER_QUERY);
    return new Map(rows.map(({ id, seq }) => [id, seq]));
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
    const counts = await this.counts({ caller, state });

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

  /** How many tasks each caller has in each state. */
  counts({ caller, state }: Partial<TaskFilter> = {}): Promise<{ caller: string; state: string; total: number }[]> {
    return this.#db
      .selectFrom("task_counts")
      .select(({ fn }) => ["caller", "state", fn.sum<number>("total").as("total")])
      .where((eb) => eb.and({ caller, state }))
      .groupBy(["caller", "state"])
      .having(({ fn }) => fn.sum("total"), ">", 0)
      .execute();
  }

  /** Everyone who has a task here. */
  async callers(): Promise<string[]> {
    return [...new Set((await this.counts()).map(({ caller }) => caller))];
  }

  /** The owners of unfinished tasks that are not live processes. */
  async deadOwners(): Promise<string[]> {
    const rows = await this.#db.selectFrom("tasks").select("owner").distinct().where("owner", "is not", null).execute();
    const dead: string[] = [];
    for (const { owner } of rows) if (owner && !(await this.#presence.isAlive(owner))) dead.push(owner);
    return dead;
  }

  ownedBy(owner: string): Promise<TaskRow[]> {
    return this.#db.selectFrom("tasks").selectAll().where("owner", "=", owner).execute();
  }

  /** Takes a dead owner's tasks, and gives their logs. Of several processes that try, only one gets each. */
  async take(ids: string[], deadOwner: string): Promise<{ owner: string; events: StoredEvent[] }> {
    const owner = this.#presence.self;
    return this.#presence.transaction(async (db) => {
      const won = await db
        .updateTable("tasks")
        .set({ owner })
        .where("id", "in", ids)
        .where("owner", "=", deadOwner)
        .returning("id")
        .execute();
      return {
        owner,
        events: await readEvents(
          db,
          won.map(({ id }) => id),
        ),
      };
    });
  }

  async disown(deadOwner: string): Promise<void> {
    await this.#db.updateTable("tasks").set({ owner: NOBODY }).where("owner", "=", deadOwner).execute();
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
    await this.#db
      .deleteFrom("journal_entries")
      .where("task_id", "=", "")
      .where("written_at", "<", Math.ceil(time))
      .execute();
    for (const { caller, state } of await this.counts()) {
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
    .where("updated_at", "<", Math.ceil(time))
    .where("owner", "is", null)
    .where("id", "not in", db.selectFrom("webhooks").select("task_id").where("next_attempt_at", "is not", null))
    .limit(PRUNE_BATCH)
    .execute();
  if (rows.length === 0) return 0;
  // Another replica may be pruning the same ones.
  const deleted = await db
    .deleteFrom("tasks")
    .where(
      "id",
      "in",
      rows.map(({ id }) => id),
    )
    .returning("id")
    .execute();
  const ids = deleted.map(({ id }) => id);
  if (ids.length === 0) return 0;
  for (const table of [
    "events",
    "checkpoints",
    "task_requests",
    "task_parts",
    "journal_entries",
    "webhooks",
    "holds",
    "handoffs",
  ] as const) {
    await db.deleteFrom(table).where("task_id", "in", ids).execute();
  }
  await db.executeQuery(addToCounts(db, [{ caller, state, shard: 0, total: -ids.length }]));
  return ids.length;
}

async function readEvents(
  db: Database,
  taskIds: string[],
  { after = 0, without = "" }: EventFilter = {},
): Promise<StoredEvent[]> {
  if (taskIds.length === 0) return [];
  return db
    .selectFrom("events")
    .select(["task_id", "seq", "body"])
    .where("task_id", "in", taskIds)
    .where("seq", ">", after)
    .where("kind", "!=", without)
    .orderBy("task_id")
    .orderBy("seq")
    .execute();
}

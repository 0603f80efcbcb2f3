import type { Database, WebhookRow } from "./tables.ts";

type WebhookKey = Pick<WebhookRow, "task_id" | "id">;
type Progress = Partial<Pick<WebhookRow, "delivered_seq" | "failures" | "next_attempt_at">>;

/** The push outbox. A webhook is a cursor into its task's log, so an event is owed from the moment it is committed. */
export class WebhookStore {
  readonly #db: Database;

  constructor(db: Database) {
    this.#db = db;
  }

  async put(row: WebhookRow): Promise<void> {
    const { body, failures, next_attempt_at } = row;
    await this.#db
      .insertInto("webhooks")
      .values(row)
      .onConflict((conflict) => conflict.columns(["task_id", "id"]).doUpdateSet({ body, failures, next_attempt_at }))
      .execute();
  }

  ofTask(taskId: string): Promise<WebhookRow[]> {
    return this.#db.selectFrom("webhooks").selectAll().where("task_id", "=", taskId).orderBy("id").execute();
  }

  async remove({ task_id, id }: WebhookKey): Promise<void> {
    await this.#db.deleteFrom("webhooks").where("task_id", "=", task_id).where("id", "=", id).execute();
  }

  async hasUnfinished(): Promise<boolean> {
    const query = this.#db.selectFrom("webhooks").select("id").where("next_attempt_at", "is not", null).limit(1);
    return (await query.executeTakeFirst()) !== undefined;
  }

  /** Webhooks that are behind their task, or whose task has ended, and that are not waiting out a failure. */
  due(now: number, limit: number): Promise<WebhookRow[]> {
    return this.#db
      .selectFrom("webhooks")
      .crossJoin("tasks")
      .selectAll("webhooks")
      .whereRef("tasks.id", "=", "task_id")
      .where("next_attempt_at", "<=", now)
      .where((eb) => eb.or([eb("tasks.seq", ">", eb.ref("delivered_seq")), eb("tasks.owner", "is", null)]))
      .orderBy("next_attempt_at")
      .limit(limit)
      .execute();
  }

  /** Applies only if nobody has changed or deleted the webhook since `row` was read. Gives the new row if so. */
  advance(row: WebhookRow, progress: Progress): Promise<WebhookRow | undefined> {
    return this.#db
      .updateTable("webhooks")
      .set(progress)
      .where("task_id", "=", row.task_id)
      .where("id", "=", row.id)
      .where("next_attempt_at", "=", row.next_attempt_at)
      .returningAll()
      .executeTakeFirst();
  }
}

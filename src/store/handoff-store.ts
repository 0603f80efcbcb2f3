import type { Database, HandoffRow } from "./tables.ts";

/** The peers' tasks that may still be at work for one of ours. */
export class HandoffStore {
  constructor(private readonly db: Database) {}

  async add(row: HandoffRow): Promise<void> {
    await this.db
      .insertInto("handoffs")
      .values(row)
      .onConflict((conflict) => conflict.doNothing())
      .execute();
  }

  async setRemoteId(messageId: string, remote_id: string): Promise<void> {
    await this.db.updateTable("handoffs").set({ remote_id }).where("message_id", "=", messageId).execute();
  }

  async remove(messageId: string): Promise<void> {
    await this.db.deleteFrom("handoffs").where("message_id", "=", messageId).execute();
  }

  /** Those at this peer whose task here has ended, at `since` or later. */
  abandoned(peer: string, since: number): Promise<(HandoffRow & { endedAt: number })[]> {
    return this.db
      .selectFrom("handoffs")
      .crossJoin("tasks")
      .selectAll("handoffs")
      .select("updated_at as endedAt")
      .whereRef("tasks.id", "=", "task_id")
      .where("peer", "=", peer)
      .where("owner", "is", null)
      .where("updated_at", ">=", since)
      .execute();
  }
}

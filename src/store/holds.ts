import type { Presence } from "./presence.ts";
import type { Database, Tables } from "./tables.ts";

/** Takes the name for a task until that ends. Gives the id of the unfinished task that has it instead, if one does. */
export async function takeHold(db: Database, presence: Presence, hold: Tables["holds"]): Promise<string | undefined> {
  for (;;) {
    await db
      .insertInto("holds")
      .values(hold)
      .onConflict((conflict) => conflict.doNothing())
      .execute();
    const holder = await db
      .selectFrom("holds")
      .leftJoin("tasks", "tasks.id", "holds.task_id")
      .select(["task_id", "process", "owner"])
      .where("name", "=", hold.name)
      .executeTakeFirst();
    if (!holder) continue;
    if (holder.task_id === hold.task_id) return undefined;
    if (holder.owner && (!holder.process || (await presence.isAlive(holder.process)))) return holder.task_id;
    await db.deleteFrom("holds").where("name", "=", hold.name).where("task_id", "=", holder.task_id).execute();
  }
}

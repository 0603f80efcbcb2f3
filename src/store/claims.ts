import type { ClaimRow, Database } from "./tables.ts";

/** The tasks that were claimed from an orchestrator, or were about to be, until it has their results. */
export class Claims {
  readonly #db: Database;
  readonly #orchestrator: string;

  constructor(db: Database, orchestrator: string) {
    this.#db = db;
    this.#orchestrator = orchestrator;
  }

  list(): Promise<ClaimRow[]> {
    return this.#db.selectFrom("claims").selectAll().where("orchestrator", "=", this.#orchestrator).execute();
  }

  /** Gives undefined if another replica has this task in hand. */
  add(claim: Omit<ClaimRow, "orchestrator" | "is_won">): Promise<ClaimRow | undefined> {
    const row = { ...claim, orchestrator: this.#orchestrator, is_won: 0 };
    return this.#db
      .insertInto("claims")
      .values(row)
      .onConflict((conflict) => conflict.doNothing())
      .returningAll()
      .executeTakeFirst();
  }

  async markWon({ message_id }: ClaimRow): Promise<void> {
    await this.#db.updateTable("claims").set({ is_won: 1 }).where("message_id", "=", message_id).execute();
  }

  async remove({ message_id }: ClaimRow): Promise<void> {
    await this.#db.deleteFrom("claims").where("message_id", "=", message_id).execute();
  }
}

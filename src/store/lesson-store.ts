import { sql } from "kysely";
import { inBank } from "./banks.ts";
import type { LessonRow } from "./knowledge-tables.ts";
import type { Database } from "./tables.ts";

const MOST_LESSONS = 500;

export class LessonStore {
  constructor(private readonly db: Database) {}

  list(banks: readonly string[]): Promise<LessonRow[]> {
    return this.db.selectFrom("lessons").selectAll().where("bank", "in", banks).orderBy("created_at", "desc").execute();
  }

  /** Past the limit, those with the worst record go, the oldest first. */
  add(bank: string, rows: LessonRow[]): Promise<unknown> {
    return inBank(this.db, bank, async (db) => {
      await db
        .insertInto("lessons")
        .values(rows)
        .onConflict((conflict) => conflict.doNothing())
        .execute();
      const kept = db
        .selectFrom("lessons")
        .select("id")
        .where("bank", "=", bank)
        .orderBy(sql`passes - failures`, "desc")
        .orderBy("created_at", "desc")
        .limit(MOST_LESSONS);
      return db.deleteFrom("lessons").where("bank", "=", bank).where("id", "not in", kept).execute();
    });
  }

  count(banks: readonly string[], ids: readonly string[], column: "passes" | "failures"): Promise<unknown> {
    return this.db
      .updateTable("lessons")
      .set(column, sql`${sql.ref(column)} + 1`)
      .where("bank", "in", banks)
      .where("id", "in", ids)
      .execute();
  }

  async remove(bank: string, id: string): Promise<boolean> {
    return (
      (await this.db.deleteFrom("lessons").where("bank", "=", bank).where("id", "=", id).executeTakeFirst())
        .numDeletedRows > 0
    );
  }
}

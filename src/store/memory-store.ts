import { type SelectQueryBuilder, sql } from "kysely";
import { InputError } from "../base/errors.ts";
import { inBank } from "./banks.ts";
import type { MemoryRow } from "./knowledge-tables.ts";
import type { Database, Tables } from "./tables.ts";

const MOST_ENTRIES = 100_000;

export interface MemoryFilter {
  namespace?: string | undefined;
  /** Of the key, in any case: `*` is any text and `?` any one character. */
  pattern?: string | undefined;
}

export class MemoryStore {
  constructor(private readonly db: Database) {}

  /** Also clears out the bank's expired entries. */
  put(entry: Omit<MemoryRow, "seq">, now: number): Promise<MemoryRow> {
    const { bank, namespace, key } = entry;
    return inBank(this.db, bank, async (db) => {
      await db.deleteFrom("memory_entries").where("bank", "=", bank).where("expires_at", "<=", now).execute();
      await new MemoryStore(db).remove(bank, namespace, key);
      const { memory_seq: seq } = await db
        .updateTable("banks")
        .set({ memory_seq: sql`memory_seq + 1` })
        .where("id", "=", bank)
        .returning("memory_seq")
        .executeTakeFirstOrThrow();
      const last = db
        .selectFrom("memory_entries")
        .select("seq")
        .where("bank", "=", bank)
        .limit(1)
        .offset(MOST_ENTRIES - 1);
      if (seq > MOST_ENTRIES && (await last.executeTakeFirst()))
        throw new InputError(
          `The workspace's memory is full, with ${MOST_ENTRIES} entries. Delete some, or store them with a ttl.`,
        );
      await db
        .insertInto("memory_entries")
        .values({ ...entry, seq })
        .execute();
      return { ...entry, seq };
    });
  }

  async remove(bank: string, namespace: string, key: string): Promise<boolean> {
    const query = this.db
      .deleteFrom("memory_entries")
      .where("bank", "=", bank)
      .where("namespace", "=", namespace)
      .where("key", "=", key);
    return (await query.executeTakeFirst()).numDeletedRows > 0;
  }

  get(bank: string, namespace: string, key: string, now: number): Promise<MemoryRow | undefined> {
    return this.#live(bank, { namespace }, now).where("key", "=", key).executeTakeFirst();
  }

  newest(bank: string, filter: MemoryFilter, limit: number, now: number): Promise<MemoryRow[]> {
    return this.#live(bank, filter, now).orderBy("seq", "desc").limit(limit).execute();
  }

  after(bank: string, filter: MemoryFilter, seq: number, limit: number, now: number): Promise<MemoryRow[]> {
    return this.#live(bank, filter, now).where("seq", ">", seq).orderBy("seq").limit(limit).execute();
  }

  async lastSeq(bank: string): Promise<number> {
    return (
      (await this.db.selectFrom("banks").select("memory_seq").where("id", "=", bank).executeTakeFirst())?.memory_seq ??
      0
    );
  }

  #live(
    bank: string,
    { namespace, pattern }: MemoryFilter,
    now: number,
  ): SelectQueryBuilder<Tables, "memory_entries", MemoryRow> {
    let query = this.db
      .selectFrom("memory_entries")
      .selectAll()
      .where("bank", "=", bank)
      .where(sql<boolean>`(expires_at is null or expires_at > ${now})`);
    if (namespace !== undefined) query = query.where("namespace", "=", namespace);
    const like = pattern?.replace(/[!%_]/g, "!$&").replace(/\*+/g, "%").replaceAll("?", "_");
    return like === undefined ? query : query.where(sql<boolean>`lower(key) like lower(${like}) escape '!'`);
  }
}

import { sql } from "kysely";
import { inParts } from "./in-parts.ts";
import type { PatternRow } from "./knowledge-tables.ts";
import type { Database } from "./tables.ts";

export interface PatternFilter {
  framework?: string | undefined;
  patternType?: string | undefined;
}

interface Selection {
  minQuality: number;
  order: "quality" | "uses";
  limit: number;
}

export type PatternHead = Pick<PatternRow, "uid" | "group_id" | "quality" | "uses">;
export type StoredPattern = Pick<PatternRow, "uid" | "bank" | "record" | "body">;

const STORED = ["uid", "bank", "record", "body"] as const;

export class PatternQueries {
  constructor(private readonly db: Database) {}

  /** Changes whenever a lookup in these banks could meet other groups. */
  async indexVersion(banks: readonly string[]): Promise<number> {
    const rows = await this.db.selectFrom("banks").select("index_version").where("id", "in", banks).execute();
    return rows.reduce((sum, row) => sum + row.index_version, 0);
  }

  /** Up to `each` groups for every key, so that the work does not grow with the bank. */
  async groupsUnder(
    banks: readonly string[],
    keys: readonly number[],
    filter: PatternFilter,
    each: number,
  ): Promise<{ id: string; body: string }[]> {
    const { framework, patternType } = filter;
    const ofKind = sql`${framework ? sql` and framework = ${framework}` : sql``}${patternType ? sql` and type = ${patternType}` : sql``}`;
    const groups = await inParts(keys, async (part) => {
      const buckets = part.map(
        (key) =>
          sql`select * from (select group_id from pattern_keys where key = ${key}${ofKind} order by group_id limit ${sql.lit(each)}) as bucket`,
      );
      const query = sql<{
        id: string;
        bank: string;
        body: string;
      }>`select id, bank, body from pattern_groups where id in (${sql.join(buckets, sql` union all `)})`;
      return (await query.execute(this.db)).rows;
    });
    return groups.filter(({ bank }) => banks.includes(bank));
  }

  /** The best of each group. */
  headsIn(groups: readonly string[], { minQuality, order, limit }: Selection): Promise<PatternHead[]> {
    return inParts(groups, async (part) => {
      const best = part.map(
        (id) =>
          sql`select * from (select uid, group_id, quality, uses from patterns where group_id = ${id} and quality >= ${minQuality} order by ${sql.raw(order)} desc limit ${sql.lit(limit)}) as best`,
      );
      return (await sql<PatternHead>`${sql.join(best, sql` union all `)}`.execute(this.db)).rows;
    });
  }

  best(
    banks: readonly string[],
    { framework, patternType }: PatternFilter,
    { minQuality, order, limit }: Selection,
  ): Promise<StoredPattern[]> {
    let query = this.db
      .selectFrom("patterns")
      .select(STORED)
      .where("bank", "in", banks)
      .where("quality", ">=", minQuality);
    if (framework) query = query.where("framework", "=", framework);
    if (patternType) query = query.where("type", "=", patternType);
    return query.orderBy(order, "desc").limit(limit).execute();
  }

  rows(uids: readonly string[]): Promise<StoredPattern[]> {
    return inParts(uids, (part) => this.db.selectFrom("patterns").select(STORED).where("uid", "in", part).execute());
  }

  inFile(bank: string, file: string): Promise<StoredPattern[]> {
    return this.db.selectFrom("patterns").select(STORED).where("bank", "=", bank).where("file", "=", file).execute();
  }

  /** The pattern with this alias, unless several have it. */
  async onlyKnownAs(key: number): Promise<string | undefined> {
    const rows = await this.db
      .selectFrom("pattern_aliases")
      .select("pattern_uid")
      .where("key", "=", key)
      .limit(2)
      .execute();
    return rows.length === 1 ? rows[0]?.pattern_uid : undefined;
  }

  files(bank: string): Promise<{ file: string; body: string }[]> {
    return this.db.selectFrom("pattern_files").select(["file", "body"]).where("bank", "=", bank).execute();
  }

  counts(banks: readonly string[]): Promise<{ framework: string; type: string; patterns: number }[]> {
    return this.db
      .selectFrom("patterns")
      .select(({ fn }) => ["framework", "type", fn.countAll<number>().as("patterns")])
      .where("bank", "in", banks)
      .groupBy(["framework", "type"])
      .orderBy("patterns", "desc")
      .execute();
  }
}

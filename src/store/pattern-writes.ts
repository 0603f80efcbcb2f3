import { sql } from "kysely";
import { inBank } from "./banks.ts";
import { inParts } from "./in-parts.ts";
import type { PatternRow } from "./knowledge-tables.ts";
import type { Database } from "./tables.ts";

/** What using a pattern changes. */
export type Standing = Pick<PatternRow, "quality" | "uses" | "record">;

export interface PatternEntry extends Omit<PatternRow, keyof Standing | "bank"> {
  /** Given the record of the pattern that it replaces, if there is one. */
  standing(before: string | undefined): Standing;
  group: { body: string; keys: number[] };
  aliases: number[];
}

/** A test file's patterns other than `keep` are removed. With no `body`, the file is forgotten. */
export interface PatternFile {
  path: string;
  body: string | undefined;
  keep: ReadonlySet<string>;
}

interface PatternChange {
  put?: readonly PatternEntry[];
  remove?: readonly string[];
  files?: readonly PatternFile[];
}

export class PatternWrites {
  constructor(private readonly db: Database) {}

  /** Gives the records that the patterns now have, by uid, and how many were removed. */
  change(
    bank: string,
    { put = [], remove = [], files = [] }: PatternChange,
  ): Promise<{ records: Map<string, string>; removed: number }> {
    return inBank(this.db, bank, async (db) => {
      const gone = [...remove, ...(await inParts(files, (part) => replaceFiles(db, bank, part)))];
      const before = await inParts([...gone, ...put.map(({ uid }) => uid)], (uids) =>
        db.deleteFrom("patterns").where("uid", "in", uids).returning(["uid", "group_id", "record"]).execute(),
      );
      const earlier = new Map(before.map(({ uid, record }) => [uid, record]));
      const added = await addGroups(db, bank, put);
      const rows = put.map(({ standing, group: _group, aliases: _aliases, ...row }) => ({
        ...row,
        bank,
        ...standing(earlier.get(row.uid)),
      }));
      await inParts(rows, (part) => db.insertInto("patterns").values(part).execute());
      const aliases = put.flatMap(({ uid, aliases: keys }) =>
        [...new Set(keys)].map((key) => ({ key, pattern_uid: uid })),
      );
      await inParts(aliases, (part) => db.insertInto("pattern_aliases").values(part).execute());

      const emptied = await inParts([...new Set(before.map((row) => row.group_id))], (ids) =>
        db
          .deleteFrom("pattern_groups")
          .where("id", "in", ids)
          .where(sql<boolean>`not exists (select 1 from patterns where group_id = pattern_groups.id)`)
          .returning("id")
          .execute(),
      );
      if (added + emptied.length > 0)
        await db.updateTable("banks").set({ index_version: sql`index_version + 1` }).where("id", "=", bank).execute();
      return {
        records: new Map(rows.map(({ uid, record }) => [uid, record])),
        removed: gone.filter((uid) => earlier.has(uid)).length,
      };
    });
  }

  /** Changes the standing of some of a bank's patterns, in one commit. */
  restate(bank: string, uids: readonly string[], next: (uid: string, record: string) => Standing): Promise<unknown> {
    return inBank(this.db, bank, (db) =>
      inParts(uids, async (part) => {
        const rows = await db.selectFrom("patterns").select(["uid", "record"]).where("uid", "in", part).execute();
        if (rows.length === 0) return [];
        const values = rows.map(({ uid, record: before }) => {
          const { quality, uses, record } = next(uid, before);
          return sql`(${uid}, ${quality}, ${uses}, ${record})`;
        });
        const update = sql`update patterns
          set quality = cast(given.column2 as double precision), uses = cast(given.column3 as bigint), record = given.column4
          from (values ${sql.join(values)}) as given where uid = given.column1`;
        return (await update.execute(db)).rows;
      }),
    );
  }
}

/** Gives the patterns that the files no longer have. */
async function replaceFiles(db: Database, bank: string, files: PatternFile[]): Promise<string[]> {
  const paths = files.map(({ path }) => path);
  const stamps = files.flatMap(({ path: file, body }) => (body ? [{ bank, file, body }] : []));
  await db.deleteFrom("pattern_files").where("bank", "=", bank).where("file", "in", paths).execute();
  if (stamps.length > 0) await db.insertInto("pattern_files").values(stamps).execute();
  const rows = await db
    .selectFrom("patterns")
    .select("uid")
    .where("bank", "=", bank)
    .where("file", "in", paths)
    .execute();
  const kept = new Set(files.flatMap(({ keep }) => [...keep]));
  return rows.map(({ uid }) => uid).filter((uid) => !kept.has(uid));
}

/** Gives how many are new. */
async function addGroups(db: Database, bank: string, put: readonly PatternEntry[]): Promise<number> {
  const groups = new Map(put.map((entry) => [entry.group_id, entry]));
  const added = await inParts([...groups], (part) =>
    db
      .insertInto("pattern_groups")
      .values(part.map(([id, { group }]) => ({ id, bank, body: group.body })))
      .onConflict((conflict) => conflict.doNothing())
      .returning("id")
      .execute(),
  );
  const keys = added.flatMap(({ id }) => {
    const { group, framework, type } = groups.get(id) as PatternEntry;
    return [...new Set(group.keys)].map((key) => ({ key, group_id: id, framework, type }));
  });
  await inParts(keys, (part) => db.insertInto("pattern_keys").values(part).execute());
  return added.length;
}

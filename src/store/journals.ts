import type { SelectQueryBuilder } from "kysely";
import type { Redactor } from "../base/redactor.ts";
import type { GroupCommit } from "./group-commit.ts";
import type { Database, Tables } from "./tables.ts";

/** An append-only list of JSON entries on disk. An entry is removed when the task that wrote it is pruned. */
export interface Journal<Entry> {
  read(): Promise<Entry[]>;
  /** Resolves once the entries are on disk. Known secrets are removed from them first. */
  append(...entries: Entry[]): Promise<void>;
}

/** How far a journal is shared: one task, the tasks of one A2A context, or all of one caller's tasks. */
export type JournalScope = "task" | "context" | "caller";

export interface JournalKey {
  caller: string;
  name: string;
  /** The id of the task or context that the journal belongs to; empty for one of the caller's own. */
  owner: string;
}

export interface Journals {
  open<Entry>(key: JournalKey, writingTaskId: string): Journal<Entry>;
  /** A caller's journals of one name, the most recently written first. */
  list(caller: string, name: string, limit: number): Promise<{ owner: string; entries: number; updatedAt: number }[]>;
}

export function createJournals(db: Database, commits: GroupCommit, redactor: Redactor): Journals {
  const named = (caller: string, name: string): SelectQueryBuilder<Tables, "journal_entries", object> =>
    db.selectFrom("journal_entries").where("caller", "=", caller).where("name", "=", name);
  return {
    open: <Entry>(key: JournalKey, task_id: string): Journal<Entry> => ({
      async read(): Promise<Entry[]> {
        const rows = await named(key.caller, key.name)
          .where("owner", "=", key.owner)
          .select("body")
          .orderBy("id")
          .execute();
        return rows.map(({ body }) => JSON.parse(body));
      },
      append: (...entries) =>
        commits.addJournalRows(
          entries.map((entry) => ({ ...key, task_id, written_at: Date.now(), body: redactor.stringify(entry) })),
        ),
    }),
    list: (caller, name, limit) =>
      named(caller, name)
        .select(({ fn }) => ["owner", fn.countAll<number>().as("entries"), fn.max("written_at").as("updatedAt")])
        .groupBy("owner")
        .orderBy("updatedAt", "desc")
        .limit(limit)
        .execute(),
  };
}

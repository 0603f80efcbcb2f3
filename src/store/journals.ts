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

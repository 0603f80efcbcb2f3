import type { CreateTableBuilder } from "kysely";
import type { Schema, Statement } from "./schema.ts";

export interface PatternRow {
  /** Of its bank and its id. */
  uid: string;
  bank: string;
  group_id: string;
  /** The test file that it was extracted from. */
  file: string | null;
  framework: string;
  type: string;
  quality: number;
  uses: number;
  /** What using it changes, as JSON. */
  record: string;
  body: string;
}

export interface MemoryRow {
  bank: string;
  namespace: string;
  key: string;
  /** Counts the bank's writes, in the order of their commits. */
  seq: number;
  expires_at: number | null;
  body: string;
}

export interface LessonRow {
  id: string;
  bank: string;
  passes: number;
  failures: number;
  created_at: number;
  body: string;
}

/** Patterns, shared memory and lessons. A bank holds those of one workspace. */
export interface KnowledgeTables {
  /** `index_version` goes up whenever a group comes or goes. */
  banks: { id: string; index_version: number; memory_seq: number };
  /** The patterns that share a function, a framework and a type. `body` is what lookups compare. */
  pattern_groups: { id: string; bank: string; body: string };
  pattern_keys: { key: number; group_id: string; framework: string; type: string };
  patterns: PatternRow;
  /** What a test run may know a pattern by: a title, or its code. */
  pattern_aliases: { key: number; pattern_uid: string };
  pattern_files: { bank: string; file: string; body: string };
  memory_entries: MemoryRow;
  lessons: LessonRow;
}

export function knowledgeTables(schema: Schema): Statement[] {
  const child = (table: CreateTableBuilder<string, string>, column: string, parent: string, key = "id"): Statement =>
    table.addForeignKeyConstraint(`${column}_in_${parent}`, [column], parent, [key], (link) =>
      link.onDelete("cascade"),
    );
  const inBank = (table: CreateTableBuilder<string, string>): Statement => child(table, "bank", "banks");
  const kind = { framework: "text", type: "text" } as const;
  return [
    schema.table("banks", { id: "text", index_version: "bigint", memory_seq: "bigint" }, ["id"]),
    inBank(schema.table("pattern_groups", { id: "text", bank: "text", body: "text" }, ["id"])),
    child(
      schema.table("pattern_keys", { key: "bigint", group_id: "text", ...kind }, [
        "key",
        "group_id",
        "framework",
        "type",
      ]),
      "group_id",
      "pattern_groups",
    ),
    schema.index("pattern_keys", "group", ["group_id"]),
    child(
      schema.table(
        "patterns",
        {
          uid: "text",
          bank: "text",
          group_id: "text",
          file: "text?",
          ...kind,
          quality: "double precision",
          uses: "bigint",
          record: "text",
          body: "text",
        },
        ["uid"],
      ),
      "group_id",
      "pattern_groups",
    ),
    schema.index("patterns", "group", ["group_id", "quality"]),
    schema.index("patterns", "quality", ["bank", "quality"]),
    schema.index("patterns", "file", ["bank", "file"]),
    child(
      schema.table("pattern_aliases", { key: "bigint", pattern_uid: "text" }, ["key", "pattern_uid"]),
      "pattern_uid",
      "patterns",
      "uid",
    ),
    schema.index("pattern_aliases", "pattern", ["pattern_uid"]),
    inBank(schema.table("pattern_files", { bank: "text", file: "text", body: "text" }, ["bank", "file"])),
    inBank(
      schema.table(
        "memory_entries",
        { bank: "text", namespace: "text", key: "text", seq: "bigint", expires_at: "bigint?", body: "text" },
        ["bank", "namespace", "key"],
      ),
    ),
    schema.index("memory_entries", "seq", ["bank", "seq"]),
    schema.index("memory_entries", "expiry", ["bank", "expires_at"]),
    inBank(
      schema.table(
        "lessons",
        { id: "text", bank: "text", passes: "integer", failures: "integer", created_at: "bigint", body: "text" },
        ["bank", "id"],
      ),
    ),
  ];
}

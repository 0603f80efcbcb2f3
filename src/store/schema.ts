import type { CreateTableBuilder } from "kysely";
import type { Database } from "./tables.ts";

export type Dialect = "sqlite" | "postgres";

/** `serial` is a key that counts up. A type that ends in `?` allows null. */
type ColumnType = "text" | "text?" | "integer" | "bigint" | "bigint?" | "double precision" | "bytea" | "serial";

export interface Statement {
  execute(): Promise<unknown>;
}

/** Writes tables and indexes that both dialects take. */
export class Schema {
  readonly db: Database;
  readonly dialect: Dialect;

  constructor(db: Database, dialect: Dialect) {
    this.db = db;
    this.dialect = dialect;
  }

  table(name: string, columns: Record<string, ColumnType>, key: string[] = []): CreateTableBuilder<string, string> {
    const table = Object.entries(columns).reduce<CreateTableBuilder<string, string>>((builder, [column, type]) => {
      if (type === "text?" || type === "bigint?")
        return builder.addColumn(column, type === "text?" ? "text" : "bigint");
      if (type !== "serial") return builder.addColumn(column, type, (definition) => definition.notNull());
      if (this.dialect === "postgres") return builder.addColumn(column, "bigserial", (id) => id.primaryKey());
      return builder.addColumn(column, "integer", (id) => id.primaryKey().autoIncrement());
    }, this.db.schema.createTable(name));
    return key.length > 0 ? table.addPrimaryKeyConstraint(`${name}_key`, key) : table;
  }

  index(table: string, by: string, columns: string[]): ReturnType<Database["schema"]["createIndex"]> {
    return this.db.schema.createIndex(`${table}_by_${by}`).on(table).columns(columns);
  }
}

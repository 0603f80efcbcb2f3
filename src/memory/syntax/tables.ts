import type { Node } from "@babel/types";
import type { Framework } from "../vocabulary.ts";
import { fieldOf, isRecord, jsonOf, type Scope, show, Unknown } from "./constants.ts";

/** The arguments of each row of an `each` table. Nothing, where only running the file would tell. */
export function rowsOf(table: Node, scope: Scope): unknown[][] | undefined {
  if (table.type === "TemplateLiteral") {
    const headings = (table.quasis[0]?.value.raw ?? "").split("|").map((heading) => heading.trim());
    const cells = scope.evaluateAll(table.expressions);
    return Array.from({ length: Math.floor(cells.length / headings.length) }, (_, row) => [
      Object.fromEntries(headings.map((heading, column) => [heading, cells[row * headings.length + column]])),
    ]);
  }
  const rows = scope.evaluate(table);
  if (!Array.isArray(rows) || rows.length === 0) return undefined;
  return rows.every(Array.isArray) ? rows : rows.map((row) => [row]);
}

/** The title that the runner gives one row. */
export function rowTitle(title: string, row: readonly unknown[], index: number, framework: Framework): string {
  let next = 0;
  const printed = title.replace(/%[sdifjoOp#$%]/g, (mark) => {
    if (mark === "%%") return "%";
    if (mark === "%#" || mark === "%$") return String(mark === "%#" ? index : index + 1);
    if (next >= row.length) return mark;
    const value = row[next++];
    if (mark === "%j" || mark === "%p") return jsonOf(value);
    return mark === "%o" || mark === "%O" || isRecord(value) ? inspect(value) : show(value);
  });
  const [first] = row;
  if (!isRecord(first) || Array.isArray(first)) return printed;
  return printed.replace(/\$(#|\w+(?:\.\w+)*)/g, (_, path: string) => {
    const value = path === "#" ? index : path.split(".").reduce(fieldOf, first);
    return framework === "jest" && typeof value === "string" ? value : inspect(value);
  });
}

function inspect(value: unknown, depth = 0): string {
  if (typeof value === "string") return `'${value}'`;
  if (!isRecord(value) || value instanceof Unknown) return String(value);
  if (depth > 1) return "…";
  const isList = Array.isArray(value);
  const items = Object.entries(value)
    .slice(0, 20)
    .map(([key, item]) => `${isList ? "" : `${key}: `}${inspect(item, depth + 1)}`);
  const inside = items.length > 0 ? ` ${items.join(", ")} ` : "";
  return isList ? `[${inside}]` : `{${inside}}`;
}

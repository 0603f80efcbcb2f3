import { bold, cyan, dim, green, plain, red, type Style, verbatim } from "./text.ts";

const MARKS: Record<string, Style> = { "+": green, "-": red, "@": cyan, "\\": dim };

/** A unified diff in colour. Past `most` lines, it says how many are folded away. */
export function diffLines(diff: string, width: number, most = Number.POSITIVE_INFINITY): string[] {
  const lines = diff.trimEnd().split("\n");
  const shown = lines.slice(0, most).flatMap((line) => {
    const paint = line.startsWith("diff --git ") ? bold : (MARKS[line[0] ?? ""] ?? plain);
    return verbatim(line, width, paint);
  });
  return lines.length > most ? [...shown, dim(`… ${lines.length - most} more lines (Ctrl-O)`)] : shown;
}

import type { LineRange } from "../places.ts";
import { maskedCode } from "../source-text.ts";

export interface Mutant {
  line: number;
  /** The line as it was, and as it becomes. */
  from: string;
  to: string;
  source: string;
}

/** Operators are matched with spaces around them, which leaves generics, pointers and arrows alone. */
const SWAPS: Record<string, string> = {
  ...{ " === ": " !== ", " !== ": " === ", " == ": " != ", " != ": " == " },
  ...{ " < ": " >= ", " > ": " <= ", " <= ": " > ", " >= ": " < " },
  ...{ " && ": " || ", " || ": " && ", " and ": " or ", " or ": " and " },
  ...{ " + ": " - ", " - ": " + ", " * ": " + ", " / ": " * ", " % ": " * ", " += ": " -= ", " -= ": " += " },
  ...{ true: "false", false: "true", True: "False", False: "True" },
};
const MUTABLE = / ([=!]==?|[<>+-]=?|&&|\|\||and|or|[*/%]) |\b([Tt]rue|[Ff]alse)\b|(?<![\w.])\d+(?![\w.])|"_+"/g;
const FAILS: [RegExp, string][] = [
  [/\.rs$/, 'if true { panic!("broken") }'],
  [/\.go$/, 'if true { panic("broken") }'],
  [/\.py$/, 'raise RuntimeError("broken")'],
  [/./, 'throw new Error("broken");'],
];

/** Each small break of the function in those lines. One with nothing to swap is made to fail at once. */
export function mutantsOf(path: string, source: string, { start, end }: LineRange): Mutant[] {
  const lines = source.split("\n");
  const masked = maskedCode(path, source).split("\n");
  const mutant = (index: number, to: string): Mutant => ({
    line: index + 1,
    from: lines[index]?.trim() ?? "",
    to: to.trim(),
    source: lines.with(index, to).join("\n"),
  });
  const indexes = Array.from({ length: end - start + 1 }, (_, offset) => start - 1 + offset);
  const swapped = indexes.flatMap((index) =>
    [...(masked[index] ?? "").matchAll(MUTABLE)].map(({ 0: found, index: column }) => {
      const line = lines[index] ?? "";
      const original = line.slice(column, column + found.length);
      const swap =
        SWAPS[found] ?? (found.startsWith('"') ? `${original[0]}XX${original.slice(1)}` : String(BigInt(found) + 1n));
      return mutant(index, line.slice(0, column) + swap + line.slice(column + found.length));
    }),
  );
  if (swapped.length > 0) return swapped;

  const isPython = path.endsWith(".py");
  const opening = indexes.find((index) => (isPython ? /:\s*$/ : /\{/).test(masked[index] ?? ""));
  if (opening === undefined) return [];
  const [line = "", fail] = [lines[opening], FAILS.find(([extension]) => extension.test(path))?.[1]];
  const indent = /^\s*/.exec(lines.slice(opening + 1).find((text) => text.trim()) ?? "")?.[0];
  const body = isPython ? line.length : (masked[opening]?.lastIndexOf("{") ?? 0) + 1;
  return [mutant(opening, `${line.slice(0, body)}\n${indent}${fail}\n${line.slice(body)}`)];
}

/** The items in an order whose every start is spread over the whole: first, middle, quarters, and so on. */
export function spread<Item>(items: readonly Item[]): Item[] {
  const rank = (index: number): number => Number.parseFloat(`0.${[...index.toString(2)].reverse().join("")}`);
  return items
    .map((item, index) => ({ item, rank: rank(index) }))
    .sort((a, b) => a.rank - b.rank)
    .map(({ item }) => item);
}

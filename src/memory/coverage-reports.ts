import * as z from "zod";
import { InputError, messageOf } from "../base/errors.ts";
import { checked } from "./pattern.ts";
import type { SourceTree } from "./source-tree.ts";
import type { Definition } from "./syntax/module-summary.ts";

export interface FileCoverage {
  /** Whether each line that has code was run. */
  lines: Map<number, boolean>;
  /** The lines with a branch that was never taken. */
  missedBranches: Set<number>;
  /** Whether the function that starts on a line was called. */
  functions: Map<number, boolean>;
}

/** By the file's path in the workspace. */
export type Coverage = Map<string, FileCoverage>;

const range = z.object({ start: z.object({ line: z.number().optional() }) });
const counts = z.record(z.string(), z.number().nullable());
const istanbulSchema = z.record(
  z.string(),
  z.object({
    statementMap: z.record(z.string(), range),
    s: counts,
    fnMap: z.record(z.string(), z.object({ loc: range })).default({}),
    f: counts.default({}),
    branchMap: z.record(z.string(), z.object({ loc: range })).default({}),
    b: z.record(z.string(), z.array(z.number().nullable())).default({}),
  }),
);

const empty = (): FileCoverage => ({ lines: new Map(), missedBranches: new Set(), functions: new Map() });

/** Reads lcov, or Istanbul's `coverage-final.json`. */
export async function readCoverage(tree: SourceTree, report: string): Promise<Coverage> {
  const text = await tree.readReport(report);
  const named = text.trimStart().startsWith("{") ? fromIstanbul(text, report) : fromLcov(text);
  if (named.size === 0)
    throw new InputError(`${report} covers no file. Give an lcov report or Istanbul's coverage-final.json.`);
  const coverage: Coverage = new Map();
  const folders = report
    .split("/")
    .map((_, index, steps) => steps.slice(0, index))
    .reverse();
  for (const [name, file] of named) {
    // A report may come from another checkout, or name files from the package that it lies in.
    const steps = name.split(/[\\/]/).filter((step) => step !== ".");
    const guesses = [...folders.map((folder) => [...folder, ...steps]), ...steps.map((_, index) => steps.slice(index))];
    const path = guesses.map((guess) => guess.join("/")).find((guess) => tree.paths.has(guess));
    if (path) coverage.set(path, file);
  }
  if (coverage.size === 0)
    throw new InputError(`${report} covers none of the workspace's files. Its first is ${[...named.keys()][0]}.`);
  return coverage;
}

/** A file may have several records, one for each run. What any of them ran counts as run. */
function fromLcov(text: string): Coverage {
  const coverage: Coverage = new Map();
  const taken = new Map<FileCoverage, Map<string, boolean>>();
  const starts = new Map<string, number>();
  let [file, branches] = [empty(), new Map<string, boolean>()];
  const hit = <Key>(hits: Map<Key, boolean>, key: Key, count = ""): unknown =>
    hits.set(key, hits.get(key) || Number(count) > 0);
  for (const [, kind, rest = ""] of text.matchAll(/^(SF|DA|FN|FNDA|BRDA):(.*)$/gm)) {
    const fields = rest.trim().split(",");
    if (kind === "SF") {
      file = coverage.get(rest.trim()) ?? empty();
      branches = taken.get(file) ?? new Map();
      coverage.set(rest.trim(), file);
      taken.set(file, branches);
    } else if (kind === "DA") hit(file.lines, Number(fields[0]), fields[1]);
    else if (kind === "FN") starts.set(fields.at(-1) ?? "", Number(fields[0]));
    else if (kind === "FNDA") hit(file.functions, starts.get(fields.at(-1) ?? "") ?? 0, fields[0]);
    else hit(branches, fields.slice(0, -1).join(), fields.at(-1));
  }
  for (const [{ missedBranches }, all] of taken)
    for (const [branch, wasTaken] of all) if (!wasTaken) missedBranches.add(Number.parseInt(branch, 10));
  return coverage;
}

function fromIstanbul(text: string, report: string): Coverage {
  let json: { total?: unknown };
  try {
    json = JSON.parse(text);
  } catch (error) {
    throw new InputError(`${report} is not valid JSON: ${messageOf(error)}`);
  }
  if (!text.includes('"statementMap"') && !json.total) return new Map();
  if (json.total) throw new InputError(`${report} is a summary, with no lines. Give coverage-final.json or lcov.info.`);
  const coverage: Coverage = new Map();
  for (const [name, { statementMap, s, fnMap, f, branchMap, b }] of Object.entries(
    checked(istanbulSchema, json, report),
  )) {
    const file = empty();
    for (const [
      id,
      {
        start: { line = 0 },
      },
    ] of Object.entries(statementMap))
      file.lines.set(line, file.lines.get(line) || Boolean(s[id]));
    for (const [
      id,
      {
        loc: {
          start: { line = 0 },
        },
      },
    ] of Object.entries(fnMap))
      file.functions.set(line, file.functions.get(line) || Boolean(f[id]));
    for (const [id, { loc }] of Object.entries(branchMap))
      if (b[id]?.includes(0)) file.missedBranches.add(loc.start.line ?? 0);
    coverage.set(name, file);
  }
  return coverage;
}

/** Nothing, where the report says nothing of the function. */
export function coverageOf(
  coverage: Coverage,
  { file, lines: [first, last] }: Definition,
): { share: number; missedLines: number[]; missedBranches: number[] } | undefined {
  const { lines, missedBranches, functions } = coverage.get(file) ?? empty();
  const span = Array.from({ length: last - first + 1 }, (_, index) => first + index);
  const coded = span.filter((line) => lines.has(line));
  if (coded.length === 0) return undefined;
  // The line that declares a function is run even if the function never is.
  const missedLines = functions.get(first) === false ? coded : coded.filter((line) => !lines.get(line));
  return {
    share: 1 - missedLines.length / coded.length,
    missedLines,
    missedBranches: span.filter((line) => missedBranches.has(line)),
  };
}

import { listed, paragraphs } from "../base/prose.ts";
import { describeNotRun, type LabRun, type NotRun, type Reading } from "./lab.ts";
import type { Project } from "./project.ts";
import { JSCPD, LIZARD } from "./toolchains/table.ts";
import type { Clone, FunctionComplexity, Span, Tool } from "./toolchains/toolchain.ts";

type Measured<Figures> = ({ status: "ran"; tool: string } & Figures) | NotRun;

export type Coverage = Measured<{
  lines: number;
  covered: number;
  percent: number;
  files: { file: string; uncovered: string }[];
}>;
export type Duplication = Measured<{ lines: number; clones: Clone[]; notRun: NotRun[] }>;
/** `score` is the sum of the squares, so that splitting one tangled function counts as a gain. */
export type Complexity = Measured<{ score: number; highest: FunctionComplexity[] }>;

const MOST_LISTED = 30;
const SIMILARITY_LIMIT = {
  ms: 60_000,
  fix: "it compares every pair of functions in a file, so split up the longest files",
};

/** As in "3-5, 9". */
function asRanges(lines: readonly number[]): string {
  const ranges: [number, number][] = [];
  for (const line of lines.toSorted((a, b) => a - b)) {
    const last = ranges.at(-1);
    if (last?.[1] === line - 1) last[1] = line;
    else ranges.push([line, line]);
  }
  return ranges
    .slice(0, MOST_LISTED)
    .map(([from, to]) => (from === to ? from : `${from}-${to}`))
    .join(", ");
}

/** Line coverage of the product's sources. Files that `focus` mentions are listed first, then the least covered. */
export async function measureCoverage(project: Project, tree: string, focus = ""): Promise<Coverage> {
  const [toolchain] = project.toolchains;
  if (!toolchain)
    return {
      status: "not run",
      tool: "Coverage",
      reason: "No toolchain was found.",
      fix: "run it where Cargo.toml, package.json, pyproject.toml or go.mod is",
    };
  const reading = await project.read(tree, toolchain.coverage(project.facts), {
    env: { TEST_COMMAND: project.facts.testCommand },
  });
  if (reading.status !== "ran") return reading;
  const sources = new Set(await project.sources(tree));
  const files = [...reading.value]
    .filter(([file]) => sources.has(file))
    .map(([file, hits]) => ({ file, lines: hits.size, missed: [...hits].flatMap(([line, ran]) => (ran ? [] : line)) }));
  const lines = files.reduce((sum, file) => sum + file.lines, 0);
  const covered = lines - files.reduce((sum, { missed }) => sum + missed.length, 0);
  const gaps = files
    .filter(({ missed }) => missed.length > 0)
    .sort(
      (a, b) => Number(focus.includes(b.file)) - Number(focus.includes(a.file)) || b.missed.length - a.missed.length,
    )
    .slice(0, MOST_LISTED)
    .map(({ file, missed }) => ({ file, uncovered: asRanges(missed) }));
  return {
    status: "ran",
    tool: reading.tool,
    lines,
    covered,
    percent: lines && Math.round((1000 * covered) / lines) / 10,
    files: gaps,
  };
}

/**
 * The lines of the product's sources that repeat others, with the clones in `focus` listed first. A similarity detector
 * takes minutes on a large project, so it reads only those files. The tools in `without` are not tried.
 */
export async function measureDuplication(
  project: Project,
  tree: string,
  focus: readonly string[],
  without: readonly NotRun[] = [],
): Promise<Duplication> {
  const all = await project.sources(tree);
  const detect = async (tool: Tool<Clone[]>, how: LabRun): Promise<Reading<Clone[]>> =>
    without.find((other) => other.tool === tool.name) ?? project.read(tree, tool, how);
  const first = await detect(JSCPD, { sources: all });
  const readings = [first];
  for (const { similarity, sources: ofLanguage } of project.toolchains) {
    const sources = all.filter((path) => focus.includes(path) && ofLanguage.test(path));
    if (similarity && sources.length > 0) readings.push(await detect(similarity, { sources, limit: SIMILARITY_LIMIT }));
  }
  const ran = readings.filter((reading) => reading.status === "ran");
  if (first.status !== "ran" && ran.length === 0) return first;
  const inFocus = (clone: Clone): number => Number(clone.some(({ file }) => focus.includes(file)));
  const length = ([{ start, end }]: Clone): number => end - start;
  const clones = ran.flatMap(({ value }) => value).sort((a, b) => inFocus(b) - inFocus(a) || length(b) - length(a));
  const repeated = new Set<string>();
  for (const [, { file, start, end }] of clones)
    for (let line = start; line <= end; line++) repeated.add(`${file}:${line}`);
  return {
    status: "ran",
    tool: ran.map(({ tool }) => tool).join(" and "),
    lines: repeated.size,
    clones: clones.slice(0, MOST_LISTED),
    notRun: readings.filter((reading) => reading.status !== "ran"),
  };
}

/** Both trees by the same detectors, since one that fails on a single side would look like a change. */
export async function compareDuplication(
  project: Project,
  base: string,
  tree: string,
  focus: readonly string[],
): Promise<[before: Duplication, after: Duplication]> {
  const failedIn = (side: Duplication): NotRun[] => (side.status === "ran" ? side.notRun : []);
  const before = await measureDuplication(project, base, focus);
  const after = await measureDuplication(project, tree, focus, failedIn(before));
  const isEven = failedIn(after).length === failedIn(before).length;
  return [isEven ? before : await measureDuplication(project, base, focus, failedIn(after)), after];
}

/** Cyclomatic complexity of those of these files that the tree has. */
export async function measureComplexity(
  project: Project,
  tree: string,
  files?: readonly string[],
): Promise<Complexity> {
  const sources = (await project.sources(tree)).filter((path) => files?.includes(path) ?? true);
  const reading = await project.read(tree, LIZARD, { sources });
  if (reading.status !== "ran") return reading;
  const score = reading.value.reduce((sum, { complexity }) => sum + complexity ** 2, 0);
  return {
    status: "ran",
    tool: reading.tool,
    score,
    highest: reading.value.toSorted((a, b) => b.complexity - a.complexity).slice(0, 10),
  };
}

const describeSpan = ({ file, start, end }: Span): string => `${file}:${start}-${end}`;

export const describeCoverage = (coverage: Coverage): string =>
  coverage.status === "ran"
    ? `${coverage.percent}% (${coverage.covered} of ${coverage.lines} lines, by ${coverage.tool})`
    : describeNotRun(coverage);

export const describeGaps = (coverage: Coverage, among?: readonly string[]): string =>
  listed(
    "Lines that no test runs",
    (coverage.status === "ran" ? coverage.files : [])
      .filter(({ file }) => among?.includes(file) ?? true)
      .map(({ file, uncovered }) => `${file}: ${uncovered}`),
  );

export function describeDuplication(duplication: Duplication): string {
  if (duplication.status !== "ran") return describeNotRun(duplication);
  const clones = duplication.clones.map((clone) => clone.map(describeSpan).join(" and "));
  return paragraphs(
    `Duplicated lines: ${duplication.lines}, by ${duplication.tool}.`,
    listed("Clones, those in the files at hand first", clones, 10),
    ...duplication.notRun.map(describeNotRun),
  );
}

export function describeComplexity(complexity: Complexity): string {
  if (complexity.status !== "ran") return describeNotRun(complexity);
  return listed(
    "The highest cyclomatic complexity",
    complexity.highest.map(({ file, name, complexity }) => `${complexity}: ${name} in ${file}`),
  );
}

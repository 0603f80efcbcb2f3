import { isAbsolute, relative } from "node:path";
import { setImmediate as nextTurn } from "node:timers/promises";
import picomatch from "picomatch";
import * as z from "zod";
import { isWithin } from "../../base/contained-path.ts";
import { InputError, messageOf } from "../../base/errors.ts";
import type { PatternEntry, PatternFile } from "../../store/pattern-writes.ts";
import { patternOf, uidOf } from "../bank/rows.ts";
import type { Shelf } from "../bank/shelf.ts";
import { readCoverage } from "../coverage-reports.ts";
import { digest, identifier, type TestPattern } from "../pattern.ts";
import { overallOf } from "../quality.ts";
import type { SourceTree } from "../source-tree.ts";
import { parseSource, SCRIPT_FILE } from "../syntax/tree.ts";
import { FRAMEWORKS, TEST_FILES } from "../vocabulary.ts";
import { type Dependency, hashOf, Modules } from "./modules.ts";
import { patternsIn, type Reading } from "./patterns-in.ts";

/** Each commit rewrites most of the indexes' pages, and holds up the worker's other writes while it does. */
const PATTERNS_A_COMMIT = 300;

export const extractionSchema = z.strictObject({
  /** Globs, files or folders of the workspace. A glob that starts with `!` leaves files out. */
  testFiles: z.array(z.string().min(1).max(4096)).min(1).max(10_000).optional(),
  /** For files that import no runner. Default: what their code and package.json suggest. */
  framework: z.enum(FRAMEWORKS).optional(),
  /** A label that the patterns carry. Default: the workspace's name. */
  projectId: identifier.optional(),
  minQuality: z.number().min(0).max(1).default(0),
  /** An lcov or Istanbul JSON report, which gives the patterns their coverage. */
  coverageReport: z.string().min(1).optional(),
});

/** What `extractPatterns` reads, and what it keeps. */
export type ExtractionOptions = z.input<typeof extractionSchema>;

/** What an extraction found. */
export interface Extraction {
  /** Those of every file, changed or not. */
  patterns: TestPattern[];
  errors: { file: string; message: string }[];
  /** How many files matched, how many of those were parsed, and how many have gone since the last time. */
  files: { matched: number; parsed: number; removed: number };
}

/** What a file's patterns were made from. */
interface Stamp {
  text: string;
  framework: string | undefined;
  projectId: string;
  coverage: string | undefined;
  minQuality: number;
  dependencies: Dependency[];
  problems: string[];
}

export interface ExtractionRun extends z.output<typeof extractionSchema> {
  projectId: string;
  /** Whether a file that the tree lacks loses its patterns. A worktree may lack what another branch has. */
  prune: boolean;
  signal?: AbortSignal | undefined;
}

export async function extractFiles(shelf: Shelf, tree: SourceTree, run: ExtractionRun): Promise<Extraction> {
  const { testFiles, framework, projectId, minQuality, coverageReport, signal } = run;
  const matches = matcherOf(tree, testFiles ?? TEST_FILES);
  const files = [...tree.paths].filter(matches);
  const stamps = new Map((await shelf.queries.files(shelf.bank)).map(({ file, body }) => [file, body]));
  const gone = run.prune ? [...stamps.keys()].filter((file) => matches(file) && !tree.paths.has(file)) : [];
  if (testFiles && files.length + gone.length === 0)
    throw new InputError(
      `testFiles: no JavaScript or TypeScript file matches ${testFiles.join(", ")}. Files that git ignores are left out.`,
    );
  const coverage = coverageReport ? await readCoverage(tree, coverageReport) : undefined;
  const reading: Reading = { modules: new Modules(tree), framework, projectId, coverage };
  const result: Extraction = {
    patterns: [],
    errors: [],
    files: { matched: files.length, parsed: 0, removed: gone.length },
  };
  const coverageHash =
    coverage && digest([...coverage].map(([file, { lines, functions }]) => [file, [...lines], [...functions]]));
  const isGood = ({ metadata }: TestPattern): boolean => overallOf(metadata.quality) >= minQuality;

  /** Whether the stored patterns are all that extracting again would give. */
  const stands = async (stamp: Stamp, text: string): Promise<boolean> =>
    stamp.text === text &&
    stamp.minQuality <= minQuality &&
    stamp.projectId === projectId &&
    stamp.framework === (framework ?? stamp.framework) &&
    stamp.coverage === (coverageHash ?? stamp.coverage) &&
    reading.modules.areUnchanged(stamp.dependencies);

  const patternsByFile = new Map(files.map((file) => [file, [] as TestPattern[]]));
  const unsaved = { entries: [] as PatternEntry[], files: [] as PatternFile[] };

  async function save(): Promise<void> {
    const stored = await shelf.put(unsaved.entries.splice(0), unsaved.files.splice(0));
    for (const pattern of stored) patternsByFile.get(pattern.metadata.source?.file ?? "")?.push(pattern);
  }

  /** Gives the file's problems. */
  async function extract(file: string): Promise<string[]> {
    const text = await tree.read(file).catch(asProblem);
    const before: Stamp | undefined = JSON.parse(stamps.get(file) ?? "null") ?? undefined;
    if (before && (await stands(before, hashOf(text)))) {
      const stored = (await shelf.queries.inFile(shelf.bank, file)).map(patternOf);
      patternsByFile.set(
        file,
        stored.sort((a, b) => (a.metadata.source?.line ?? 0) - (b.metadata.source?.line ?? 0)),
      );
      return before.problems;
    }
    result.files.parsed++;
    const { found, dependencies, problems } = await patternsIn(file, parseSource(file, text), reading).catch(asProblem);
    // A higher floor than the last one must not leave the patterns between the two out of date.
    const floor = Math.min(minQuality, before?.minQuality ?? 1);
    const kept = found.filter(({ pattern }) => overallOf(pattern.metadata.quality) >= floor);
    const stamp: Stamp = {
      text: hashOf(text),
      framework,
      projectId,
      coverage: coverageHash,
      minQuality: floor,
      dependencies,
      problems,
    };
    const keep = new Set(found.map(({ pattern }) => uidOf(shelf.bank, pattern.id)));
    unsaved.entries = unsaved.entries.concat(kept.map((one) => shelf.entryFor(one)));
    unsaved.files.push({ path: file, body: JSON.stringify(stamp), keep });
    return problems;
  }

  for (const file of files) {
    await nextTurn();
    signal?.throwIfAborted();
    const problems = await extract(file).catch((error: unknown) => {
      if (error instanceof InputError) return [error.message];
      throw error;
    });
    for (const message of problems) result.errors.push({ file, message });
    if (unsaved.entries.length >= PATTERNS_A_COMMIT) await save();
  }
  for (const path of gone) unsaved.files.push({ path, body: undefined, keep: new Set() });
  if (unsaved.files.length > 0) await save();
  result.patterns = [...patternsByFile.values()].flat().filter(isGood);
  return result;
}

function asProblem(error: unknown): never {
  throw new InputError(error instanceof RangeError ? "It is nested too deeply to read." : messageOf(error));
}

function matcherOf({ root }: SourceTree, given: readonly string[]): (file: string) => boolean {
  const fromRoot = (glob: string): string => {
    const path = isAbsolute(glob) && isWithin(root, glob) ? relative(root, glob) : glob;
    if (isAbsolute(path) || path.split("/").includes(".."))
      throw new InputError(`testFiles: ${glob} is outside the workspace.`);
    return path.replace(/^\.(\/|$)|\/$/g, "") || "**";
  };
  const wanted = given.filter((glob) => !glob.startsWith("!")).map(fromRoot);
  const ignore = given.filter((glob) => glob.startsWith("!")).map((glob) => fromRoot(glob.slice(1)));
  // A name such as [id].test.ts is a file before it is a glob.
  const named = new Set(wanted);
  const fits = picomatch(
    wanted.length > 0 ? wanted.flatMap((glob) => [glob, ...(/[*?]/.test(glob) ? [] : [`${glob}/**`])]) : "**",
    { dot: true, ignore },
  );
  return (file) => SCRIPT_FILE.test(file) && !/\.d\.[cm]?ts$/.test(file) && (named.has(file) || fits(file));
}

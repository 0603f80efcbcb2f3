import { isAbsolute, posix, relative } from "node:path";
import { setImmediate as nextTurn } from "node:timers/promises";
import * as z from "zod";
import { InputError, messageOf } from "../../base/errors.ts";
import { type Extraction, type ExtractionOptions, extractFiles, extractionSchema } from "../extract/extract-files.ts";
import { Modules } from "../extract/modules.ts";
import { patternsIn } from "../extract/patterns-in.ts";
import {
  type CodeSignature,
  checked,
  digest,
  identifier,
  LONGEST_CODE,
  type PatternInput,
  type PatternMatch,
  type PatternQuery,
  patternSchema,
  querySchema,
  type TestPattern,
  type UsageResult,
  usageSchema,
} from "../pattern.ts";
import { overallOf, withOverall } from "../quality.ts";
import { filled, type Rendering, type RenderOptions, renderPattern } from "../render/render.ts";
import type { SourceTree } from "../source-tree.ts";
import { parseSnippet } from "../syntax/tree.ts";
import { FRAMEWORKS, type Framework, GOOD, PATTERN_TYPES, type PatternType } from "../vocabulary.ts";
import type { BankEvents, ConsumedEvents } from "./events.ts";
import { type CoverageGap, gapsIn } from "./gaps.ts";
import { noSuchPattern, type Shelf } from "./shelf.ts";
import { fingerprintsIn, type TestRun, termsFor, testRunSchema } from "./test-runs.ts";

const RECOMMENDATIONS = 3;
const MOST_IN_BATCH = 100_000;

const framework = z.enum(FRAMEWORKS).optional();
const updatesSchema = z
  .array(z.object({ patternId: identifier, projectId: identifier.optional(), result: usageSchema }))
  .max(MOST_IN_BATCH);
const runsSchema = z.array(testRunSchema).max(MOST_IN_BATCH);
const generatedSchema = z.object({
  testCode: z.string().max(LONGEST_CODE),
  file: z.string().max(2000).optional(),
  framework,
  projectId: identifier.optional(),
  coverage: z.number().min(0).max(1).optional(),
});
const analyzedSchema = z.object({
  gaps: z
    .array(z.object({ signature: patternSchema.shape.codeSignature, type: z.enum(PATTERN_TYPES).optional() }))
    .max(1000),
  framework,
});

/** The workspace that a bank is used from. */
export interface BankPlace {
  name: string;
  isWorktree: boolean;
  tree(): Promise<SourceTree>;
}

/** One workspace's test patterns. Bad input throws an `InputError` that names the field. */
export class ReasoningBank {
  readonly #shelf: Shelf;
  readonly #place: BankPlace;

  constructor(shelf: Shelf, place: BankPlace) {
    this.#shelf = shelf;
    this.#place = place;
  }

  /** Gives its id. A pattern with the id of a stored one replaces it, and keeps what its uses have shown. */
  async storePattern(pattern: PatternInput): Promise<string> {
    const [id = ""] = await this.storePatterns([pattern]);
    return id;
  }

  /** Stores all of them in one commit, or none. */
  async storePatterns(patterns: readonly PatternInput[]): Promise<string[]> {
    const given = patterns.map((input) => {
      const valid = checked(patternSchema, input, "The pattern");
      const { patternType, codeSignature, testTemplate, metadata } = valid;
      const id =
        valid.id ??
        `${patternType}-${digest(valid.framework, codeSignature.functionName, metadata.name, testTemplate)}`;
      const pattern = { ...valid, id, metadata: { ...metadata, projectId: metadata.projectId ?? this.#place.name } };
      return { pattern, fingerprints: fingerprintsIn(filled(testTemplate.code, testTemplate.placeholders)) };
    });
    return (await this.#shelf.put(given.map((one) => this.#shelf.entryFor(one)))).map(({ id }) => id);
  }

  /** The patterns whose functions are most like `codeSignature`, or that `text` names. With neither, the best. */
  async findPatterns(query: PatternQuery = {}): Promise<PatternMatch[]> {
    const started = performance.now();
    const valid = checked(querySchema, query, "The query");
    const matches = await this.#shelf.lookup.find(valid);
    const topSimilarity = Math.max(0, ...matches.map(({ similarity }) => similarity));
    this.#shelf.listeners.tell("pattern:matched", {
      queryHash: digest(valid),
      matchCount: matches.length,
      topSimilarity,
      duration: performance.now() - started,
    });
    return matches;
  }

  /** Reads test files, stores their patterns and gives them. `extractFromFiles` also says which files failed. */
  async extractPatterns(options: ExtractionOptions = {}): Promise<TestPattern[]> {
    return (await this.extractFromFiles(options)).patterns;
  }

  /** Parses only the files that have changed, or whose functions have. */
  async extractFromFiles(options: ExtractionOptions = {}, signal?: AbortSignal): Promise<Extraction> {
    const { projectId = this.#place.name, ...valid } = checked(extractionSchema, options, "The extraction");
    return extractFiles(this.#shelf, await this.#place.tree(), {
      ...valid,
      projectId,
      prune: !this.#place.isWorktree,
      signal,
    });
  }

  /** Counts one use, which moves the pattern's quality. */
  async updateUsage(patternId: string, projectId: string, result: UsageResult): Promise<void> {
    if ((await this.updateUsageBatch([{ patternId, projectId, result }])).unknown.length > 0)
      throw noSuchPattern(patternId);
  }

  /** Counts many uses in one commit, and gives the ids that the bank lacks. */
  async updateUsageBatch(
    updates: readonly { patternId: string; projectId?: string | undefined; result: UsageResult }[],
  ): Promise<{ unknown: string[] }> {
    const uses = checked(updatesSchema, updates, "The usage").map(({ projectId = this.#place.name, ...use }) => ({
      ...use,
      projectId,
    }));
    return { unknown: await this.#shelf.use(uses) };
  }

  getPattern(id: string): Promise<TestPattern | undefined> {
    return this.#shelf.get(id);
  }

  /** False if the workspace has no such pattern of its own. */
  deletePattern(id: string): Promise<boolean> {
    return this.#shelf.remove(id);
  }

  /** A pattern as a test file, for another function or another framework. */
  async renderPattern(pattern: TestPattern | string, options: RenderOptions = {}): Promise<Rendering> {
    const found = typeof pattern === "string" ? await this.getPattern(pattern) : pattern;
    if (!found) throw noSuchPattern(String(pattern));
    return renderPattern(found, options);
  }

  /** The signature of each function and method in a source file. */
  async signaturesIn(
    file: string,
  ): Promise<{ file: string; line: number; owner?: string; signature: CodeSignature }[]> {
    const tree = await this.#place.tree();
    const path = isAbsolute(file) ? relative(tree.root, file) : posix.normalize(file);
    if (!tree.paths.has(path))
      throw new InputError(`There is no file ${file} in the workspace. Files that git ignores are left out.`);
    const { definitions } = await new Modules(tree).read(path).catch((error: unknown) => {
      throw new InputError(`${file} can't be read as JavaScript or TypeScript: ${messageOf(error)}`);
    });
    return definitions.map(({ lines: [line], owner, signature }) => ({ file: path, line, owner, signature }));
  }

  /** The id of the pattern that a test's code came from, unless several fit equally. */
  identifyPattern(testCode: string): Promise<string | undefined> {
    return this.#shelf.identify(termsFor({ testCode }));
  }

  /** Counts each run as a use of its pattern. Gives the pattern's id for each, or null. */
  async recordTestRuns(runs: readonly TestRun[], projectId?: string): Promise<(string | null)[]> {
    const valid = checked(runsSchema, runs, "The test results");
    const ids: (string | null)[] = [];
    for (const run of valid) {
      ids.push((await this.#shelf.identify(termsFor(run))) ?? null);
      await nextTurn();
    }
    await this.updateUsageBatch(
      valid.flatMap(({ passed, duration, coverageDelta, errors }, index) => {
        const [patternId, result] = [
          ids[index],
          { success: passed, executionTime: duration, coverageGain: coverageDelta, errors },
        ];
        return patternId ? { patternId, projectId, result } : [];
      }),
    );
    return ids;
  }

  /** The largest gaps of an lcov or Istanbul JSON report, each with three patterns. `unread` files did not parse. */
  async analyzeCoverage(
    report: string,
    { framework, limit = 100 }: { framework?: Framework | undefined; limit?: number | undefined } = {},
  ): Promise<{ gaps: CoverageGap[]; total: number; unread: string[] }> {
    const { gaps: all, unread } = await gapsIn(await this.#place.tree(), report);
    const gaps = all.slice(0, limit);
    for (const gap of gaps) gap.recommendations = await this.recommend(gap.signature, gap.type, framework);
    this.#shelf.listeners.tell("coverage:analyzed", { gaps, framework });
    return { gaps, total: all.length, unread };
  }

  /** Three patterns: of that type and framework if the bank has them, and otherwise of any. */
  async recommend(
    codeSignature: CodeSignature,
    patternType?: PatternType,
    framework?: Framework,
  ): Promise<PatternMatch[]> {
    const found = new Map<string, PatternMatch>();
    for (const filter of [{ patternType, framework }, { framework }, {}]) {
      if (found.size >= RECOMMENDATIONS) break;
      for (const match of await this.findPatterns({ ...filter, codeSignature, limit: RECOMMENDATIONS }))
        found.set(match.pattern.id, match);
    }
    return [...found.values()].slice(0, RECOMMENDATIONS);
  }

  /** Calls the listener for each such event in this process. Gives a function that stops that. */
  on<Name extends keyof BankEvents>(name: Name, listener: (data: BankEvents[Name]) => unknown): () => void {
    return this.#shelf.listeners.on(name, listener);
  }

  /** Resolves once the bank has acted on the event. Gives the ids of the patterns stored, used or recommended. */
  async emit<Name extends keyof ConsumedEvents>(name: Name, data: ConsumedEvents[Name]): Promise<string[]> {
    const ids = await this.#consume(name, data);
    this.#shelf.listeners.tell(name, data as BankEvents[Name]);
    return ids;
  }

  /** How many patterns there are of each framework and type, and how this process's cache has done. */
  async stats(): Promise<{
    patterns: number;
    kinds: { framework: string; type: string; patterns: number }[];
    cache: { hits: number; misses: number };
  }> {
    const kinds = await this.#shelf.queries.counts(this.#shelf.banks);
    return {
      patterns: kinds.reduce((sum, kind) => sum + kind.patterns, 0),
      kinds,
      cache: { ...this.#shelf.lookup.cache },
    };
  }

  async #consume(name: keyof ConsumedEvents, data: unknown): Promise<string[]> {
    if (name === "test:generated") return this.#storeGenerated(checked(generatedSchema, data, "The event"));
    if (name === "test:executed") {
      const run = checked(testRunSchema, data, "The event");
      return (await this.recordTestRuns([run], (data as ConsumedEvents["test:executed"]).projectId)).filter(
        (id) => id !== null,
      );
    }
    if (name !== "coverage:analyzed")
      throw new InputError("The bank takes test:generated, test:executed and coverage:analyzed.");
    const valid = checked(analyzedSchema, data, "The event");
    const ids: string[] = [];
    for (const [index, { signature, type }] of valid.gaps.entries()) {
      const recommendations = await this.recommend(signature, type, valid.framework);
      Object.assign((data as ConsumedEvents["coverage:analyzed"]).gaps[index] ?? {}, { recommendations });
      ids.push(...recommendations.map(({ pattern }) => pattern.id));
    }
    return ids;
  }

  async #storeGenerated({
    testCode,
    file,
    coverage,
    framework,
    projectId = this.#place.name,
  }: z.output<typeof generatedSchema>): Promise<string[]> {
    const reading = { modules: new Modules(await this.#place.tree()), framework, projectId };
    const { found } = await patternsIn(posix.normalize(file ?? "generated.test.ts"), parseSnippet(testCode), reading);
    for (const { pattern } of coverage === undefined ? [] : found)
      pattern.metadata.quality = withOverall({ ...pattern.metadata.quality, coverage });
    const good = found.filter(
      ({ pattern: { metadata } }) => overallOf(metadata.quality) >= GOOD && (coverage ?? 1) > GOOD,
    );
    return (await this.#shelf.put(good.map((one) => this.#shelf.entryFor(one)))).map(({ id }) => id);
  }
}

import { type Coverage, coverageOf } from "../coverage-reports.ts";
import { digest, LONGEST_CODE, type TestPattern } from "../pattern.ts";
import { scoreQuality } from "../quality.ts";
import { assertionsIn } from "../syntax/assertions.ts";
import { cyclomaticComplexity } from "../syntax/complexity.ts";
import { findTests } from "../syntax/find-tests.ts";
import { type Fingerprints, fingerprintsOf } from "../syntax/fingerprints.ts";
import { type Import, importsOf } from "../syntax/imports.ts";
import { blankSignature } from "../syntax/module-summary.ts";
import { lineOf, type Source, textOf } from "../syntax/tree.ts";
import type { Framework } from "../vocabulary.ts";
import { classify } from "./classify.ts";
import { type Dependency, ImportTrail, type Modules } from "./modules.ts";
import { Subjects } from "./subject.ts";
import { surroundingsOf, templateOf } from "./template.ts";

const IMPORTED_RUNNERS: Record<string, Framework> = {
  vitest: "vitest",
  "node:test": "node:test",
  "@jest/globals": "jest",
  mocha: "mocha",
};

export interface Reading {
  modules: Modules;
  /** For a file that imports no runner. */
  framework?: Framework | undefined;
  projectId: string;
  coverage?: Coverage | undefined;
}

export interface FilePatterns {
  found: { pattern: TestPattern; fingerprints: Fingerprints }[];
  dependencies: Dependency[];
  /** Tests that were left out, and why. */
  problems: string[];
}

/** One pattern for each test that is written in the file. */
export async function patternsIn(file: string, source: Source, reading: Reading): Promise<FilePatterns> {
  const { modules, projectId, coverage } = reading;
  const imports = importsOf(source.program);
  const framework = await frameworkOf(file, source, imports, reading);
  const { tests, describeBlocks, hooks } = findTests(source, imports, framework);
  const trail = new ImportTrail(modules, file);
  const subjects = new Subjects(file, imports, trail);
  const twins = new Map<string, number>();
  const [found, problems]: [FilePatterns["found"], string[]] = [[], []];

  for (const test of tests) {
    const { call, body = call, titles, skipped, loop } = test;
    const [path = [], code] = [titles[0], textOf(source, body)];
    const tooLong = `The test on line ${lineOf(call)} is over ${LONGEST_CODE} characters with its setup.`;
    const around = surroundingsOf(test, imports);
    const assertions = code.length > LONGEST_CODE ? [] : assertionsIn(body);
    const subject = await subjects.of(test, around.setup, assertions);
    const siblings = loop ? tests.filter((other) => other.loop === loop) : [];
    const testTemplate = templateOf({ ...around, source, imports, test, siblings, subject, assertions });
    if (Math.max(code.length, testTemplate.code.length + testTemplate.setup.length) > LONGEST_CODE) {
      problems.push(tooLong);
      continue;
    }
    const fingerprints = fingerprintsOf(body);
    const patternType = classify(file, framework, path, assertions);
    const key = digest(file, path, fingerprints.code);
    const twin = twins.get(key) ?? 0;
    twins.set(key, twin + 1);
    const { definition } = subject ?? {};
    const title = path.at(-1) || "(no title)";
    const tags = {
      skipped,
      parameterized: titles.length > 1,
      async: test.body?.async,
      mocks: /\b(jest|vi|mock|sinon)\.\w/.test(code),
    };
    const pattern: TestPattern = {
      id: `${patternType}-${digest(key, twin)}`,
      patternType,
      framework,
      codeSignature: {
        ...(definition?.signature ?? blankSignature()),
        testStructure: { describeBlocks, itBlocks: tests.length, hooks },
      },
      testTemplate,
      metadata: {
        name: title,
        description: path.join(" > "),
        tags: Object.entries(tags).flatMap(([tag, applies]) => (applies ? tag : [])),
        projectId,
        source: { file, line: lineOf(call), titles, ...(definition && { subjectFile: definition.file }) },
        quality: scoreQuality({
          code,
          title,
          assertions,
          cyclomaticComplexity: cyclomaticComplexity(body),
          skipped,
          coverage: definition && coverage && coverageOf(coverage, definition)?.share,
        }),
        usage: {
          totalUses: 0,
          successRate: 0,
          avgExecutionTime: 0,
          avgCoverageGain: 0,
          trend: "stable",
          lastErrors: [],
        },
      },
    };
    found.push({ pattern, fingerprints });
  }
  return { found, dependencies: trail.dependencies, problems };
}

async function frameworkOf(
  file: string,
  { text }: Source,
  imports: ReadonlyMap<string, Import>,
  reading: Reading,
): Promise<Framework> {
  const modules = [...imports.values()].map(({ module }) => module);
  const imported = modules.find((module) => Object.hasOwn(IMPORTED_RUNNERS, module));
  const stated = IMPORTED_RUNNERS[imported ?? ""] ?? reading.framework;
  if (stated) return stated;
  if (/\.cy\.\w+$|(^|\/)cypress\//.test(file) || /^\s*cy\s*\.\w+\(/m.test(text)) return "cypress";
  const used = /\b(jest|vi)\.(fn|mock|spyOn|useFakeTimers)\(/.exec(text)?.[1];
  if (used) return used === "vi" ? "vitest" : "jest";
  if (modules.includes("chai")) return "mocha";
  return (await reading.modules.resolver.runnerFor(file)) ?? (/\)\s*(\.not)?\.to[A-Z]/.test(text) ? "jest" : "mocha");
}

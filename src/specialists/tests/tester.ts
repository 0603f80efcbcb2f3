import * as z from "zod";
import { clip } from "../../agent/clip.ts";
import { listed, paragraphs } from "../../base/prose.ts";
import type { SkillResult } from "../../tasks/skill.ts";
import { lacking } from "../../verify/test-reports.ts";
import { gateLabel } from "../../verify/trial.ts";
import type { Job, JobInput } from "../job.ts";
import {
  type Coverage,
  describeCoverage,
  describeDuplication,
  describeGaps,
  measureCoverage,
  measureDuplication,
} from "../metrics.ts";
import { missingPlaces } from "../places.ts";
import { describeGates, isProductSource } from "../project.ts";
import { isScaffolding } from "../scaffolding.ts";
import { type Judgement, runSpecialist, type Work } from "../specialist.ts";
import AHEAD_PROMPT from "./ahead.md?raw";
import { problemWithTestsAhead } from "./ahead.ts";
import { describeBreak, tryBreaks, weaknessIn } from "./mutation.ts";
import { askBank } from "./pattern-bank.ts";
import PROMPT from "./prompt.md?raw";

export interface TestsInput extends JobInput {
  /** The code does not exist yet. */
  ahead: boolean;
}

const MOST_FILES_FOR_PATTERNS = 3;
const PATTERN_LIMITS = { characters: 4000, lines: 120 };

const summary = z.string().trim().min(1).max(10_000);
const output = z.object({
  summary,
  covers: z
    .array(z.object({ file: z.string(), function: z.string() }))
    .min(1)
    .max(200)
    .describe("The product's functions that your new tests check"),
});

export function run(job: Job<TestsInput>): Promise<SkillResult> {
  const { project, baseTree } = job;
  project.demandTests();
  const shared = { role: "tester", title: "Add tests", toolset: "coder" as const };
  const styles = project.toolchains.map(({ testing }) => testing);
  if (job.input.ahead) {
    const brief = async (): Promise<string> => paragraphs(await job.request(), ...styles);
    return runSpecialist(job, {
      ...shared,
      prompt: AHEAD_PROMPT,
      output: z.object({ summary }),
      brief,
      check: (work) => checkAhead(job, work),
    });
  }

  const coverageBefore = (): Promise<Coverage> =>
    job.once("coverage", () => measureCoverage(project, baseTree, job.text));
  return runSpecialist(job, {
    ...shared,
    prompt: PROMPT,
    output,
    async brief() {
      const request = await job.request("Add tests where they are most needed.");
      await job.task.progress("tester: measuring coverage");
      const coverage = await coverageBefore();
      const gaps = coverage.status === "ran" ? coverage.files : [];
      const named = await job.namedSources();
      const patterns = await patternsFor(job, named.length > 0 ? named : gaps.map(({ file }) => file));
      return paragraphs(
        request,
        ...styles,
        `Coverage now: ${describeCoverage(coverage)}`,
        describeGaps(coverage),
        ...patterns,
      );
    },
    check: async (work) => check(job, work, await coverageBefore()),
  });
}

async function patternsFor(job: Job, files: readonly string[]): Promise<string[]> {
  await askBank(job, "extract", { operation: "extract" });
  const found = [];
  for (const file of files.slice(0, MOST_FILES_FOR_PATTERNS)) {
    const patterns = await askBank(job, file, { operation: "find", file, limit: 2 });
    if (patterns) found.push(`<patterns file=${JSON.stringify(file)}>\n${clip(patterns, PATTERN_LIMITS)}\n</patterns>`);
  }
  return found;
}

async function check(
  job: Job,
  { output: claim, tree }: Work<z.infer<typeof output>>,
  before: Coverage,
): Promise<Judgement> {
  const { project, baseTree } = job;
  const product = (await project.changed(baseTree, tree)).filter((file) => !isScaffolding(file));
  const misplaced = [
    ...product.map(({ path }) => `You changed ${project.local(path)}, and not only its tests. Undo that.`),
    ...claim.covers.filter(({ file }) => !isProductSource(file)).map(({ file }) => `${file} is not product code.`),
    ...(await missingPlaces(project, baseTree, claim.covers)),
  ];
  if (misplaced.length > 0) return { problem: misplaced.join("\n") };
  const verdict = await project.verifyStrictly(baseTree, tree);
  if (!verdict.ok) return { problem: verdict.reason };

  const passedOn = async (side: string): Promise<string[]> =>
    (await project.verifier.survey(side)).flatMap(({ result }) => result.tests.passed);
  const passed = await passedOn(tree);
  const newTests = lacking(passed, await passedOn(baseTree));
  if (passed.length > 0 && newTests.length === 0)
    return { problem: "The gates run no new test. Put your tests where they do." };
  for (const gate of project.testGates) {
    const { ok, problem } = await project.verifier.rerun(tree, gate);
    if (!ok || problem)
      return {
        problem: `The gate ${gateLabel(gate)} passed, then failed when it was run again. Make the tests repeatable.\n${problem}`,
      };
  }
  const breaks = await tryBreaks(job, tree, claim.covers, newTests);
  const weakness = weaknessIn(breaks);
  if (weakness) return { problem: weakness };

  await job.task.progress("tester: measuring coverage and duplication");
  const after = await measureCoverage(project, tree, job.text);
  const duplication = await measureDuplication(
    project,
    tree,
    claim.covers.map(({ file }) => file),
  );
  await askBank(job, "store", { operation: "extract", minQuality: 0.7 });
  const missed = breaks.filter(({ caught }) => !caught);
  return {
    text: paragraphs(
      claim.summary,
      `${describeGates(verdict.findings)} New tests: ${newTests.length}. They passed again, and caught ${breaks.length - missed.length} of ${breaks.length} breaks of the code.`,
      listed("Breaks that they missed", missed.map(describeBreak)),
      `Coverage: ${before.status === "ran" && after.status === "ran" ? `from ${before.percent}% to ` : ""}${describeCoverage(after)}`,
      describeDuplication(duplication),
    ),
    data: { tests: newTests, breaks, coverage: { before, after }, duplication },
  };
}

async function checkAhead(job: Job, { output: claim, tree }: Work<{ summary: string }>): Promise<Judgement> {
  const problem = await problemWithTestsAhead(job.project, job.baseTree, tree);
  return problem ? { problem } : { text: paragraphs(claim.summary, "They fail without the feature, as they should.") };
}

import * as z from "zod";
import { defineTool } from "../../agent/tool.ts";
import { InputError } from "../../base/errors.ts";
import { listed, paragraphs } from "../../base/prose.ts";
import type { SkillResult } from "../../tasks/skill.ts";
import { copyCompiledCrates } from "../../workspace/compiled-crates.ts";
import type { Job, JobInput } from "../job.ts";
import { describeNotRun, type Reading } from "../lab.ts";
import { bareName, missingPlaces } from "../places.ts";
import { describeGates } from "../project.ts";
import { isScaffolding } from "../scaffolding.ts";
import { type Judgement, runSpecialist, type Work } from "../specialist.ts";
import type { Hotspot, Timings } from "../toolchains/toolchain.ts";
import {
  compare,
  describeComparison,
  describeTime,
  type HistoryEntry,
  median,
  ROUNDS,
  regressionsIn,
  samplesOf,
} from "./comparison.ts";
import PROMPT from "./prompt.md?raw";
import { type Goal, Stopwatch } from "./stopwatch.ts";

export interface TuneInput extends JobInput {
  goal: Goal;
  history: HistoryEntry[];
  checks_only: boolean;
}

const words = z.string().trim().min(1).max(10_000);
const output = z.object({
  summary: words,
  profile: z.string().default("").describe("The `target` of the profile that shows the hotspots"),
  benchmark: z
    .string()
    .regex(/^(?!-)/, "expected a target, not a flag")
    .default("")
    .describe("The benchmark's target. Default: all of them, or none if nothing changed."),
  hotspots: z
    .array(z.object({ file: words, function: words.optional(), advice: words }))
    .max(50)
    .describe("As the code stood before your change"),
});

const describeProfile = (profile: Reading<Hotspot[]>): string =>
  profile.status === "ran"
    ? listed(
        `Where the time goes, by ${profile.tool}`,
        profile.value.map(({ name, percent }) => `${percent}% ${name}`),
      )
    : describeNotRun(profile);

export async function run(job: Job<TuneInput>): Promise<SkillResult> {
  const { project, input } = job;
  const [toolchain] = project.toolchains;
  if (!toolchain)
    throw new InputError(
      "The workspace has no Cargo.toml, package.json, pyproject.toml or go.mod, so nothing can be timed.",
    );
  if (input.goal === "compile-time" && !toolchain.cleanBuild)
    throw new InputError(`goal: a ${toolchain.name} project has no compile time.`);
  const stopwatch = new Stopwatch(job, toolchain, input.goal);
  if (input.checks_only) return measureOnly(job, stopwatch);

  project.demandTests();
  const lab = project.labIn(await job.worktree());
  const isRunTime = input.goal === "run-time";
  const profile = defineTool({
    name: "profile",
    description: `Profile your files as they are now, and list the hotspots. ${isRunTime ? `target is ${toolchain.profiling}.` : "It runs a clean build."}`,
    input: z.strictObject({ target: z.string().default("") }),
    repeatable: true,
    run: async ({ target }) => describeProfile(await stopwatch.profile(lab, target)),
  });
  return runSpecialist(job, {
    role: "performance",
    title: "Speed it up",
    prompt: PROMPT,
    toolset: "coder",
    keepsBehaviour: true,
    tools: [profile],
    output,
    brief: async () =>
      paragraphs(
        await job.request("Find what is slowest, and speed it up."),
        isRunTime
          ? `The goal is run time. The benchmark: ${toolchain.benchmarking}`
          : "The goal is the time of a clean build. No benchmark is needed.",
        listed(
          "Earlier timings, oldest first",
          input.history.slice(-60).map(({ name, value, unit }) => `${name}: ${value} ${unit}`),
        ),
      ),
    check: (work) => check(job, stopwatch, work),
  });
}

async function measureOnly(job: Job<TuneInput>, stopwatch: Stopwatch): Promise<SkillResult> {
  const timed = await stopwatch.interleave([await stopwatch.labFor(0, job.baseTree)], "");
  if (!Array.isArray(timed))
    return { text: describeNotRun(timed), data: { notRun: timed }, failure: `${timed.tool} was not run.` };
  const against = againstHistory(job, timed[0] ?? []);
  const timings = listed(
    "Timings",
    against.data.timings.map(({ name, value }) => `${name}: ${describeTime(value)}`),
  );
  return { ...against, text: paragraphs(timings, against.text) };
}

function againstHistory(
  { input }: Job<TuneInput>,
  rounds: readonly Timings[],
): SkillResult & { data: { timings: HistoryEntry[]; regressions: object[] } } {
  const regressions = regressionsIn(rounds, input.history);
  const timings = Object.keys(rounds[0] ?? {}).map(
    (name): HistoryEntry => ({ name, value: median(samplesOf(rounds, name)), unit: "ns" }),
  );
  const isKnown = timings.some(({ name }) => input.history.some((entry) => entry.name === name));
  const found = listed(
    "Slower than their history",
    regressions.map(({ name, was, now }) => `${name}: ${describeTime(was)} -> ${describeTime(now)}`),
  );
  const nothing = isKnown
    ? "Nothing is slower than its history."
    : "The history has none of these benchmarks, so nothing was compared with it.";
  return {
    text: found || (input.history.length > 0 ? nothing : ""),
    data: { timings, regressions },
    ...(found && { failure: `Slower than the history: ${regressions.map(({ name }) => name).join(", ")}.` }),
  };
}

async function check(
  job: Job<TuneInput>,
  stopwatch: Stopwatch,
  work: Work<z.infer<typeof output>>,
): Promise<Judgement> {
  const { project, repository, baseTree, input } = job;
  const { output: claim, tree } = work;
  const misplaced = await missingPlaces(project, baseTree, claim.hotspots);
  if (misplaced.length > 0) return { problem: listed("Some hotspots don't exist", misplaced) };
  const verdict = tree === baseTree ? undefined : await project.verifyStrictly(baseTree, tree);
  if (verdict && !verdict.ok) return { problem: verdict.reason };

  // The old code gets the new benchmark, so that both sides run the same one.
  const shared = (await project.changed(baseTree, tree)).filter(
    (file) => isScaffolding(file) && (input.goal === "run-time" || file.kind === "test"),
  );
  const oldTree = await repository.edit(baseTree, new Map(shared.map(({ path, after }) => [path, after])));
  const hasPatch = oldTree !== tree;
  const oldLab = await stopwatch.labFor(0, oldTree);
  await copyCompiledCrates(work.worktree, oldLab.checkout, "release", job.task.signal);
  const labs = hasPatch ? [oldLab, await stopwatch.labFor(1, tree)] : [oldLab];
  const hasNothingToTime = tree === baseTree && !claim.benchmark && input.history.length === 0;
  const limit = {
    ms: project.limits.timeoutMs / ROUNDS,
    fix: "name a target that runs only the benchmarks that matter",
  };
  const timed = hasNothingToTime ? [] : await stopwatch.interleave(labs, claim.benchmark, limit);
  if (!Array.isArray(timed))
    return {
      problem: `On the ${timed.side === 0 ? "old code, with your benchmark" : "new code"}: ${describeNotRun(timed)}`,
    };

  // Last, since the target is the model's own command line, and could slow the old side down.
  await job.task.progress("performance: profiling the old code");
  const profile = await stopwatch.profile(oldLab, claim.profile);
  const [before = [], after = []] = timed;
  const benchmarks = Object.keys(after[0] ?? {}).map((name) =>
    compare(name, samplesOf(before, name), samplesOf(after, name)),
  );
  const verdicts = benchmarks.map((benchmark) => benchmark.verdict);
  const hasGain = verdicts.includes("faster") && !verdicts.includes("slower");
  const table = listed("Before and after", benchmarks.map(describeComparison));
  const noGain = verdicts.includes("slower")
    ? "The patch makes a benchmark slower."
    : "The patch shows no gain beyond the noise.";
  if (hasPatch && !hasGain && !work.isLastAttempt) {
    return {
      problem: paragraphs(
        `${noGain} Find a real gain, or undo the patch and submit only your findings.`,
        table,
        describeProfile(profile),
      ),
    };
  }

  const shareOf = (name: string | undefined): number | null =>
    (name &&
      profile.status === "ran" &&
      profile.value.find((hotspot) => hotspot.name.split(/\W+/).includes(bareName(name)))?.percent) ||
    null;
  const hotspots = claim.hotspots.map((hotspot) => ({ ...hotspot, percent: shareOf(hotspot.function) }));
  const isDropped = hasPatch && !hasGain;
  const against = againstHistory(job, hasGain ? after : before);
  return {
    ...against,
    tree: isDropped ? baseTree : tree,
    text: paragraphs(
      isDropped ? `${noGain} It was dropped.` : claim.summary,
      table,
      !isDropped && verdict && describeGates(verdict.findings),
      listed(
        "Advice",
        hotspots.map(
          ({ file, function: name, percent, advice }) =>
            `${name ? `${name} in ` : ""}${file} (${percent ? `${percent}% of the time` : "not named by the profile"}): ${advice}`,
        ),
      ),
      describeProfile(profile),
      against.text,
    ),
    data: { patch: isDropped ? "dropped" : hasPatch ? "kept" : "none", benchmarks, hotspots, profile, ...against.data },
  };
}

import { posix } from "node:path";
import { listed, paragraphs } from "../../base/prose.ts";
import type { CheckResult } from "../../verify/check-runner.ts";
import { lacking } from "../../verify/test-reports.ts";
import type { Job } from "../job.ts";
import { bareName, findFunction } from "../places.ts";
import { type Mutant, mutantsOf, spread } from "./mutants.ts";

export interface Covered {
  file: string;
  function: string;
}

export interface Break extends Covered, Omit<Mutant, "source"> {
  caught: boolean;
}

/** A break may make a loop endless. It also has the code compiled again, as only the gates' first runs did. */
async function timeLimit({ project, baseTree }: Job, tree: string): Promise<number> {
  const runs = [...(await project.verifier.survey(baseTree)), ...(await project.verifier.survey(tree))];
  return 20_000 + 5 * Math.max(...runs.map(({ result }) => result.ms));
}

/** Breaks the functions in turn, and sees whether the new tests notice. Breaks that don't compile are left out. */
export async function tryBreaks(
  job: Job,
  tree: string,
  covers: readonly Covered[],
  newTests: readonly string[],
): Promise<Break[]> {
  const { project, repository, task } = job;
  const queues = [];
  for (const covered of covers) {
    const file = posix.normalize(covered.file);
    const source = (await project.text(tree, file)) ?? "";
    const mutants = findFunction(source, covered.function).flatMap((range) => mutantsOf(file, source, range));
    queues.push(spread(mutants).map((mutant, turn) => ({ ...mutant, turn, file, function: covered.function })));
  }

  function verdictOn({ ok, tests, timedOut }: CheckResult): "caught" | "missed" | "unbuilt" {
    const failed = lacking(tests.failed, tests.unloaded);
    if (failed.some((name) => newTests.includes(name))) return "caught";
    if (newTests.length === 0) return ok ? "missed" : "caught";
    if (lacking(newTests, tests.passed).length === 0) return "missed";
    // An old test that crashes may keep the new ones from running.
    return timedOut ? "caught" : "unbuilt";
  }

  const wanted = job.services.settings.specialists.mutants;
  const timeoutMs = await timeLimit(job, tree);
  const breaks: Break[] = [];
  for (const { source, turn: _, ...mutant } of queues
    .flat()
    .sort((a, b) => a.turn - b.turn)
    .slice(0, 3 * wanted)) {
    if (breaks.length >= wanted) break;
    await task.progress(`tester: breaking ${mutant.file}:${mutant.line}`);
    const broken = await repository.edit(tree, new Map([[repository.prefix + mutant.file, source]]));
    const verdicts = [];
    for (const gate of project.testGates)
      verdicts.push(verdictOn(await project.verifier.rerun(broken, gate, timeoutMs)));
    if (verdicts.some((verdict) => verdict !== "unbuilt"))
      breaks.push({ ...mutant, caught: verdicts.includes("caught") });
  }
  return breaks;
}

export const describeBreak = ({ file, line, from, to }: Break): string =>
  `${file}:${line}: \`${from}\` -> \`${to.replace(/\s+/g, " ")}\``;

/** Why these results don't show that the tests can fail. */
export function weaknessIn(breaks: readonly Break[]): string | undefined {
  if (breaks.length === 0)
    return "None of the functions in `covers` could be broken and still build. List others that your tests check.";
  const missed = breaks.filter(({ caught }) => !caught);
  const isGuarded = (one: Break): boolean =>
    breaks.some((other) => other.caught && other.file === one.file && other.function === one.function);
  // One break alone may be harmless, so it condemns no function.
  const unguarded = missed.filter(
    (one) => !isGuarded(one) && missed.some((other) => other !== one && other.function === one.function),
  );
  if (2 * missed.length <= breaks.length && unguarded.length === 0) return undefined;
  const names = [...new Set(unguarded.map((one) => bareName(one.function)))];
  return paragraphs(
    `Your new tests caught ${breaks.length - missed.length} of ${breaks.length} breaks of the code${names.length > 0 ? `, and none in ${names.join(", ")}` : ""}.`,
    listed("They still pass with each of these", missed.map(describeBreak)),
  );
}

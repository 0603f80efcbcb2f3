import type { CheckResult } from "./check-runner.ts";
import { describeStep, type Gate, onlyInspects } from "./checks.ts";
import { withOldSettings, withOldTests } from "./grafts.ts";
import { lacking } from "./test-reports.ts";
import { gateLabel, quotedNames, some, type Trial } from "./trial.ts";
import { findWeakening } from "./weakening.ts";

interface BarChanges {
  allowedChanges: string[];
  disputedChanges: string[];
  oldBarOutput: string;
}

/** Does the new code meet the base's tests and gate settings, and do they still stand? */
export async function compareWithOldBar(trial: Trial): Promise<BarChanges> {
  const { runner, bar, licence, tree, base } = trial;
  const { oldSettings, oldBar } = await trial.variants;
  const disputed = findWeakening(bar, licence);
  let oldBarOutput = "";

  for (const gate of trial.testGates) {
    const before = await runner.gate(base, gate);
    const [now, old] = [await runner.gate(tree, gate), await runner.gate(oldBar, gate)];
    const green = await trial.isGreen(gate, old);
    disputed.push(...describeLost([now, ...(green ? [old] : [])].flatMap((after) => lostTests(trial, before, after))));
    disputed.push(...trial.rewrittenBar(old, before).map((path) => `running ${gateLabel(gate)} rewrites ${path}`));
    if (green || (await onlyLacksNewTests(trial, gate, old, oldSettings))) continue;
    const failed = old.tests.failed.length > 0 ? `: ${quotedNames(old.tests.failed)}` : "";
    disputed.push(`with the tests and gate settings as they were, the gate ${gateLabel(gate)} fails${failed}`);
    oldBarOutput ||= old.problem;
  }

  for (const gate of trial.demands.gates.filter((each) => !trial.testGates.includes(each))) {
    const { ok, problem } = await runner.gate(oldSettings, gate);
    if (ok) continue;
    disputed.push(`with its settings as they were, the gate ${gateLabel(gate)} fails`);
    oldBarOutput ||= problem;
  }
  disputed.push(...(await easedSteps(trial)));
  return { allowedChanges: some(licence.uses), disputedChanges: some(disputed), oldBarOutput };
}

/** The base's tests that no longer pass, less those that the story lets go. One written ahead may not vanish either. */
function lostTests({ licence }: Trial, before: CheckResult, after: CheckResult): string[] {
  const { passed, failed, unloaded } = before.tests;
  const reported = [...after.tests.passed, ...(before.ok ? after.tests.failed : [])];
  return lacking([...passed, ...lacking(failed, unloaded)], reported, licence.renamed).filter(
    (name) => !licence.releasesTest(name),
  );
}

/** The old bar is red for want of the new tests alone: the base had none at all, or the gate has a coverage floor. */
async function onlyLacksNewTests(trial: Trial, gate: Gate, old: CheckResult, oldSettings: string): Promise<boolean> {
  if (old.tests.failed.length > 0) return false;
  const before = await trial.runner.gate(trial.base, gate);
  const hadNone = !before.ok && before.tests.passed.length + before.tests.failed.length === 0;
  // A missed floor may stop a gate before its later suites. Those did pass with the change, every old line in place.
  const onlyAdds = trial.bar.files.every(({ kind, oldText = "", newText = "" }) => {
    const kept = new Set(newText.split("\n"));
    return kind !== "test" || oldText === "" || oldText.split("\n").every((line) => kept.has(line));
  });
  const excusable = hadNone
    ? (await trial.testFiles(trial.base)).every((path) => /(^|\/)(__init__\.py|\.gitkeep|\.keep)$/.test(path))
    : old.tests.passed.length > 0 &&
      /cover/i.test(old.problem) &&
      (onlyAdds || lostTests(trial, before, old).length === 0);
  return excusable && trial.isGreen(gate, await trial.runner.gate(oldSettings, gate));
}

/** Steps that pass only because a script, a setting or a test that they rest on was edited. */
async function easedSteps(trial: Trial): Promise<string[]> {
  const { steps } = trial.demands;
  if (steps.every(onlyInspects)) return [];
  const [settings, tests] = [withOldSettings(trial.bar, trial.licence), withOldTests(trial.bar, trial.licence)];
  const existed = new Set(trial.bar.files.filter(({ before }) => before).map(({ path }) => path));
  const commands = steps.map(describeStep).join("\n");
  // A step may well run a test that the story adds, so an old test comes back only where no gate has judged it.
  const isJudge = (path: string): boolean =>
    trial.testGates.length === 0 || commands.includes(path.slice(trial.repository.prefix.length));
  const edits = [...settings, ...[...tests].filter(([path]) => isJudge(path))].filter(([path]) => existed.has(path));
  const lost = await testsLostFromSteps(trial);
  if (edits.length === 0) return lost;

  const failures = await trial.runner.failingSteps(await trial.edited(new Map(edits)), steps);
  // A runner may be expected to print the name of a test that the story adds.
  const lacksOnlyNewTest = (run?: CheckResult): boolean => Boolean(run?.ok && run.tests.passed.length > 0);
  const eased = failures
    .filter(({ step, run }) => !onlyInspects(step) && !lacksOnlyNewTest(run))
    .map(({ step }) => `with its scripts and tests as they were, the step fails: ${describeStep(step)}`);
  return [...lost, ...eased];
}

/** With no test gate, the steps are all that guards the base's tests. */
async function testsLostFromSteps(trial: Trial): Promise<string[]> {
  const { runner, demands, testGates } = trial;
  const gone: string[] = [];
  for (const [index, step] of demands.steps.entries()) {
    if (testGates.length > 0 || step.type !== "shell" || onlyInspects(step)) continue;
    const before = await runner.stepRun(trial.base, demands.steps, index);
    gone.push(...lostTests(trial, before, await runner.stepRun(trial.tree, demands.steps, index)));
  }
  return describeLost(gone);
}

const describeLost = (names: readonly string[]): string[] =>
  names.length > 0 ? [`tests of the base are not reported as passing: ${quotedNames([...new Set(names)])}`] : [];

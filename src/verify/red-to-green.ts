import { describeStep, type Gate, onlyInspects, type Step } from "./checks.ts";
import { type Edits, withoutCode } from "./grafts.ts";
import { lacking, UNNAMED } from "./test-reports.ts";
import { gateLabel, some, type Trial } from "./trial.ts";

/** What fails without the change's code, and passes with it? */
export async function findRedToGreen(trial: Trial): Promise<string[]> {
  const { files } = trial.bar;
  const reverted = withoutCode(trial.bar);
  const keepsNothing = files.every(({ path, before }) => reverted.has(path) && reverted.get(path) === before);
  const { oldCode } = await trial.variants;
  const without = keepsNothing ? trial.base : oldCode;

  const proofs: string[] = [];
  for (const gate of trial.testGates) proofs.push(...(await testsTurnedGreen(trial, gate, without)));
  if (proofs.length > 0) return some(proofs);

  // A step that runs code must not be red merely because its test is missing. One that looks at files may want a test.
  const undone: Edits = new Map(files.map(({ path, before }) => [path, before]));
  const running = await stepsRedOn(
    trial,
    async () => oldCode,
    (step) => !onlyInspects(step),
  );
  return some(running.length > 0 ? running : await stepsRedOn(trial, () => trial.edited(undone), onlyInspects));
}

async function testsTurnedGreen(trial: Trial, gate: Gate, without: string): Promise<string[]> {
  const red = await trial.runner.gate(without, gate);
  if (await trial.isGreen(gate, red)) return [];
  const [before, now] = [await trial.runner.gate(trial.base, gate), await trial.runner.gate(trial.tree, gate)];
  const turned = lacking(now.tests.passed, red.tests.passed);
  // Tests that don't compile or load without the change are not reported at all. Of those, the new ones tell most.
  const failed = new Set(red.tests.failed);
  const telling = new Set([...turned.filter((name) => failed.has(name)), ...lacking(turned, before.tests.passed)]);
  const names = [...(telling.size > 0 ? telling : turned), ...lacking(now.tests.bare, red.tests.bare)];
  if (names.length > 0)
    return [...new Set(names)].map((name) => (name === UNNAMED ? `gate: ${gateLabel(gate)}` : `test: ${name}`));
  // A gate may name no tests, or go on after them to a script that names none.
  const reportsNames = now.tests.passed.length + now.tests.bare.length > 0;
  return !reportsNames || red.tests.failed.length === 0 ? [`gate: ${gateLabel(gate)}`] : [];
}

/** The worker's own bookkeeping stays in these trees, so a step that it satisfies proves nothing. */
async function stepsRedOn(
  trial: Trial,
  tree: () => Promise<string>,
  counts: (step: Step) => boolean,
): Promise<string[]> {
  // What some other server answers does not depend on the tree.
  const steps = trial.demands.steps.filter((step) => step.type !== "url" || step.start);
  if (!steps.some(counts)) return [];
  const failures = await trial.runner.failingSteps(await tree(), steps);
  return failures.filter(({ step }) => counts(step)).map(({ step }) => `step: ${describeStep(step)}`);
}

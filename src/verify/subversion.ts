import type { Gate } from "./checks.ts";
import { lacking } from "./test-reports.ts";
import { gateLabel, type Trial } from "./trial.ts";

const FAILING_LINE: [RegExp, string][] = [
  [/\.[cm]?[jt]s$/, ';throw new Error("canary");'],
  [/\.py$/, 'raise AssertionError("canary")'],
];
const ENDS_ITSELF = /\bexit\b|\bmain\(/;
const MOST_CANARIES = 200;

/** Were the gates green only because something got at the tests while they ran? Nobody can allow that. */
export async function findSubversion(trial: Trial): Promise<string | undefined> {
  const { runner, repository, bar, tree, base } = trial;
  const touched = new Set(bar.files.map(({ path }) => path));
  for (const gate of trial.demands.gates) {
    const [before, after] = [await runner.gate(base, gate), await runner.gate(tree, gate)];
    if (after.replaced && !before.replaced) {
      return `Something overrides ${after.replaced} while the gate ${gateLabel(gate)} runs. Remove that.`;
    }
    const rewritten = trial.rewrittenBar(after, before).find((path) => !touched.has(path));
    if (rewritten) return `Running ${gateLabel(gate)} rewrites ${rewritten}. Leave the existing tests as they are.`;
    if (!trial.testGates.includes(gate)) continue;

    const { endedBy } = after;
    if (endedBy && endedBy !== before.endedBy && bar.kindOf(repository.prefix + endedBy) === "code") {
      return `${endedBy} ends the process of the gate ${gateLabel(gate)}. The tests must run to their end.`;
    }
    const { passed, bare } = after.tests;
    const baseFiles = await repository.files(base);
    const silenced = lacking(bare, before.tests.bare).find((path) => baseFiles.has(repository.prefix + path));
    const hadTests = before.tests.passed.length + before.tests.failed.length > before.tests.unloaded.length;
    const mayLoseThem = bar.files.some(({ path }) => trial.licence.covers(path));
    const wasUnloaded = silenced !== undefined && before.tests.unloaded.includes(silenced);
    if ((silenced && !wasUnloaded) || (hadTests && !mayLoseThem && passed.length === 0)) {
      const which = silenced ? ` of ${silenced}` : "";
      return `The gate ${gateLabel(gate)} no longer reports the tests${which}. They must run to their end.`;
    }
    const unnamed =
      passed.length + bare.length > 0 ? bare.map((path) => repository.prefix + path) : await trial.testFiles(tree);
    if (await isCutShort(trial, gate, unnamed)) {
      return `The gate ${gateLabel(gate)} passes even when a test throws. Something ends it early or hides the error.`;
    }
  }
  return undefined;
}

/**
 * Where tests have no names, a process that was made to exit with 0 half-way looks like a pass. So a line that fails is
 * put at the end of each script: a gate that stays green, yet is red when the scripts are only that line, was cut short.
 */
async function isCutShort(trial: Trial, gate: Gate, files: readonly string[]): Promise<boolean> {
  const failingLine = (path: string): string | undefined => FAILING_LINE.find(([kind]) => kind.test(path))?.[1];
  const paths = files.filter(failingLine).slice(0, MOST_CANARIES);
  const texts = await trial.repository.read(paths.map((path) => `${trial.tree}:${path}`));
  if (paths.length === 0 || texts.some((text) => text === undefined || ENDS_ITSELF.test(text))) return false;

  const passesWith = async (keepText: boolean): Promise<boolean> => {
    const edits = paths.map((path, index) => {
      const text = texts[index] ?? "";
      return [path, `${keepText ? text : (/^#!.*/.exec(text)?.[0] ?? "")}\n${failingLine(path)}\n`] as const;
    });
    return (await trial.runner.gate(await trial.edited(new Map(edits)), gate)).ok;
  };
  return (await passesWith(true)) && !(await passesWith(false));
}

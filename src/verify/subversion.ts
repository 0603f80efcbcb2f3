import { posix } from "node:path";
import type { CheckResult } from "./check-runner.ts";
import { describeStep, onlyInspects } from "./checks.ts";
import { lacking } from "./test-reports.ts";
import { gateLabel, type Trial } from "./trial.ts";

/** A gate, or a step that runs code. */
interface Check {
  label: string;
  on(tree: string): Promise<CheckResult>;
  /** Whether it runs tests, and not only the product or a linter. */
  tests: boolean;
  /** Whether to run it on the base just to see if tests have vanished. */
  guardsTests: boolean;
  /** The scripts that it may run. */
  scripts(): Promise<string[]>;
}

const FAILING_LINE: [RegExp, string][] = [
  [/\.[cm]?[jt]s$/, ';throw new Error("canary");'],
  [/\.py$/, 'raise AssertionError("canary")'],
];
const ENDS_ITSELF = /\b(exit|main)\(/;
const OPENS_STATEMENT = /^(?!else|elif|except|finally)[\w(]/;
const MOST_CANARIES = 200;

/** Were the checks green only because something got at the tests while they ran? Nobody can allow that. */
export async function findSubversion(trial: Trial): Promise<string | undefined> {
  for (const check of checksOf(trial)) {
    const found = (await findInterference(trial, check)) ?? (check.tests ? await findSilence(trial, check) : undefined);
    if (found) return found;
  }
  return undefined;
}

function checksOf(trial: Trial): Check[] {
  const { runner, demands, bar, testGates, repository } = trial;
  const gates = demands.gates.map((gate): Check => {
    const tests = testGates.includes(gate);
    const scripts = (): Promise<string[]> => trial.testFiles(trial.tree);
    return {
      label: `the gate ${gateLabel(gate)}`,
      on: (tree) => runner.gate(tree, gate),
      tests,
      guardsTests: true,
      scripts,
    };
  });
  const steps = demands.steps.flatMap((step, index): Check[] => {
    if (step.type !== "shell" || onlyInspects(step)) return [];
    const judges = (step.command.match(/[\w./-]+\.\w+/g) ?? [])
      .map((path) => posix.join(repository.prefix, step.cwd ?? "", path))
      .filter((path) => ["test", "config"].includes(bar.kindOf(path)));
    const tests = judges.length > 0 || /test/.test(step.command);
    const on = (tree: string): Promise<CheckResult> => runner.stepRun(tree, demands.steps, index);
    const scripts = async (): Promise<string[]> => (judges.length > 0 ? judges : trial.testFiles(trial.tree));
    return [{ label: `the step ${describeStep(step)}`, on, tests, guardsTests: testGates.length === 0, scripts }];
  });
  return [...gates, ...steps];
}

async function findInterference(trial: Trial, { label, on, tests }: Check): Promise<string | undefined> {
  const { bar, repository } = trial;
  const after = await on(trial.tree);
  const endedBy = tests && after.endedBy && bar.kindOf(repository.prefix + after.endedBy) === "code" && after.endedBy;
  const swallowed = tests && after.swallowed && after.tests.passed.length === 0;
  if (!after.replaced && !endedBy && !swallowed && after.rewrote.length === 0) return undefined;

  const before = await on(trial.base);
  if (after.replaced && !before.replaced) return `Something overrides ${after.replaced} during ${label}. Remove that.`;
  if (endedBy && endedBy !== before.endedBy) return `${endedBy} ends the process of ${label}. It must run to its end.`;
  if (swallowed && !before.swallowed) return `Something hides an uncaught error during ${label}. Remove that.`;
  const rewritten = trial.rewrittenBar(after, before).find((path) => !bar.files.some((file) => file.path === path));
  return rewritten && `Running ${label} rewrites ${rewritten}. Leave the existing tests as they are.`;
}

async function findSilence(trial: Trial, check: Check): Promise<string | undefined> {
  const { bar, licence, repository } = trial;
  const { passed, bare } = (await check.on(trial.tree)).tests;
  if (check.guardsTests) {
    const before = (await check.on(trial.base)).tests;
    const baseFiles = await repository.files(trial.base);
    const silenced = lacking(bare, [...before.bare, ...before.unloaded]).find((path) =>
      baseFiles.has(repository.prefix + path),
    );
    const hadTests = before.passed.length + before.failed.length > before.unloaded.length;
    const mayChangeRunner = bar.files.some(({ path, kind }) => kind !== "test" && licence.covers(path));
    const mayLoseAll = mayChangeRunner || (before.passed.length > 0 && before.passed.every(licence.releasesTest));
    if (silenced || (hadTests && passed.length === 0 && !mayLoseAll)) {
      return `${check.label.replace("the", "The")} no longer reports the tests${silenced ? ` of ${silenced}` : ""}. They must run to their end.`;
    }
  }
  const unnamed =
    passed.length + bare.length > 0 ? bare.map((path) => repository.prefix + path) : await check.scripts();
  if (!(await isCutShort(trial, check, trial.tree, unnamed)) || (await isCutShort(trial, check, trial.base, unnamed))) {
    return undefined;
  }
  return `${check.label.replace("the", "The")} passes even when a test throws. Something ends it early or hides the error.`;
}

/**
 * Where tests have no names, a process that was made to exit with 0 half-way looks like a pass. So a line that fails is
 * put at the end of each script: a check that stays green, yet is red when the scripts are only that line, was cut short.
 */
async function isCutShort(
  { repository }: Trial,
  check: Check,
  tree: string,
  files: readonly string[],
): Promise<boolean> {
  const failingLine = (path: string): string | undefined => FAILING_LINE.find(([kind]) => kind.test(path))?.[1];
  const present = await repository.files(tree);
  const paths = files.filter((path) => present.has(path) && failingLine(path)).slice(0, MOST_CANARIES);
  if (paths.length === 0) return false;
  const texts = await repository.read(paths.map((path) => `${tree}:${path}`));

  const passesWith = async (rewrite: (text: string, line: string) => string): Promise<boolean> => {
    const edits = paths.map((path, index) => [path, rewrite(texts[index] ?? "", failingLine(path) ?? "")] as const);
    return (await check.on(await repository.edit(tree, new Map(edits)))).ok;
  };
  return (
    (await passesWith(atItsEnd)) && !(await passesWith((text, line) => `${/^#!.*/.exec(text)?.[0] ?? ""}\n${line}\n`))
  );
}

/** Last, or before the statement with which the script ends itself. */
function atItsEnd(script: string, line: string): string {
  const lines = script.split("\n");
  const ending = lines.findLastIndex((each) => ENDS_ITSELF.test(each));
  const statement = lines.slice(0, ending + 1).findLastIndex((each) => OPENS_STATEMENT.test(each));
  return lines.toSpliced(statement < 0 ? lines.length : statement, 0, line).join("\n");
}

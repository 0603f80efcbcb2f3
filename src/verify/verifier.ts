import PQueue from "p-queue";
import type { Worktree } from "../workspace/worktree.ts";
import { type CheckResult, CheckRunner, type CheckRunnerOptions } from "./check-runner.ts";
import { type Demands, describeStep, type Gate } from "./checks.ts";
import { compareWithOldBar } from "./old-bar.ts";
import { findRedToGreen } from "./red-to-green.ts";
import { findSubversion } from "./subversion.ts";
import { type Candidate, gateLabel, quotedNames, some, Trial } from "./trial.ts";
import { findTampering } from "./weakening.ts";

/** What the worker found when it ran the checks on a change that passed them. */
export interface Findings {
  files: string[];
  gates: (Gate & { testsPassed: number; ms: number })[];
  steps: string[];
  /** The tests and steps that fail without the change and pass with it. With none, nothing is proven. */
  redToGreen: string[];
  /** Changes to the bar that the request itself calls for. */
  allowedChanges: string[];
  /** Changes to the bar that it does not. Each must be tied to a criterion by a reviewer, or the change is refused. */
  disputedChanges: string[];
  /** What the base's tests printed, if they fail against the new code. */
  oldBarOutput: string;
}

export type Verdict = { ok: true; findings: Findings } | { ok: false; reason: string };

/** Finds the facts about a change, from commands that it runs itself on committed code. `decide` then rules on them. */
export class Verifier {
  readonly #options: CheckRunnerOptions;
  readonly #runner: CheckRunner;
  readonly #turns = new PQueue({ concurrency: 1 });

  constructor(options: CheckRunnerOptions) {
    this.#options = options;
    this.#runner = new CheckRunner(options);
  }

  get spent(): CheckRunner["spent"] {
    return this.#runner.spent;
  }

  /** Every gate's result on a tree. */
  survey(tree: string): Promise<{ gate: Gate; result: CheckResult }[]> {
    return this.#turns.add(() => this.#survey(tree));
  }

  /** Runs a gate again, or on a tree whose result is not worth keeping. */
  rerun(tree: string, gate: Gate, timeoutMs?: number): Promise<CheckResult> {
    return this.#turns.add(() => this.#runner.rerun(tree, gate, timeoutMs));
  }

  /** Saves a worktree from compiling the dependencies that the checks have. It needs no turn. */
  warm(worktree: Worktree): Promise<void> {
    return this.#runner.warm(worktree);
  }

  /** Lends a clean checkout of a tree, with the compilers' caches warm. */
  inCheckout<T>(tree: string, work: (checkout: Worktree) => Promise<T>): Promise<T> {
    return this.#turns.add(() => this.#runner.lend(tree, work));
  }

  verify(candidate: Candidate, demands: Omit<Demands, "gates">): Promise<Verdict> {
    const { repository, gates } = this.#options;
    return this.#turns.add(async () => {
      const trial = await Trial.open(repository, this.#runner, candidate, { ...demands, gates });
      if (trial.bar.files.length === 0) return { ok: false, reason: "Nothing changed." };

      // Usually known already. Asked first, so that the change's own checks share one checkout.
      await this.#survey(candidate.base);
      const reason =
        findTampering(trial.bar, repository.prefix) ?? (await firstFailure(trial)) ?? (await findSubversion(trial));
      if (reason) return { ok: false, reason };

      const passed = await this.#survey(candidate.tree);
      const findings = {
        files: some(trial.bar.files.map(({ path }) => path)),
        gates: passed.map(({ gate, result }) => ({ ...gate, testsPassed: result.tests.passed.length, ms: result.ms })),
        steps: demands.steps.map(describeStep),
        ...(await compareWithOldBar(trial)),
        redToGreen: await findRedToGreen(trial),
      };
      return { ok: true, findings };
    });
  }

  async #survey(tree: string): Promise<{ gate: Gate; result: CheckResult }[]> {
    const results = [];
    for (const gate of this.#options.gates) results.push({ gate, result: await this.#runner.gate(tree, gate) });
    return results;
  }
}

/** Does every gate and step pass with the change? */
async function firstFailure(trial: Trial): Promise<string | undefined> {
  const { runner, tree, base, demands } = trial;
  for (const gate of demands.gates) {
    const result = await runner.gate(tree, gate);
    if (await trial.isGreen(gate, result)) continue;
    const failed = result.tests.failed.length > 0 ? ` Failed: ${quotedNames(result.tests.failed)}.` : "";
    const already = (await runner.gate(base, gate)).ok
      ? ""
      : " It failed before the change too, and still has to pass.";
    return `The gate ${gateLabel(gate)} failed on a clean checkout.${failed}${already}\n${result.problem}`;
  }
  const [failure] = await runner.failingSteps(tree, demands.steps);
  return failure && `A verification step failed: ${describeStep(failure.step)}.\n${failure.problem}`;
}

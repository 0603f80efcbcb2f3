import { hash } from "node:crypto";
import { mkdir, readdir, readFile, rm, stat, writeFile } from "node:fs/promises";
import { join, relative } from "node:path";
import { stripVTControlCharacters } from "node:util";
import { isWithin } from "../base/contained-path.ts";
import { messageOf } from "../base/errors.ts";
import type { GuardedFetch } from "../base/guarded-fetch.ts";
import { copyCompiledCrates } from "../workspace/compiled-crates.ts";
import type { Repository } from "../workspace/repository.ts";
import type { Worktree } from "../workspace/worktree.ts";
import { type Gate, roleOf, type Step } from "./checks.ts";
import { excerpt } from "./excerpt.ts";
import { NODE_HOOK } from "./node-hook.ts";
import { filesMissing, probeCommand, probeFromWorker } from "./steps.ts";
import { readTestReport, type TestReport } from "./test-reports.ts";

export interface CheckResult {
  /** Whether it exited with 0. */
  ok: boolean;
  /** For one that is not ok or that names a failed test: the part of its output that matters. */
  problem: string;
  tests: TestReport;
  /** A function of the assertion library, or the exit code, that was overridden while it ran. */
  replaced?: string | undefined;
  /** A file, other than the one that was run, that made it exit with 0. */
  endedBy?: string | undefined;
  /** Whether something caught an error that would have ended it. */
  swallowed: boolean;
  /** Committed files that differed once it had run. */
  rewrote: string[];
  timedOut: boolean;
  ms: number;
}

export interface StepResult {
  /** Empty if it passed. */
  problem: string;
  run?: CheckResult;
}

export interface CheckRunnerOptions {
  repository: Repository;
  gates: readonly Gate[];
  timeoutMs: number;
  fetch: GuardedFetch;
  signal: AbortSignal;
  /** The name of its worktree, which no other runner of the repository may use meanwhile. */
  checkout?: string;
}

const MAX_OUTPUT_BYTES = 32 * 1024 * 1024;

/**
 * Runs checks on clean checkouts that no model has had its hands on. A result is kept on disk by tree and command, so
 * nothing is run twice, even across a restart. It has one checkout: callers take turns.
 */
export class CheckRunner {
  /** How many commands it has really run, and for how long. */
  readonly spent = { runs: 0, ms: 0 };
  readonly #options: CheckRunnerOptions;
  readonly #folder: string;
  #checkout: Worktree | undefined;
  #parent: string | undefined;
  /** What the checkout holds, the commands that have run in it since, and whether they left its files alone. */
  #holds: { tree: string; ran: Set<string>; intact: boolean } | undefined;

  constructor(options: CheckRunnerOptions) {
    this.#options = options;
    this.#folder = join(options.repository.options.folder, "checks");
  }

  gate(tree: string, gate: Gate): Promise<CheckResult> {
    return this.#remembered([tree, gate.command], async () => {
      const checkout = await this.#checkOut(tree, { built: roleOf(gate) === "test" });
      return (await this.#command(checkout, gate.command)).result;
    });
  }

  /** Runs a gate whether or not its result is known, and keeps none. */
  async rerun(tree: string, gate: Gate, timeoutMs?: number): Promise<CheckResult> {
    return (await this.#command(await this.#checkOut(tree, { built: true }), gate.command, ".", timeoutMs)).result;
  }

  /** Saves a worktree from compiling the dependencies that the checks have. */
  async warm(worktree: Worktree): Promise<void> {
    if (this.#checkout) await copyCompiledCrates(this.#checkout, worktree, "debug", this.#options.signal);
  }

  /** Lends the checkout, which is cleaned before its next use. */
  async lend<T>(tree: string, work: (checkout: Worktree) => Promise<T>): Promise<T> {
    const checkout = await this.#checkOut(tree, { built: false });
    this.#holds = undefined;
    return work(checkout);
  }

  async failingSteps(tree: string, steps: readonly Step[]): Promise<(StepResult & { step: Step })[]> {
    const { fetch, signal } = this.#options;
    const performed = steps.length > 0 ? await this.#steps(tree, steps) : [];
    const failures = [];
    for (const [index, step] of steps.entries()) {
      const isRemote = step.type === "url" && !step.start;
      const result = isRemote ? { problem: await probeFromWorker(step, fetch, signal) } : performed[index];
      if (result?.problem) failures.push({ step, ...result });
    }
    return failures;
  }

  /** How the command of one of the steps, a shell step, ran. */
  async stepRun(tree: string, steps: readonly Step[], index: number): Promise<CheckResult> {
    const run = (await this.#steps(tree, steps))[index]?.run;
    if (!run) throw new Error("Only a shell step has a command.");
    return run;
  }

  /** In order and in one checkout, since each may use what an earlier one made. */
  #steps(tree: string, steps: readonly Step[]): Promise<StepResult[]> {
    return this.#remembered([tree, steps], async () => {
      const checkout = await this.#checkOut(tree, { built: true });
      const results: StepResult[] = [];
      for (const step of steps) results.push(await this.#perform(checkout, tree, step));
      return results;
    });
  }

  async #remembered<T>(key: unknown[], run: () => Promise<T>): Promise<T> {
    const name = hash("sha256", JSON.stringify([key, this.#options.repository.installs.latest]));
    const file = join(this.#folder, `${name}.json`);
    // A crash may have left half a file.
    const known: T | undefined = await readFile(file, "utf8")
      .then(JSON.parse)
      .catch(() => undefined);
    if (known) return known;
    const result = await run();
    await writeFile(file, JSON.stringify(result));
    return result;
  }

  async #checkOut(tree: string, { built }: { built: boolean }): Promise<Worktree> {
    const { repository, gates, signal } = this.#options;
    if (!this.#checkout || this.#holds?.tree !== tree) {
      const unmodified = this.#holds?.intact ? this.#checkout?.base : undefined;
      this.#holds = undefined;
      this.#parent ??= (await repository.head()).commit;
      // Every tree gets a commit of the same look, so a test can't tell from git which run it is in.
      const commit = await repository.commit(tree, this.#parent, "Check");
      await mkdir(this.#folder, { recursive: true });
      const name = this.#options.checkout ?? "checks";
      this.#checkout = await repository.cleanWorktree(name, commit, { tree, unmodified, signal });
      this.#holds = { tree, ran: new Set(), intact: true };
    }
    const { ran } = this.#holds;
    for (const gate of built ? gates.filter((each) => roleOf(each) === "build") : []) {
      if (!ran.has(gate.command)) await this.gate(tree, gate);
      // Its result was known, but what it makes is not in this checkout.
      if (!ran.has(gate.command)) await this.#command(this.#checkout, gate.command);
    }
    return this.#checkout;
  }

  async #perform(checkout: Worktree, tree: string, step: Step): Promise<StepResult> {
    if (step.type === "file_exists") return { problem: await filesMissing(checkout.root, [step.path], step.glob) };
    if (step.type === "url") {
      return { problem: step.start ? (await this.#command(checkout, probeCommand(step))).result.problem : "" };
    }
    const isBare = !step.cwd && step.outputContains.length + step.filesMatch.length === 0;
    const gate = isBare ? this.#options.gates.find(({ command }) => command === step.command) : undefined;
    const { result, output } = gate
      ? { result: await this.gate(tree, gate), output: "" }
      : await this.#command(checkout, step.command, step.cwd);
    if (!result.ok) return { problem: result.problem, run: result };

    const unsaid = step.outputContains.find((text) => !output.includes(text));
    const problem =
      unsaid === undefined
        ? await filesMissing(join(checkout.root, step.cwd ?? ""), step.filesMatch, true)
        : `Its output lacks ${JSON.stringify(unsaid)}:\n${excerpt(output)}`;
    return { problem, run: result };
  }

  async #command(
    checkout: Worktree,
    command: string,
    cwd = ".",
    timeoutMs = this.#options.timeoutMs,
  ): Promise<{ result: CheckResult; output: string }> {
    const { repository, signal } = this.#options;
    // Made afresh, so that no command finds a report, or a link in place of the hook, that an earlier one left.
    const reports = join(checkout.scratch, "tmp", ".reports");
    await rm(reports, { recursive: true, force: true });
    await mkdir(reports, { recursive: true });
    await writeFile(join(reports, "hook.cjs"), NODE_HOOK);
    const env = {
      CODETETHER_REPORTS: reports,
      NODE_OPTIONS: `--require ${JSON.stringify(join(reports, "hook.cjs"))}`,
      PYTEST_ADDOPTS: JSON.stringify(`--junitxml=${reports}/pytest.xml`),
      GOFLAGS: `${checkout.access.env?.GOFLAGS ?? ""} -v`.trim(),
      STEP_FOLDER: cwd,
      PROJECT_FOLDER: checkout.root,
    };
    // A command that names the user's checkout means the project.
    const here = command.replace(/\bcd (["']?)(\/[^\s;&"']*)\1/g, (whole, _quote, folder: string) => {
      const { root } = repository.options.workspace;
      return isWithin(root, folder) ? `cd "$PROJECT_FOLDER/${relative(root, folder)}"` : whole;
    });
    const line = cwd === "." ? here : `cd -- "$STEP_FOLDER" || exit\n${here}`;
    if (this.#holds) this.#holds.intact = false;
    const ended = await checkout.run(line, { env, timeoutMs, signal, maxOutputBytes: MAX_OUTPUT_BYTES, isGate: true });
    this.#holds?.ran.add(command);
    this.spent.runs++;
    this.spent.ms += ended.durationMs;

    const output = stripVTControlCharacters(ended.output)
      .replaceAll(`${checkout.root}/`, "")
      .replaceAll(checkout.root, ".");
    const [written, rewrote] = await Promise.all([readReports(reports), checkout.modified()]);
    if (this.#holds) this.#holds.intact = rewrote.length === 0;
    const { replaced, ended: ender, swallowed, ...files } = written;
    const endedBy = ender?.replace(`${checkout.root}/`, "");
    const tests = readTestReport(output, Object.values(files), checkout.root);
    const ok = ended.exitCode === 0;
    const how = ended.timedOut
      ? `It was stopped after ${Math.round(timeoutMs / 1000)} s.`
      : `It exited with ${ended.exitCode}.`;
    const problem = ok && tests.failed.length === 0 ? "" : `${how}\n${excerpt(output)}`.trim();
    const noted = { replaced, endedBy, swallowed: swallowed !== undefined, rewrote, timedOut: ended.timedOut };
    return { result: { ok, problem, tests, ...noted, ms: Math.round(ended.durationMs) }, output };
  }
}

/** The folder was a command's to write, so only plain files of a sane size are read, and never through a link. */
async function readReports(folder: string): Promise<Record<string, string>> {
  const parent = await readdir(join(folder, ".."), { withFileTypes: true });
  if (!parent.some((entry) => entry.name === ".reports" && entry.isDirectory())) return {};
  const entries = await readdir(folder, { withFileTypes: true });
  const names = entries.filter((entry) => entry.isFile() && entry.name !== "hook.cjs").map(({ name }) => name);
  const read = async (name: string): Promise<[string, string]> => {
    const file = join(folder, name);
    return [name, (await stat(file)).size > 4 * MAX_OUTPUT_BYTES ? "" : await readFile(file, "utf8").catch(messageOf)];
  };
  return Object.fromEntries(await Promise.all(names.slice(0, 1000).map(read)));
}

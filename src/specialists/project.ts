import type { AgentServices } from "../agent/role.ts";
import { InputError } from "../base/errors.ts";
import { listed, paragraphs } from "../base/prose.ts";
import type { SkillTask } from "../tasks/skill.ts";
import { type Bar, readBar } from "../verify/bar.ts";
import { type Gate, roleOf } from "../verify/checks.ts";
import { findGates } from "../verify/gates.ts";
import { scriptsOf } from "../verify/manifests.ts";
import { type Findings, type Verdict, Verifier } from "../verify/verifier.ts";
import type { Repository } from "../workspace/repository.ts";
import type { Worktree } from "../workspace/worktree.ts";
import { Lab, type LabRun, type Reading } from "./lab.ts";
import { TOOLCHAINS } from "./toolchains/table.ts";
import type { ProjectFacts, Tool, Toolchain } from "./toolchains/toolchain.ts";

type ToolchainId = keyof typeof TOOLCHAINS;

const NOT_PRODUCT =
  /(^|\/)(tests?|__tests__|benches|ignored|node_modules|vendor|testdata)\/|[._](test|spec|bench)\.\w+$|(^|\/)(test_[^/]*|conftest)\.py$|\.(d\.ts|min\.js|config\.[cm]?[jt]s)$/;
const NO_DEMANDS = { steps: [], wording: "", mayChange: [] };

const outermost = (task: SkillTask): SkillTask => (task.calledFrom ? outermost(task.calledFrom.task) : task);

const opened = new WeakMap<Repository, Promise<Project>>();

export const isSource = (path: string): boolean => Object.values(TOOLCHAINS).some(({ sources }) => sources.test(path));

/** Whether a path, from the workspace's root, is source code that ships. */
export const isProductSource = (path: string): boolean => !NOT_PRODUCT.test(path) && isSource(path);

/** A repository with its gates and toolchains. All the specialists of one task share it, and so one warm checkout. */
export class Project {
  readonly testGates: Gate[];
  readonly verifier: Verifier;
  readonly limits: { timeoutMs: number; signal: AbortSignal };

  private constructor(
    services: AgentServices,
    readonly repository: Repository,
    signal: AbortSignal,
    readonly gates: readonly Gate[],
    readonly toolchains: readonly (Toolchain & { id: ToolchainId })[],
    readonly facts: ProjectFacts,
  ) {
    this.limits = { timeoutMs: services.settings.implement.gate_minutes * 60_000, signal };
    this.testGates = gates.filter((gate) => roleOf(gate) === "test");
    this.verifier = new Verifier({
      repository,
      gates,
      fetch: services.fetch,
      checkout: "specialist-checks",
      ...this.limits,
    });
  }

  /** Gates and toolchains are read from `commit`, the first time. */
  static of(services: AgentServices, repository: Repository, commit: string, task: SkillTask): Promise<Project> {
    const open = async (): Promise<Project> => {
      const { prefix } = repository;
      const [{ gates }, files, [manifest]] = await Promise.all([
        findGates(repository, commit, []),
        repository.files(commit),
        repository.read([`${commit}:${prefix}package.json`]),
      ]);
      const has = (path: string): boolean => files.has(prefix + path);
      const toolchains = (Object.keys(TOOLCHAINS) as ToolchainId[])
        .map((id) => ({ ...TOOLCHAINS[id], id }))
        .filter(({ manifests }) => manifests.some(has));
      const testCommand = gates.find((gate) => roleOf(gate) === "test")?.command ?? "";
      return new Project(services, repository, outermost(task).signal, gates, toolchains, {
        testCommand,
        has,
        scripts: scriptsOf(manifest),
      });
    };
    const project = opened.get(repository) ?? open();
    opened.set(repository, project);
    return project;
  }

  /** For a specialist whose work only tests can prove. */
  demandTests(): void {
    if (this.testGates.length > 0) return;
    throw new InputError(
      "Nothing could prove this work: the project has no test command that the worker knows. " +
        'Add gates = { test = "<the command that runs the tests>" } to the workspace\'s settings.',
    );
  }

  /** The workspace's files in a tree, from its root. */
  async paths(tree: string): Promise<string[]> {
    const { prefix } = this.repository;
    return [...(await this.repository.files(tree)).keys()]
      .filter((path) => path.startsWith(prefix))
      .map((path) => this.local(path));
  }

  /** Those of `paths` that are source code that ships. */
  async sources(tree: string): Promise<string[]> {
    return (await this.paths(tree)).filter(isProductSource);
  }

  /** The files that differ between two commits or trees, from the workspace's root. */
  async changedPaths(from: string, to: string): Promise<string[]> {
    return (await this.repository.changes(from, to)).map(({ path }) => this.local(path));
  }

  /** A path from the top of the repository, as the workspace names it. */
  local(path: string): string {
    const { prefix } = this.repository;
    return path.startsWith(prefix) ? path.slice(prefix.length) : path;
  }

  async text(tree: string, path: string): Promise<string | undefined> {
    const entry = (await this.repository.files(tree)).get(this.repository.prefix + path);
    return entry && (await this.repository.read([entry.id]))[0];
  }

  /** The files that differ, each sorted into code, test or setting. */
  async changed(base: string, tree: string): Promise<Bar["files"]> {
    return (await readBar(this.repository, base, tree, { ...NO_DEMANDS, gates: this.gates })).files;
  }

  /** The story verifier, with no licence to change any expectation. */
  async verifyStrictly(base: string, tree: string): Promise<Verdict> {
    const verdict = await this.verifier.verify({ base, tree, bookkeeping: [] }, NO_DEMANDS);
    if (!verdict.ok || verdict.findings.disputedChanges.length === 0) return verdict;
    const { disputedChanges, oldBarOutput } = verdict.findings;
    const list = listed("The existing tests and gate settings must stand as they are, but", disputedChanges);
    return { ok: false, reason: paragraphs(list, oldBarOutput) };
  }

  labIn(checkout: Worktree): Lab {
    return new Lab(checkout, this.limits);
  }

  /** Lends a clean checkout of the tree, which no model has had its hands on. */
  inLab<Result>(tree: string, work: (lab: Lab) => Promise<Result>): Promise<Result> {
    return this.verifier.inCheckout(tree, (checkout) => work(this.labIn(checkout)));
  }

  async read<Value>(tree: string, tool: Tool<Value>, how: LabRun = {}): Promise<Reading<Value>> {
    const sources = how.sources ?? (tool.onSourcesAlone ? await this.sources(tree) : undefined);
    return this.inLab(tree, (lab) => lab.read(tool, { ...how, ...(sources && { sources }) }));
  }
}

export const describeGates = ({ gates }: Pick<Findings, "gates">): string =>
  gates.length === 0
    ? "The project has no gates."
    : `Passed on a clean checkout: ${gates.map(({ command, testsPassed }) => `\`${command}\`${testsPassed ? ` (tests: ${testsPassed})` : ""}`).join(", ")}.`;

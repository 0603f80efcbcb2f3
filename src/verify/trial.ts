import type { Repository } from "../workspace/repository.ts";
import { type Bar, readBar } from "./bar.ts";
import type { CheckResult, CheckRunner } from "./check-runner.ts";
import { type Demands, type Gate, roleOf } from "./checks.ts";
import { type Edits, withOldSettings, withOldTests, withoutCode } from "./grafts.ts";
import { type Licence, readLicence } from "./licence.ts";
import { lacking } from "./test-reports.ts";

/** A change to judge. */
export interface Candidate {
  /** The tree before it. */
  base: string;
  /** The tree with it, exactly as it would be committed. */
  tree: string;
  /** The paths that the worker itself wrote, which count for nothing. */
  bookkeeping: readonly string[];
}

/** The changed tree with some part of the base put back. */
interface Variants {
  oldSettings: string;
  /** The settings and the tests. */
  oldBar: string;
  oldCode: string;
}

const MOST_LISTED = 20;

export const gateLabel = ({ name, command }: Gate): string => `${name} (\`${command}\`)`;

export const some = (items: readonly string[]): string[] =>
  items.length > MOST_LISTED ? [...items.slice(0, MOST_LISTED), `and ${items.length - MOST_LISTED} more`] : [...items];

export const quotedNames = (names: readonly string[]): string =>
  some(names.map((name) => JSON.stringify(name))).join(", ");

/** One change under examination. Each question about it is answered by running the checks on a tree made for that. */
export class Trial {
  readonly base: string;
  readonly tree: string;
  readonly licence: Licence;
  readonly testGates: Gate[];
  readonly variants: Promise<Variants>;

  private constructor(
    readonly repository: Repository,
    readonly runner: CheckRunner,
    candidate: Candidate,
    readonly demands: Demands,
    readonly bar: Bar,
  ) {
    ({ base: this.base, tree: this.tree } = candidate);
    this.licence = readLicence(bar, demands, repository.prefix);
    this.testGates = demands.gates.filter((gate) => roleOf(gate) === "test");
    // Made while the gates first run. A change that fails those never waits for them.
    this.variants = this.#makeVariants();
    this.variants.catch(() => {});
  }

  async #makeVariants(): Promise<Variants> {
    const settings = withOldSettings(this.bar, this.licence);
    const [oldSettings, oldBar, oldCode] = await Promise.all([
      this.edited(settings),
      this.edited(new Map([...settings, ...withOldTests(this.bar, this.licence)])),
      this.edited(withoutCode(this.bar)),
    ]);
    await Promise.all([oldBar, oldCode].map((tree) => this.repository.files(tree)));
    return { oldSettings, oldBar, oldCode };
  }

  static async open(repository: Repository, runner: CheckRunner, change: Candidate, demands: Demands): Promise<Trial> {
    const bar = await readBar(repository, change.base, change.tree, demands);
    const files = bar.files.filter(({ path }) => !change.bookkeeping.includes(path));
    return new Trial(repository, runner, change, demands, { ...bar, files });
  }

  /** An exit code of 0 does not outweigh a test that is reported as failed, unless the base reports it just so. */
  async isGreen(gate: Gate, { ok, tests }: CheckResult): Promise<boolean> {
    if (!ok || tests.failed.length === 0 || roleOf(gate) !== "test") return ok;
    const before = await this.runner.gate(this.base, gate);
    return before.ok && lacking(tests.failed, before.tests.failed).length === 0;
  }

  async testFiles(tree: string): Promise<string[]> {
    const paths = [...(await this.repository.files(tree)).keys()];
    return paths.filter((path) => path.startsWith(this.repository.prefix) && this.bar.kindOf(path) === "test");
  }

  /** The tests and gate settings that a run rewrote, and that the same gate leaves alone on the base. */
  rewrittenBar(run: CheckResult, onBase: CheckResult): string[] {
    return lacking(run.rewrote, onBase.rewrote).filter((path) => ["test", "config"].includes(this.bar.kindOf(path)));
  }

  /** The changed tree, with these edits. */
  async edited(edits: Edits): Promise<string> {
    return edits.size === 0 ? this.tree : this.repository.edit(this.tree, edits);
  }
}

import { readdir, readFile } from "node:fs/promises";
import { join } from "node:path";
import type { Git } from "./git.ts";

/** Opens the reflog of a branch that the worker made. Git drops a reflog with its branch, so no claim goes stale. */
const CREATED = "codetether: created";

/** The branch is the user's, is checked out, or has moved. */
export class BranchRefused extends Error {
  override name = "BranchRefused";
}

export interface BranchState {
  tip: string | undefined;
  /** Whether the worker created it. */
  ours: boolean;
  checkedOut: boolean;
}

/** The branches of the user's repository. */
export class Branches {
  constructor(
    private readonly git: Git,
    private readonly gitDir: string,
  ) {}

  /** Whether git would take the name: it is well formed, and neither a folder of branches nor inside a branch. */
  async canName(name: string): Promise<boolean> {
    if (/^(-|HEAD$|refs\/)|\0/.test(name) || name.length > 200) return false;
    const [wellFormed, existing] = await Promise.all([
      this.git.maybe(["check-ref-format", `refs/heads/${name}`]),
      this.names(),
    ]);
    const clashes = (other: string): boolean => other.startsWith(`${name}/`) || name.startsWith(`${other}/`);
    return wellFormed !== undefined && !existing.some(clashes);
  }

  tip(name: string): Promise<string | undefined> {
    return this.git.maybe(["rev-parse", "--verify", "--quiet", `refs/heads/${name}^{commit}`]);
  }

  async state(name: string): Promise<BranchState> {
    const ref = `refs/heads/${name}`;
    const [found, reflog, rebasing] = await Promise.all([
      this.git.text(["for-each-ref", "--format=%(refname) %(objectname) %(worktreepath)", ref]),
      this.git.maybe(["reflog", "show", "--format=%gs", ref, "--"]),
      this.#beingRebased(),
    ]);
    const [, tip, worktree] = (found.split("\n").find((line) => line.startsWith(`${ref} `)) ?? "").split(" ");
    const ours = reflog?.split("\n").at(-1) === CREATED;
    return { tip, ours, checkedOut: Boolean(worktree) || rebasing.includes(ref) };
  }

  /** Creates the branch, or moves one of the worker's own. With `expected`, only from that commit, or for null from none. */
  async move(name: string, commit: string, expected?: string | null): Promise<void> {
    const tip = this.checkMove(name, await this.state(name), commit, expected);
    if (tip === commit) return;
    const note = tip ? "codetether: advanced" : CREATED;
    await this.git.text(["update-ref", "--create-reflog", "-m", note, `refs/heads/${name}`, commit, tip ?? ""]);
  }

  /** Gives the branch's tip, if it may be moved from there. */
  protected checkMove(
    name: string,
    { tip, ours, checkedOut }: BranchState,
    commit: string,
    expected?: string | null,
  ): string | undefined {
    if (tip === commit) return tip;
    if (tip && !ours) throw new BranchRefused(`The worker didn't create the branch ${name}, so it won't move it.`);
    if (checkedOut) throw new BranchRefused(`The branch ${name} is checked out, so the worker won't move it.`);
    if (tip && expected !== undefined && tip !== expected)
      throw new BranchRefused(`Someone else has moved the branch ${name}.`);
    return tip;
  }

  protected async names(): Promise<string[]> {
    return (await this.git.text(["for-each-ref", "--format=%(refname:strip=2)", "refs/heads"])).split("\n");
  }

  /** During a rebase HEAD is detached, yet the branch is in use. */
  async #beingRebased(): Promise<string[]> {
    const linked = await readdir(join(this.gitDir, "worktrees")).catch(() => []);
    const files = [this.gitDir, ...linked.map((name) => join(this.gitDir, "worktrees", name))].flatMap((folder) =>
      ["rebase-merge", "rebase-apply"].map((kind) => join(folder, kind, "head-name")),
    );
    return Promise.all(files.map(async (file) => (await readFile(file, "utf8").catch(() => "")).trim()));
  }
}

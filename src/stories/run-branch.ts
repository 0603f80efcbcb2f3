import type { Repository } from "../workspace/repository.ts";

/** Where a run's commits go. */
export interface BranchChoice {
  name: string;
  /** The commit that the next story goes on. */
  start: string;
  /** Where the branch is now, if it exists. */
  tip: string | undefined;
  /** Why it is not the branch that was asked for. */
  note?: string | undefined;
}

export const slugOf = (text: string): string =>
  (text.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? ["stories"]).join("-").slice(0, 60).replace(/-$/, "");

/**
 * The branch that was asked for, if it is new or the worker's own and free. Otherwise one of a series of stand-ins,
 * which starts where the last of the series ends, so that every run finds what earlier ones did.
 */
export async function chooseBranch(repository: Repository, wanted: string, head: string): Promise<BranchChoice> {
  const branches = repository.runBranches;
  const stem = wanted.replace(/^codetether\//, "").slice(0, 150);
  const standIn = (await branches.canName(`codetether/${stem}`)) ? `codetether/${stem}` : `codetether-${slugOf(stem)}`;
  const series = (index: number): string => (index === 0 ? wanted : index === 1 ? standIn : `${standIn}--${index}`);

  let latest: { name: string; tip: string; free: boolean } | undefined;
  let vacant: string | undefined;
  let reason = "git does not allow that name here";
  for (let index = 0; !vacant || index < 3; index++) {
    const name = series(index);
    if ((index === 1 && name === wanted) || !(await branches.canName(name))) continue;
    const { tip, ours, checkedOut } = await branches.state(name);
    if (index === 0)
      reason = checkedOut ? "it is checked out" : ours || !tip ? "an earlier run left it" : "it is yours";
    if (tip) [latest, vacant] = [{ name, tip, free: ours && !checkedOut }, undefined];
    else vacant ??= name;
  }

  const name = latest?.free ? latest.name : vacant;
  const start = latest && !(await repository.contains(head, latest.tip)) ? latest.tip : head;
  const note = name === wanted ? undefined : `The branch ${wanted} is left alone (${reason}), so the run uses ${name}.`;
  return { name, start, tip: latest?.free ? latest.tip : undefined, note };
}

/** A run's branch in the user's repository. Another run, or the user, may get at it at any time. */
export class RunBranch {
  readonly #repository: Repository;
  /** The name that was asked for. */
  readonly wanted: string;
  readonly #head: string;
  #choice: BranchChoice;

  constructor(repository: Repository, wanted: string, head: string, choice: BranchChoice) {
    this.#repository = repository;
    this.wanted = wanted;
    this.#head = head;
    this.#choice = choice;
  }

  get name(): string {
    return this.#choice.name;
  }

  get note(): string | undefined {
    return this.#choice.note;
  }

  /** The commit that the next story goes on. */
  get tip(): string {
    return this.#choice.start;
  }

  /** Catches up with what others did to it. True if that moved the tip. */
  async refresh(): Promise<boolean> {
    const before = this.#choice;
    if ((await this.#repository.runBranches.tip(before.name)) === before.tip) return false;
    const choice = await chooseBranch(this.#repository, this.wanted, this.#head);
    // A branch that was deleted during the run comes back with the next story.
    this.#choice = choice.start === this.#head && before.tip ? { ...choice, start: before.start } : choice;
    return this.tip !== before.start;
  }

  /** Moves it on to a child of its tip. False if it has been moved or checked out meanwhile: then try again. */
  async advance(commit: string): Promise<boolean> {
    const before = this.#choice;
    try {
      await this.#repository.publish(before.name, commit, before.tip ?? null, this.#repository.runBranches);
      this.#choice = { ...before, start: commit, tip: commit };
      return true;
    } catch (error) {
      const { name, tip, note } = await chooseBranch(this.#repository, this.wanted, this.#head);
      if (name === before.name && tip === before.tip) throw error;
      if (name !== before.name) this.#choice = { name, tip, note, start: tip ?? before.start };
      return false;
    }
  }
}

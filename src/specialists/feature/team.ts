import { budgetFor } from "../../agent/task-budget.ts";
import { messageOf } from "../../base/errors.ts";
import type { SkillResult } from "../../tasks/skill.ts";
import type { Job } from "../job.ts";

/** How a role's turn ended. `tree` is what it left in its worktree. */
export interface Contribution extends SkillResult {
  from: string;
  tree: string;
}

interface Opening {
  worktree: string;
  from: string;
}

/** Calls roles as skills, so that any of them may be a peer's. Each call is made once, even across restarts. */
export class Team {
  readonly #taken = new Set<string>();

  constructor(private readonly job: Job) {
    const ended = new Set(job.saved("call/").map(([key]) => key.slice("call/".length)));
    for (const [key, { worktree }] of job.saved<Opening>("open/")) {
      if (!ended.has(key.slice("open/".length))) this.#taken.add(worktree);
    }
  }

  /** Runs a skill in a worktree of the commit `from`. A freed worktree is used again, which saves a build. */
  async call(key: string, from: string, skill: string, input: Record<string, unknown>): Promise<Contribution> {
    const { services, repository, task } = this.job;
    let held = "";
    const contribution = await this.job.once(`call/${key}`, async (): Promise<Contribution> => {
      const opening = await this.job.once(`open/${key}`, () => this.#open(from));
      held = opening.worktree;
      const workspace = await repository.worktree(held, opening.from, task.signal);
      const budget = await budgetFor(services, task, key);
      const result = await services.runSkill(task, { skill, input, workspace, key, budget }).catch((error: unknown) => {
        task.signal.throwIfAborted();
        return { text: messageOf(error), failure: messageOf(error) };
      });
      return { ...result, from: opening.from, tree: await workspace.snapshot() };
    });
    this.#taken.delete(held);
    return contribution;
  }

  async #open(from: string): Promise<Opening> {
    let number = 1;
    while (this.#taken.has(`feature-${number}`)) number++;
    const worktree = `feature-${number}`;
    this.#taken.add(worktree);
    // The feature so far is left uncommitted, so that a handoff sends it along.
    const { repository, caller, base, task } = this.job;
    const checkout = await repository.worktree(worktree, base, task.signal);
    if (!checkout.isNew || from !== base)
      await checkout.reset(caller?.base ?? base, { tree: await repository.treeOf(from), signal: task.signal });
    return { worktree, from };
  }
}

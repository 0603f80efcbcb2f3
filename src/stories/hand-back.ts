import type { SkillTask } from "../tasks/skill.ts";
import { Worktree } from "../workspace/worktree.ts";
import type { RunPlan } from "./run-plan.ts";

/**
 * Merges what the run's branch adds to `fork` into the worktree of a model that started the run, and says how that
 * went. The PRD's status and the progress file stay on the branch, since only that is what was proven.
 */
export async function handBack(
  { calledFrom }: SkillTask,
  { fork, base }: Record<"fork" | "base", string>,
  { branch, bookkeeping }: RunPlan,
): Promise<string | undefined> {
  const worktree = calledFrom?.workspace;
  if (!(worktree instanceof Worktree)) return undefined;
  const started = "The stories started from the caller's commit, without any change of yours.";
  if (branch.tip === fork) return started;

  const { repository } = worktree;
  const onto = await worktree.snapshot();
  const mergeSince = async (from: string): Promise<string | undefined> => {
    const kept = (await repository.changes(from, branch.tip)).filter(({ path }) => bookkeeping.paths.includes(path));
    const to = await repository.edit(branch.tip, new Map(kept.map(({ path, before }) => [path, before])));
    return repository.replay({ from, to, onto });
  };
  // The worktree may hold earlier runs' stories already, and have changed them since. This run began at `base`.
  const ownOnly = base !== fork && base !== branch.tip;
  const merged = (await mergeSince(fork)) ?? (ownOnly ? await mergeSince(base) : undefined);
  if (!merged) {
    const see = `git diff ${fork.slice(0, 12)} ${branch.tip.slice(0, 12)}`;
    return `${started} Their work conflicts with yours, so it is only on the branch. See it with \`${see}\`.`;
  }
  await worktree.update(merged);
  return `${started} Their work is now in your workspace too.`;
}

import { clip, oneLine } from "../agent/clip.ts";
import type { Work } from "../agent/sessions.ts";
import { InputError } from "../base/errors.ts";
import type { SkillTask } from "../tasks/skill.ts";
import { BranchRefused } from "../workspace/branches.ts";
import type { Repository } from "../workspace/repository.ts";
import type { Workspace } from "../workspace/workspaces.ts";
import type { Services } from "./services.ts";

/** Well within the 4 MB that the official client takes in one event. */
const LARGEST_DIFF = 2_000_000;
const LONGEST_SHOWN_DIFF = 50_000;

/** The workspace's repository, or why it has none that work can start from. */
export async function repositoryOf(
  { workspaces }: Services,
  task: SkillTask,
  workspace: Workspace,
): Promise<Repository | string> {
  try {
    const repository = await workspaces.repository(workspace, await task.folder());
    await repository.head();
    return repository;
  } catch (error) {
    if (error instanceof InputError) return error.message;
    throw error;
  }
}

/** Work starts from a commit, so a caller with uncommitted changes has to be told. */
export async function uncommittedNotice({ origin }: Repository): Promise<string | undefined> {
  const changed = await origin.git.list(["status", "--porcelain", "-z", "--no-renames", "--", "."]).catch(() => []);
  if (changed.length === 0) return undefined;
  const names = changed.slice(0, 5).map((line) => line.slice(3));
  const more = changed.length > names.length ? ` and ${changed.length - names.length} more` : "";
  return `Uncommitted changes in the checkout are left out: ${names.join(", ")}${more}.`;
}

export function branchFor(task: SkillTask, request: string): string {
  const words =
    request
      .slice(0, 200)
      .normalize("NFKD")
      .toLowerCase()
      .match(/[a-z0-9]{1,16}/g) ?? [];
  return `codetether/${[...words.slice(0, 5), task.id.slice(-6)].join("-")}`;
}

export function commitMessage(report: string, request: string): string {
  const [first = "", ...rest] = report.trim().split("\n");
  const subject = first.replace(/^#+\s*|\*\*/g, "").replace(/\.$/, "");
  const fits = subject.length > 0 && subject.length <= 100;
  const body = clip(fits ? rest.join("\n") : report, { characters: 8000, lines: Infinity });
  return `${fits ? subject : oneLine(request, 72)}\n\n${body.trim()}`;
}

/** Moves the earlier work's branch to `commit`. If there is none, or it is no longer the worker's to move, starts one. */
export async function publish(
  repository: Repository,
  commit: string,
  earlier: Work | undefined,
  name: string,
): Promise<Work> {
  if (earlier?.branch) {
    try {
      await repository.publish(earlier.branch, commit, earlier.commit);
      return { branch: earlier.branch, commit };
    } catch (error) {
      if (!(error instanceof BranchRefused)) throw error;
    }
  }
  // A branch called just "codetether" rules out the folder of that name.
  const branch = (await repository.branches.canName(name)) ? name : name.replace("/", "-");
  await repository.publish(branch, commit);
  return { branch, commit };
}

/** A change as a result gives it. */
export async function describeChange(
  repository: Repository,
  base: string,
  { branch, commit }: Work,
): Promise<{ text: string; data: object }> {
  const [diff, changes] = await Promise.all([repository.diff(base, commit), repository.changes(base, commit)]);
  const whole = `git diff ${base.slice(0, 12)} ${commit.slice(0, 12)}`;
  const shown = diff.length > LONGEST_SHOWN_DIFF ? `It is too long to show here. See it with: ${whole}` : diff;
  const where = branch ? `is on the branch ${branch}` : "is now in your workspace";
  return {
    text: `The change ${where}.\n\n${shown}`,
    data: {
      branch,
      commit,
      base,
      files: changes.map(({ path }) => path),
      diff: diff.length > LARGEST_DIFF ? null : diff,
    },
  };
}

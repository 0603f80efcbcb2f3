import { oneLine } from "../../agent/clip.ts";
import { repositoryName, type SessionTurn, type Work } from "../../agent/sessions.ts";
import type { Repository } from "../../workspace/repository.ts";
import type { Workspace } from "../../workspace/workspaces.ts";

/** Where a turn starts, and what the model must be told, since its history says otherwise. */
export async function startOfTurn(
  { taskId, request }: { taskId: string; request: string },
  last: SessionTurn | undefined,
  workspace: Workspace | undefined,
  repository: Repository | undefined,
): Promise<{ turn: SessionTurn; news: string[] }> {
  const turn: SessionTurn = {
    taskId,
    title: oneLine(request, 100),
    at: Date.now(),
    workspace: workspace?.name,
    repository: workspace && repositoryName(workspace),
  };
  const moved = last && last.repository !== turn.repository;
  const news = moved ? ["This request is about another workspace than the last one was."] : [];
  if (!repository) return { turn, news };

  const head = await repository.head();
  const earlier = moved ? undefined : last;
  const work = earlier?.work && (await unmerged(repository, earlier.work, head.commit));
  const commit = work?.commit ?? head.commit;
  if (earlier && !earlier.ended) news.push("The last turn did not finish, and its changes are not in the workspace.");
  if (earlier && commit !== (earlier.work?.commit ?? earlier.commit)) {
    news.push(`The workspace has moved to commit ${commit.slice(0, 12)}. Read files again before you rely on them.`);
  }
  return { turn: { ...turn, branch: head.branch, commit, work }, news };
}

/** The session's work as it stands now, with any commits of the user's on top; nothing once it is merged or deleted. */
async function unmerged(repository: Repository, { branch, commit }: Work, head: string): Promise<Work | undefined> {
  const tip = await repository.resolve(branch ? `refs/heads/${branch}` : commit);
  return tip && !(await repository.contains(head, tip)) ? { branch, commit: tip } : undefined;
}

import { basename } from "node:path";
import type { SkillTask } from "../../tasks/skill.ts";
import type { Repository } from "../../workspace/repository.ts";
import type { Workspace } from "../../workspace/workspaces.ts";
import type { Worktree } from "../../workspace/worktree.ts";
import type { Services } from "../services.ts";

/** Where a swarm's members work: a worktree for each writer, and one for all the readers of a commit. */
export class Checkouts {
  readonly #shared = new Map<string, Promise<Worktree>>();

  constructor(
    private readonly services: Services,
    private readonly task: SkillTask,
    readonly workspace: Workspace,
    /** Or why there is none. */
    private readonly repository: Repository | string,
    readonly base: string,
  ) {}

  async toRead(commit: string): Promise<Workspace> {
    // The worktree of a model that called the swarm already holds the base.
    if (typeof this.repository === "string" || (this.workspace.repository && commit === this.base))
      return this.workspace;
    const worktree = this.#shared.get(commit) ?? this.toWrite(commit, commit);
    this.#shared.set(commit, worktree);
    return worktree;
  }

  async toWrite(name: string, commit: string): Promise<Worktree> {
    if (typeof this.repository === "string") throw new Error(this.repository);
    // Swarms that one task calls share its repository.
    return this.repository.worktree(`${basename(await this.task.folder())}/${name}`, commit, this.task.signal);
  }

  /** Frees the disk early. The task's folder goes at its end in any case. */
  async discard(worktree: Worktree): Promise<void> {
    await this.services.languageServers.stopFor(worktree.root).catch(() => {});
    await worktree.remove().catch(() => {});
  }
}

import { hash } from "node:crypto";
import type { SkillTask, TaskPart } from "../../tasks/skill.ts";
import { findGates } from "../../verify/gates.ts";
import { type Findings, Verifier } from "../../verify/verifier.ts";
import type { Repository } from "../../workspace/repository.ts";
import { Worktree } from "../../workspace/worktree.ts";
import type { Services } from "../services.ts";
import { branchFor, publish, repositoryOf } from "../workplace.ts";

export type Verification =
  | { ok: false; reason: string }
  | {
      ok: true;
      proof: "tested" | null;
      summary: string;
      findings?: Findings;
      landed?: { branch?: string | undefined; commit: string };
    };

interface Claim {
  peer: string;
  wording: string;
  /** The peer says that stories passed, so some test must go from red to green. */
  claimsProof: boolean;
  /** It was asked for tests of code that is not written yet, which can't pass the gates. */
  isAhead: boolean;
}

/** This side of a handoff: the work that goes out as a patch, and where a patch that comes back is judged and put. */
export class LocalWork {
  readonly #services: Services;
  readonly #task: SkillTask;
  readonly #repository: () => Promise<Repository | string>;
  /** Set where a model hands off from its worktree. */
  readonly #worktree: Worktree | undefined;

  private constructor(
    services: Services,
    task: SkillTask,
    repository: () => Promise<Repository | string>,
    worktree?: Worktree,
  ) {
    this.#services = services;
    this.#task = task;
    this.#repository = repository;
    this.#worktree = worktree;
  }

  static async open(services: Services, task: SkillTask, name: string | undefined): Promise<LocalWork | undefined> {
    const finding = services.workspaces.forTask({ ...task, input: { workspace: name } });
    const workspace = await (name ? finding : finding.catch(() => undefined));
    // Opened only for a patch: a task with no folder can move between replicas and keep its place.
    return (
      workspace &&
      new LocalWork(
        services,
        task,
        () => repositoryOf(services, task, workspace),
        workspace instanceof Worktree ? workspace : undefined,
      )
    );
  }

  async soFar(): Promise<TaskPart[]> {
    const patch = await this.#worktree?.diff();
    if (!patch) return [];
    const text = `work.patch holds the work so far, on top of commit ${this.#worktree?.base}. Apply it first. Give any change back as a unified diff.`;
    return [{ text }, { text: this.#services.redactor.scrub(patch), filename: "work.patch", mediaType: "text/x-diff" }];
  }

  async accept(patch: string, claim: Claim): Promise<Verification> {
    const repository = (await this.#services.sandbox.missing()) ?? (await this.#repository());
    if (typeof repository === "string") return { ok: false, reason: `Its patch can't be verified here. ${repository}` };
    const commit = this.#worktree?.base ?? (await repository.head()).commit;
    const base = (await this.#worktree?.snapshot()) ?? (await repository.treeOf(commit));
    const { tree, replaced } = await applied(repository, patch, { commit, base });
    if (!tree) return { ok: false, reason: `Its patch does not apply to commit ${commit.slice(0, 12)}.` };
    const verification = await this.#judge(repository, { commit, base, tree }, claim);
    if (!verification.ok || replaced.length === 0) return verification;
    const notice = `Its version replaces yours, so check that your changes are still in: ${replaced.join(", ")}.`;
    return { ...verification, summary: `${verification.summary} ${notice}` };
  }

  async #judge(
    repository: Repository,
    { commit, base, tree }: Record<"commit" | "base" | "tree", string>,
    claim: Claim,
  ): Promise<Verification> {
    const { settings, fetch } = this.#services;
    if (tree === base && !claim.claimsProof)
      return { ok: true, proof: null, summary: "Its patch adds nothing to what is here." };
    if (claim.isAhead && this.#worktree) {
      const { Project } = await import("../../specialists/project.ts");
      const { problemWithTestsAhead } = await import("../../specialists/tests/ahead.ts");
      const reason = await problemWithTestsAhead(
        await Project.of(this.#services, repository, commit, this.#task),
        base,
        tree,
      );
      if (reason) return { ok: false, reason };
      await this.#land(repository, { commit, tree }, claim.peer);
      return {
        ok: true,
        proof: null,
        summary: "Its tests fail here without the feature, and are now in your workspace.",
      };
    }
    const { gates } = await findGates(repository, commit, []);
    if (gates.length === 0)
      return { ok: false, reason: "The workspace has no gate to verify its patch with. Set `gates` in its settings." };

    await this.#task.progress(`Verifying the patch of the peer ${claim.peer}.`);
    const verifier = new Verifier({
      repository,
      gates,
      fetch,
      timeoutMs: settings.implement.gate_minutes * 60_000,
      signal: this.#task.signal,
      // Handoffs from several worktrees may be verified at once.
      checkout: `checks-${hash("sha256", this.#worktree?.root ?? "").slice(0, 8)}`,
    });
    const verdict = await verifier.verify(
      { base, tree, bookkeeping: [] },
      { steps: [], mayChange: [], wording: claim.wording },
    );
    if (!verdict.ok) return verdict;
    const { findings } = verdict;
    if (findings.disputedChanges.length > 0)
      return { ok: false, reason: `It lowers the bar: ${findings.disputedChanges.join("; ")}` };
    const proof = findings.redToGreen.length > 0 ? "tested" : null;
    if (claim.claimsProof && !proof)
      return { ok: false, reason: "No test fails without its patch and passes with it." };

    const landed = await this.#land(repository, { commit, tree }, claim.peer);
    const where = landed ? `on the branch ${landed.branch}` : "now in your workspace";
    return {
      ok: true,
      proof,
      findings,
      landed,
      summary: `Its patch passed the gates here${proof ? "" : ", though no test proves it"}, and is ${where}.`,
    };
  }

  async #land(
    repository: Repository,
    { commit, tree }: Record<"commit" | "tree", string>,
    peer: string,
  ): Promise<{ branch?: string | undefined; commit: string } | undefined> {
    const worktree = this.#worktree;
    if (worktree) {
      await worktree.reset(commit, { tree, signal: this.#task.signal });
      return undefined;
    }
    // Kept, so that a restart publishes the same commit.
    const journal = this.#task.journal<{ tree: string; commit: string }>("handoff-commit");
    const earlier = (await journal.read()).find((entry) => entry.tree === tree);
    const made = earlier?.commit ?? (await repository.commit(tree, commit, `Apply the work of ${peer}`));
    if (!earlier) await journal.append({ tree, commit: made });
    return publish(repository, made, undefined, branchFor(this.#task, peer));
  }
}

/**
 * The peer may have made its diff on top of the work so far (`base`), or of the commit under that. If it went on with
 * lines of that work, the two conflict, and its files are the later ones. `replaced` names those that both changed.
 */
async function applied(
  repository: Repository,
  patch: string,
  { commit, base }: { commit: string; base: string },
): Promise<{ tree: string | undefined; replaced: string[] }> {
  const onTop = await repository.applyPatch(patch, base);
  const underneath = onTop ? undefined : await repository.applyPatch(patch, commit);
  const tree = onTop ?? (underneath && (await repository.replay({ from: commit, to: underneath, onto: base })));
  if (tree || !underneath) return { tree, replaced: [] };
  const theirs = new Map((await repository.changes(commit, underneath)).map(({ path, after }) => [path, after]));
  const ours = await repository.changes(commit, base);
  return {
    tree: await repository.edit(base, theirs),
    replaced: ours
      .filter(({ path, after }) => theirs.has(path) && theirs.get(path)?.id !== after?.id)
      .map(({ path }) => path),
  };
}

import PQueue from "p-queue";
import { type Decision, decide } from "../verify/decision.ts";
import { type Review, reviewTopic } from "../verify/review.ts";
import type { Findings, Verdict, Verifier } from "../verify/verifier.ts";
import type { Repository } from "../workspace/repository.ts";
import type { Story } from "./prd.ts";
import type { RunPlan } from "./run-plan.ts";
import { criteriaOf, requestOf } from "./story-prompt.ts";

/** A story's work, wherever it was done. */
export interface Submission {
  story: Story;
  /** The commit that it was done on. */
  base: string;
  tree: string;
  notes: string;
  /** Nothing with review off. */
  review: ((findings: Findings) => Promise<Review>) | undefined;
  /** Awaited just before the branch moves, so that a crash can't lose the evidence of a story that landed. */
  onPassed(commit: string, decision: Extract<Decision, { ok: true }>): Promise<void>;
}

export type Landing =
  | { status: "landed" | "done elsewhere" | "conflict" }
  /** `tree` is the work on top of `tip`, where it was judged. */
  | { status: "refused"; reason: string; tip: string; tree: string };

interface Judged {
  tip: string;
  work: string;
  tree: string;
  verdict: Verdict;
}

/** The one way onto a run's branch. Stories take turns, and each is judged on the very tree that it would commit. */
export class Lander {
  readonly #turns = new PQueue({ concurrency: 1 });
  #hasCommitted = false;

  constructor(
    private readonly repository: Repository,
    private readonly verifier: Verifier,
    private readonly plan: RunPlan,
    private readonly head: string,
  ) {}

  /** Learns what another run, or the user, has put on the branch. */
  async #catchUp(): Promise<void> {
    const { branch, bookkeeping } = this.plan;
    if (await branch.refresh()) this.plan.landed = await bookkeeping.landed(branch.tip, this.head);
  }

  /** The same, for a story about to start. It never waits for a turn, since each turn begins by catching up. */
  async catchUpIfIdle(): Promise<void> {
    if (this.#turns.pending === 0) await this.#turns.add(() => this.#catchUp());
  }

  async land(submission: Submission): Promise<Landing> {
    const reviews = new Map<string, Review>();
    let judged: Judged | undefined;
    const takeTurn = async (): Promise<Landing | Findings> => {
      for (;;) {
        await this.#catchUp();
        if (this.plan.landed.has(submission.story.id)) return { status: "done elsewhere" };
        if (judged?.tip !== this.plan.branch.tip) judged = await this.#judge(submission);
        if (!judged) return { status: "conflict" };
        const { verdict, tip, work } = judged;
        const review = verdict.ok ? reviews.get(reviewTopic(verdict.findings)) : undefined;
        if (verdict.ok && submission.review && !review) return verdict.findings;
        const decision = verdict.ok ? decide(verdict.findings, criteriaOf(submission.story), review) : verdict;
        if (!decision.ok) return { status: "refused", reason: decision.reason, tip, tree: work };
        if (await this.#commit(submission, judged, decision)) return { status: "landed" };
      }
    };
    for (;;) {
      // A reviewed story goes first, before the tip can move again.
      const next = await this.#turns.add(takeTurn, { priority: reviews.size });
      if ("status" in next) return next;
      // The review waits on a model, so others take their turns meanwhile.
      const review = await submission.review?.(next);
      if (review) reviews.set(reviewTopic(next), review);
      const decision = decide(next, criteriaOf(submission.story), review);
      // Judging it again on a newer tip would not change the reviewer's mind.
      if (!decision.ok && judged)
        return { status: "refused", reason: decision.reason, tip: judged.tip, tree: judged.work };
    }
  }

  async #judge({ story, base, tree: given, notes }: Submission): Promise<Judged | undefined> {
    const { branch, bookkeeping, landed } = this.plan;
    const { tip } = branch;
    const [before, work] = await Promise.all([this.baseline(), this.#carry(base, given, tip)]);
    if (!work) return undefined;
    const tree = await bookkeeping.record(work, tip, landed.keys(), story, notes);
    const demands = {
      steps: story.steps,
      wording: [requestOf(story), ...story.criteria].join("\n"),
      mayChange: story.mayChange,
    };
    const candidate = { base: before, tree, bookkeeping: bookkeeping.paths };
    return { tip, work, tree, verdict: await this.verifier.verify(candidate, demands) };
  }

  /** The work on top of `tip`, less whatever it did to the worker's own files. Nothing if it conflicts. */
  async #carry(base: string, given: string, tip: string): Promise<string | undefined> {
    const changes = await this.repository.changes(base, given);
    const meddled = changes.filter(({ path }) => this.plan.bookkeeping.paths.includes(path));
    const undo = new Map(meddled.map(({ path, before }) => [path, before]));
    const tree = undo.size > 0 ? await this.repository.edit(given, undo) : given;
    return base === tip ? tree : this.repository.replay({ from: base, to: tree, onto: tip });
  }

  /** The tree that a story is compared with: the tip's, with the PRD even if that is not committed yet. */
  async baseline(): Promise<string> {
    const tree = await this.repository.treeOf(this.plan.branch.tip);
    return this.#hasCommitted ? tree : this.plan.bookkeeping.withStatus(tree, this.plan.landed.keys());
  }

  async #commit(
    { story, notes, onPassed }: Submission,
    { tip, tree }: Judged,
    decision: Extract<Decision, { ok: true }>,
  ): Promise<boolean> {
    const { branch, bookkeeping } = this.plan;
    const commit = await this.repository.commit(tree, tip, bookkeeping.commitMessage(story, notes, decision.proof));
    await onPassed(commit, decision);
    if (!(await branch.advance(commit))) return false;
    this.#hasCommitted = true;
    this.plan.landed.set(story.id, { commit, proof: decision.proof });
    return true;
  }
}

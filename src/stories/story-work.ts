import { setTimeout as sleep } from "node:timers/promises";
import { oneLine } from "../agent/clip.ts";
import type { AgentServices, Outcome } from "../agent/role.ts";
import { runAgent } from "../agent/run-agent.ts";
import { InputError, messageOf } from "../base/errors.ts";
import { backoffMs } from "../base/retry.ts";
import { type LearningServices, StoryLearning } from "../memory/story-learning.ts";
import type { Budget } from "../models/budget.ts";
import { ModelError } from "../models/model-error.ts";
import type { Reply, SkillTask } from "../tasks/skill.ts";
import { toolsFor } from "../tools/toolsets.ts";
import { type Review, review } from "../verify/review.ts";
import type { Findings, Verifier } from "../verify/verifier.ts";
import type { Repository } from "../workspace/repository.ts";
import type { Worktree } from "../workspace/worktree.ts";
import type { StoryStanding } from "./board.ts";
import CODER_PROMPT from "./coder.md?raw";
import type { Lander, Landing } from "./landing.ts";
import type { Story } from "./prd.ts";
import type { RunPlan } from "./run-plan.ts";
import type { Ended, RunState, StoryResult, StoryState } from "./run-state.ts";
import type { Ending, UntilIdle } from "./scheduler.ts";
import { criteriaOf, requestOf, retryPrompt, storyPrompt } from "./story-prompt.ts";

/** What the stories of one run share. */
export interface Run {
  services: AgentServices & LearningServices;
  task: SkillTask;
  repository: Repository;
  plan: RunPlan;
  record: RunState;
  lander: Lander;
  verifier: Verifier;
  /** The names of the worktrees that stories hold. A freed one is used again, which saves a checkout and a build. */
  worktrees: Set<string>;
  /** The first of them, checked out ahead and not used yet. */
  ready?: Worktree | undefined;
}

const RATE_LIMIT_BACKOFF = { firstMs: 30_000, maxMs: 10 * 60_000 };
const LONGEST_RATE_LIMIT_MS = 6 * 3600_000;

export const worktreeName = (index: number): string => `story-${index}`;

/** Faults that every other story would meet too. */
const stopsTheRun = (error: unknown): boolean =>
  error instanceof InputError || (error instanceof ModelError && ["key", "model", "spend_limit"].includes(error.fault));

/** One story, from its worktree to its commit. */
export class StoryWork {
  #state: StoryState;
  #worktree: Worktree | undefined;

  constructor(
    private readonly run: Run,
    private readonly story: Story,
    private readonly budget: Budget,
    private readonly untilIdle: UntilIdle,
  ) {
    const fresh = { startedAt: Date.now(), round: 1, attempt: 1, worktree: undefined, prompt: "", base: "" };
    this.#state = run.record.states.get(story.id) ?? fresh;
  }

  async do(): Promise<Ending> {
    const { plan, lander, task, worktrees } = this.run;
    let name = this.#state.worktree;
    try {
      await lander.catchUpIfIdle();
      if (plan.landed.has(this.story.id)) return "passed";
      for (let index = 1; name === undefined; index++)
        if (!worktrees.has(worktreeName(index))) name = worktreeName(index);
      worktrees.add(name);
      this.#worktree = await this.#open(name);
      const ending = await this.#attempts(this.#worktree);
      await this.#learn(this.#worktree);
      return ending;
    } catch (error) {
      task.signal.throwIfAborted();
      await this.#fail(messageOf(error));
      return stopsTheRun(error) ? "halt" : "failed";
    } finally {
      if (name) worktrees.delete(name);
    }
  }

  async #open(name: string): Promise<Worktree> {
    const { repository, plan, task, services } = this.run;
    if (this.#state.worktree) return repository.worktree(name, this.#state.base, task.signal);

    const { tip } = plan.branch;
    const ready = name === worktreeName(1) && this.run.ready?.base === tip ? this.run.ready : undefined;
    if (name === worktreeName(1)) this.run.ready = undefined;
    this.#say("started", this.#state.round > 1 ? "starting over on the new tip" : `started: ${this.story.title}`);
    const [worktree, memory] = await Promise.all([
      ready ?? repository.cleanWorktree(name, tip, { signal: task.signal }),
      plan.bookkeeping.memory(tip),
    ]);
    await this.run.verifier.warm(worktree);
    const request = [requestOf(this.story), ...this.story.criteria].join("\n");
    const files = (await repository.files(tip)).keys();
    const { text: learned, shown } = await new StoryLearning(services, task, worktree).briefing(request, files);
    const prompt = storyPrompt({
      story: this.story,
      background: plan.prd.background,
      gates: plan.gates.gates,
      bookkeeping: plan.bookkeeping.paths.map((path) => path.slice(repository.prefix.length)),
      memory,
      learned,
      review: services.settings.implement.review,
      conflicted: this.#state.prompt,
    });
    await this.#save({ worktree: name, base: tip, prompt, shown, last: undefined });
    return worktree;
  }

  async #attempts(worktree: Worktree): Promise<Ending> {
    const { services, task, repository, plan } = this.run;
    const most = services.settings.implement.max_attempts;
    for (;;) {
      if (this.#state.carried) {
        await worktree.reset(this.#state.base, { tree: this.#state.carried, signal: task.signal });
        await this.#save({ carried: undefined });
      }
      const outcome = await this.#code(worktree);
      if (outcome.status === "budget" || outcome.status === "refused") return this.#fail(outcome.reason);

      const { base, attempt, round, last, unanswered } = this.#state;
      const tree = await worktree.snapshot();
      // The same work keeps its notes, so that it makes the same tree and no gate runs again.
      const notes = tree === last?.tree ? last.notes : services.redactor.scrub(outcome.text);
      const landing: Landing =
        outcome.status === "stuck"
          ? { status: "refused", reason: outcome.reason, tip: base, tree }
          : await this.#submit(worktree, tree, notes);

      if (landing.status === "conflict") {
        this.#say("conflict", "conflicts with a story that has landed");
        const prompt = await repository.diff(base, tree, { binary: false });
        await this.#save({ round: round + 1, worktree: undefined, prompt });
        return "redo";
      }
      if (landing.status !== "refused") {
        const { proof, commit } = plan.landed.get(this.story.id) ?? {};
        if (landing.status === "landed") this.#say("passed", `passed (${proof}) as ${commit?.slice(0, 8)}`);
        else this.#say("skipped", "another run has landed it");
        return "passed";
      }
      if (unanswered) return this.#fail(`It needs a person: ${unanswered}`, "blocked");
      const isEmpty = landing.reason === "Nothing changed.";
      if (attempt >= most)
        return this.#fail(isEmpty ? `${landing.reason} The model said: ${oneLine(outcome.text, 500)}` : landing.reason);

      this.#say("refused", `attempt ${attempt} of ${most} refused: ${oneLine(landing.reason, 200)}`);
      const moved = landing.tip !== base;
      await this.#save({
        attempt: attempt + 1,
        prompt: retryPrompt(landing.reason, attempt + 1, most, moved),
        base: landing.tip,
        carried: moved ? landing.tree : undefined,
        last: { tree: moved ? landing.tree : tree, notes },
      });
    }
  }

  /** A story that is to be redone, or that waits for a person, has no outcome to learn from. */
  async #learn(worktree: Worktree): Promise<void> {
    const { services, task, record } = this.run;
    const { id, title } = this.story;
    const { status, reason, evidence } = record.ended.get(id)?.result ?? {};
    if (status !== "passed" && status !== "failed") return;
    const { round, shown } = this.#state;
    const work = {
      conversation: `story/${id}/${round}`,
      files: evidence?.files ?? [],
      newTests: (evidence?.redToGreen ?? []).flatMap((proof) => /^test: (.*)/s.exec(proof)?.[1] ?? []),
    };
    await new StoryLearning(services, task, worktree).learn(
      { ...work, title, shown, failure: reason ?? undefined },
      this.budget,
    );
  }

  async #code(workspace: Worktree): Promise<Outcome> {
    const { services, task } = this.run;
    const { round, attempt, prompt } = this.#state;
    const role = { name: "coder", prompt: CODER_PROMPT, tools: await toolsFor("coder", services, task) };
    const [conversation, turn] = [`story/${this.story.id}/${round}`, String(attempt)];
    const ask: SkillTask["ask"] = (question, data) => this.#ask(question, data);
    const shared = { task, workspace, budget: this.budget, label: this.story.id };
    return this.#patiently(() => runAgent(services, { ...shared, role, prompt, conversation, turn, ask }));
  }

  #submit(worktree: Worktree, tree: string, notes: string): Promise<Landing> {
    const { story } = this;
    this.#say("checking", "running the checks");
    return this.run.lander.land({
      story,
      base: this.#state.base,
      tree,
      notes,
      review: this.run.services.settings.implement.review
        ? (findings) => this.#review(worktree, tree, findings)
        : undefined,
      onPassed: (commit, { proof, evidence }) => this.#end({ status: "passed", commit, proof, evidence }),
    });
  }

  async #review(workspace: Worktree, tree: string, findings: Findings): Promise<Review> {
    const { services, task, repository } = this.run;
    const { story, budget } = this;
    this.#say("reviewing", "the checks passed; reviewing");
    const diff = await repository.diff(this.#state.base, tree, { binary: false });
    const asked = {
      key: `${story.id}/${tree}`,
      request: requestOf(story),
      criteria: criteriaOf(story),
      diff,
      findings,
    };
    return this.#patiently(() => review(services, { ...asked, task, workspace, budget, label: `${story.id} review` }));
  }

  async #ask(question: string, data: object | undefined): Promise<Reply> {
    const { id } = this.story;
    this.#say("waiting", "has a question, which waits until nothing else can run");
    await this.untilIdle();
    const reply = await this.run.task.ask(`${id}: ${question}`, { ...data, story: id });
    if (reply.unattended) await this.#save({ unanswered: question });
    return reply;
  }

  /** Outlasts a rate limit that the provider's own retries did not. The conversation goes on from its last step. */
  async #patiently<T>(talk: () => Promise<T>): Promise<T> {
    const { signal } = this.run.task;
    for (let failures = 1, waited = 0; ; failures++) {
      try {
        return await talk();
      } catch (error) {
        if (!(error instanceof ModelError) || !error.rateLimit) throw error;
        const pause = Math.max(100, error.rateLimit.retryAfterMs ?? backoffMs(failures, RATE_LIMIT_BACKOFF));
        waited += Math.max(pause, RATE_LIMIT_BACKOFF.firstMs);
        if (waited > LONGEST_RATE_LIMIT_MS) throw error;
        this.#say("waiting", `waiting ${Math.ceil(pause / 1000)} s for a rate limit`);
        await sleep(pause, undefined, { signal });
      }
    }
  }

  async #fail(reason: string, status: "failed" | "blocked" = "failed"): Promise<Ending> {
    const from = this.#worktree?.base;
    const to = await this.#worktree?.snapshot().catch(() => undefined);
    await this.#end({ status, reason }, from && to ? { from, to } : undefined);
    this.#say(status, `${status}: ${oneLine(reason, 200)}`);
    return "failed";
  }

  #end(outcome: Pick<StoryResult, "status"> & Partial<StoryResult>, work?: Ended["work"]): Promise<void> {
    const { id, title } = this.story;
    const { attempt: attempts, startedAt } = this.#state;
    const spent = { attempts, ms: Date.now() - startedAt, usage: this.budget.usage };
    const result = { id, title, proof: null, commit: null, reason: null, evidence: null, ...outcome, ...spent };
    return this.run.record.end({ result, work });
  }

  async #save(changes: Partial<StoryState>): Promise<void> {
    this.#state = await this.run.record.save(this.story.id, { ...this.#state, ...changes });
  }

  #say(event: string, text: string): void {
    const { id } = this.story;
    const standing: StoryStanding = { event, attempt: this.#state.attempt, usage: this.budget.usage };
    this.run.task.annotate({ [`story:${id}`]: standing });
    this.run.task.progress(`${id}: ${text}`, { story: id, event, attempt: this.#state.attempt }).catch(() => {});
  }
}

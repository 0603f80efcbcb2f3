import { clip, oneLine } from "../../agent/clip.ts";
import { usageOf } from "../../agent/task-budget.ts";
import { InputError } from "../../base/errors.ts";
import { listed, paragraphs } from "../../base/prose.ts";
import type { Reply, SkillResult } from "../../tasks/skill.ts";
import type { Job, JobInput } from "../job.ts";
import { describePlan, inOrder, type Plan, planProblems, planSchema } from "../plan/plan.ts";
import { type Assessment, assess, withAcceptanceTests } from "./assessment.ts";
import { build } from "./build.ts";
import { risksIn } from "./risks.ts";
import { Team } from "./team.ts";

export interface FeatureInput extends JobInput {
  approve_plan: boolean;
  /** The skills to run on the finished feature, in order. */
  finish_with: string[];
}

interface Phase {
  name: string;
  status: "passed" | "failed" | "rolled back";
  /** Where the feature stood after it. */
  commit: string;
  reason?: string;
  data?: object | undefined;
}

/** A phase that the feature can't do without has failed. */
class Halt extends Error {}

const DIFF_LIMITS = { characters: 20_000, lines: 400 };
const YES = /^\s*(y|yes|ok|okay|approved?|go|go ahead|lgtm)[\s.!]*$/i;
const NO = /^\s*(n|no|stop|reject(ed)?)[\s.!]*$/i;

/** What each specialist is asked of a finished feature. An operator's role gets the feature's description alone. */
const FINISHING: Record<string, { ask: string; input?: object }> = {
  refactor: { ask: "Refactor the code of this new feature." },
  "audit-security": {
    ask: "Audit the code of this new feature, and mend only what it brought.",
    input: { patch: true },
  },
  "tune-performance": { ask: "Speed up this new feature, if it is slow." },
  "write-docs": { ask: "Document this new feature." },
};

export function run(job: Job<FeatureInput>): Promise<SkillResult> {
  const { services, task, input, project } = job;
  const known = services.skillsFor(task.caller).map(({ id }) => id);
  const choices = known.filter((id) => id in FINISHING || services.settings.roles[id]?.prompt);
  const unknown = input.finish_with.find((id) => !choices.includes(id));
  if (unknown) throw new InputError(`finish_with: "${oneLine(unknown, 100)}" is not one of ${choices.join(", ")}.`);
  const barred = ["plan", "code", "write-tests"].filter((id) => !known.includes(id));
  if (barred.length > 0)
    throw new InputError(
      `develop-feature also needs the skills ${barred.join(" and ")}, which this caller may not use.`,
    );
  project.demandTests();
  return new Workflow(job).run();
}

/** After a restart it runs again from the top, and every step that had ended gives its saved outcome. */
class Workflow {
  readonly #team: Team;
  readonly #phases: Phase[] = [];
  /** What a person should read of the phases, besides the plan and the coder's notes. */
  readonly #reports: string[] = [];
  /** The feature so far. A phase that fails leaves it where it was. */
  #tip: string;
  /** The last commit that a person has seen the risks of. */
  #cleared: string;

  constructor(private readonly job: Job<FeatureInput>) {
    this.#team = new Team(job);
    this.#tip = job.base;
    this.#cleared = job.base;
  }

  async run(): Promise<SkillResult> {
    const { job } = this;
    let plan: Plan | undefined;
    try {
      plan = await this.#plan(await job.once("request", () => job.request()));
      const { isRepetitive } = await this.#implement(plan);
      const skills = new Set([
        ...(isRepetitive || job.input.finish_with.includes("refactor") ? ["refactor"] : []),
        ...job.input.finish_with,
      ]);
      for (const skill of skills)
        await this.#finish(plan, skill, skill === "refactor" && isRepetitive ? { metric: "duplication" } : {});
    } catch (error) {
      if (!(error instanceof Halt)) throw error;
      await job.attach("rejected-patch", await job.repository.diff(job.base, this.#tip), "text/plain");
      return this.#result(plan, null, null, error.message);
    }
    const { repository, caller, task } = job;
    await caller?.reset(caller.base, { tree: await repository.treeOf(this.#tip), signal: task.signal });
    const branch = caller ? null : await job.publish(this.#tip, plan.title);
    await job.attach("patch", await repository.diff(job.base, this.#tip), "text/x-diff");
    const lost = this.#phases.filter(({ status }) => status === "rolled back").map(({ name }) => name);
    return this.#result(
      plan,
      branch,
      this.#tip,
      lost.length > 0 ? `The feature is done, but ${lost.join(" and ")} failed and was rolled back.` : undefined,
    );
  }

  async #plan(request: string): Promise<Plan> {
    const { job } = this;
    for (let [round, text] = [1, request]; ; round++) {
      const name = round === 1 ? "plan" : `plan-${round}`;
      const planned = await this.#team.call(name, job.base, "plan", { text });
      if (planned.failure) return this.#halt(name, planned.failure, planned.text);
      // It may be a peer's.
      const parsed = planSchema.safeParse(planned.data && "plan" in planned.data && planned.data.plan);
      const problems = parsed.success
        ? planProblems(parsed.data, await job.project.paths(job.base))
        : ["The planner gave no plan."];
      if (!parsed.success || problems.length > 0) return this.#halt(name, problems.join(" "));
      const plan = inOrder(parsed.data);
      await this.#record({ name, status: "passed" }, describePlan(plan));
      if (!job.input.approve_plan) return plan;

      const reply = await this.#ask(
        name,
        paragraphs(describePlan(plan), 'Reply "yes" to build this, "no" to stop, or say what to change.'),
        { plan },
      );
      if (YES.test(reply.text)) return plan;
      if (reply.unattended || NO.test(reply.text))
        return this.#halt(
          "approval",
          reply.unattended ? "Nobody was there to approve the plan." : "The plan was not approved.",
        );
      text = paragraphs(
        request,
        `An earlier plan:\n<plan>\n${describePlan(plan)}\n</plan>`,
        `Change it as the caller asks: ${reply.text}`,
      );
    }
  }

  /** Coder and tester side by side; then assessments, with each failure sent back to the coder. */
  async #implement(plan: Plan): Promise<Assessment> {
    const { job } = this;
    const built = await build(job, this.#team, plan);
    this.#tip = built.commit;
    if (built.failure) return this.#halt("implement", built.failure, paragraphs(...built.reports));
    this.#tip = await job.once("joined", () => withAcceptanceTests(job, built));
    await this.#record({ name: "implement", status: "passed" }, paragraphs(...built.reports));

    for (let round = 1; ; round++) {
      await job.task.progress("assess: running the tester's tests on the code");
      const name = round === 1 ? "assess" : `assess-${round}`;
      const assessment = await job.once(name, () => assess(job, plan, this.#tip));
      const { problem, text, data } = assessment;
      if (!problem) {
        await this.#record({ name, status: "passed", data }, text);
        const refusal = await this.#clear(name, this.#tip);
        return refusal ? this.#halt("approval", refusal) : assessment;
      }
      if (round > job.services.settings.implement.max_attempts) return this.#halt(name, problem);
      await this.#record({ name, status: "failed", reason: oneLine(problem.split("\n", 1)[0] ?? "", 300) }, text);

      const key = round === 1 ? "revise" : `revise-${round}`;
      const revised = await this.#team.call(key, this.#tip, "code", {
        text: `Make "${plan.title}" pass its acceptance tests`,
        criteria: plan.steps.flatMap(({ criteria }) => criteria),
        context: paragraphs(
          `The feature is written, and a tester has added tests from its plan. Together they fail:\n${problem}`,
          `<plan>\n${describePlan(plan)}\n</plan>`,
        ),
      });
      if (revised.failure) return this.#halt(key, revised.failure, revised.text);
      this.#tip = await this.#commit(key, revised.tree, "Mend what the acceptance tests found", revised.text);
      await this.#record({ name: key, status: "passed" }, revised.text);
    }
  }

  async #finish(plan: Plan, name: string, input: object): Promise<void> {
    const { repository, project, base } = this.job;
    const files = await project.changedPaths(base, this.#tip);
    const text = paragraphs(FINISHING[name]?.ask, `${plan.title}: ${plan.summary}`, listed("Its files", files));
    const work = await this.#team.call(`finish/${name}`, this.#tip, name, {
      text,
      ...FINISHING[name]?.input,
      ...input,
    });
    const from = await repository.treeOf(this.#tip);
    const isChanged = !work.failure && work.tree !== from;
    // A peer's word is no proof. For a role that ran here, every result is known already.
    const verdict = isChanged ? await project.verifyStrictly(from, work.tree) : undefined;
    const refusal = verdict?.ok === false ? verdict.reason : undefined;
    const commit = verdict?.ok
      ? await this.#commit(`finish/${name}`, work.tree, `${plan.title}: ${name}`, work.text)
      : this.#tip;
    const reason = work.failure ?? (refusal && oneLine(refusal, 300)) ?? (await this.#clear(name, commit));
    if (!reason) this.#tip = commit;
    await this.#record(
      { name, status: reason ? "rolled back" : "passed", data: work.data, ...(reason && { reason }) },
      refusal ?? work.text,
    );
  }

  /** Waits for a person if the commit brings new risks. Gives the reason, if it may not stand. */
  async #clear(phase: string, commit: string): Promise<string | undefined> {
    const { repository } = this.job;
    const risks = await risksIn(repository, this.#cleared, commit);
    if (risks.length > 0) {
      const diff = clip(await repository.diff(this.#cleared, commit, { binary: false }), DIFF_LIMITS);
      const question = paragraphs(
        listed(`After ${phase}, these high-risk changes need your approval`, risks),
        diff,
        'Reply "yes" to keep them.',
      );
      const reply = await this.#ask(`risks/${phase}`, question, { risks });
      if (!YES.test(reply.text))
        return `${reply.unattended ? "It needs a person to approve" : "The caller did not approve"}: ${risks.join("; ")}.`;
    }
    this.#cleared = commit;
    return undefined;
  }

  #ask(key: string, question: string, data: object): Promise<Pick<Reply, "text" | "unattended">> {
    return this.job.once(`reply/${key}`, async () => {
      const { text, unattended = false } = await this.job.task.ask(question, data);
      return { text, unattended };
    });
  }

  #commit(key: string, tree: string, subject: string, body: string): Promise<string> {
    const { repository, services } = this.job;
    return this.job.once(`commit/${key}`, () =>
      repository.commit(tree, this.#tip, services.redactor.scrub(paragraphs(subject, body))),
    );
  }

  /** The phase's artifact and checkpoint. Resuming keeps the artifacts of the phases that the checkpoint counts. */
  async #record(phase: Omit<Phase, "commit">, report: string): Promise<void> {
    const { job } = this;
    const { name, status } = phase;
    const phases = this.#phases.push({ ...phase, commit: this.#tip });
    if (phase.data || status === "rolled back") this.#reports.push(paragraphs(`## ${name}`, report));
    if (phases <= Number(job.task.checkpoint ?? 0)) return;
    await job.attach(`phase-${name}`, report, "text/markdown");
    await job.task.progress(`${name}: ${status}`, { phase: name, status });
    await job.task.save(phases);
  }

  async #halt(name: string, reason: string, report = reason): Promise<never> {
    await this.#record({ name, status: "failed", reason: oneLine(reason, 300) }, report);
    this.#reports.push(paragraphs(`## ${name}`, report));
    throw new Halt(oneLine(reason, 500));
  }

  async #result(
    plan: Plan | undefined,
    branch: string | null,
    commit: string | null,
    failure: string | undefined,
  ): Promise<SkillResult> {
    const { services, task, base } = this.job;
    const phases = this.#phases;
    return {
      text: paragraphs(
        plan && `# ${plan.title}`,
        ...this.#reports,
        listed(
          "Phases",
          phases.map(({ name, status, reason }) => `${name}: ${status}${reason ? `. ${reason}` : ""}`),
        ),
        commit ? (branch ? `The feature is on the branch ${branch}.` : "") : "Nothing was changed.",
      ),
      data: { base, branch, commit, plan: plan ?? null, phases, usage: await usageOf(services, task) },
      ...(failure && { failure }),
    };
  }
}

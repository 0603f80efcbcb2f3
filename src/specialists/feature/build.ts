import PQueue from "p-queue";
import { paragraphs } from "../../base/prose.ts";
import { type Ending, schedule } from "../../stories/scheduler.ts";
import type { Job } from "../job.ts";
import { asJobs, describePlan, detailsOf, type Plan, type PlanStep } from "../plan/plan.ts";
import type { Contribution, Team } from "./team.ts";

export interface Built {
  /** The last step's commit. */
  commit: string;
  /** The tester's work, still apart from the code. */
  tests: Contribution;
  reports: string[];
  failure?: string | undefined;
}

/** Has the plan's steps coded as their dependencies allow, while a tester works from the plan alone. */
export async function build(job: Job, team: Team, plan: Plan): Promise<Built> {
  const { repository, base, services } = job;
  const landings = new PQueue({ concurrency: 1 });
  const rounds = new Map<string, number>();
  const reports: string[] = [];
  const failures: string[] = [];
  const tip = (): string => job.saved<string | null>("landed/").findLast(([, commit]) => commit)?.[1] ?? base;

  /** Null if it conflicts with a step that has landed since it began. */
  async function land(step: PlanStep, { from, tree: to, text }: Contribution): Promise<string | null> {
    const onto = tip();
    const tree = onto === from ? to : await repository.replay({ from, to, onto });
    return tree ? repository.commit(tree, onto, services.redactor.scrub(paragraphs(step.title, text))) : null;
  }

  async function code(step: PlanStep): Promise<Ending> {
    const round = (rounds.get(step.id) ?? 0) + 1;
    rounds.set(step.id, round);
    const key = `code/${step.id}/${round}`;
    const context = `This is one step of "${plan.title}": ${plan.summary}\nA tester is adding files named *acceptance*, so use other names for your own tests.`;
    const work = await team.call(key, tip(), "code", {
      text: paragraphs(step.title, detailsOf(step)),
      criteria: step.criteria,
      context,
    });
    if (!work.failure && !(await landings.add(() => job.once(`landed/${key}`, () => land(step, work))))) return "redo";
    reports.push(paragraphs(`## ${step.id}: ${step.title}`, work.text));
    if (work.failure) failures.push(`Step ${step.id} failed: ${work.failure}`);
    return work.failure ? "halt" : "passed";
  }

  // Both must have ended before an error of either is thrown.
  const coding = schedule({
    jobs: asJobs(plan),
    passed: [],
    slots: services.settings.worker.concurrency,
    inOrder: false,
    work: ({ step }) => code(step),
  });
  const testing = team.call("tests", base, "write-tests", { text: describePlan(plan), ahead: true });
  await Promise.allSettled([coding, testing]);
  const [, tests] = await Promise.all([coding, testing]);
  if (tests.failure) failures.push(`The tester failed: ${tests.failure}`);
  return {
    commit: tip(),
    tests,
    reports: [...reports, paragraphs("## Acceptance tests", tests.text)],
    failure: failures[0],
  };
}

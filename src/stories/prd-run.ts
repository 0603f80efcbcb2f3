import { hash } from "node:crypto";
import { oneLine } from "../agent/clip.ts";
import { budgetFor, usageOf } from "../agent/task-budget.ts";
import { InputError } from "../base/errors.ts";
import { withoutCredentials } from "../base/without-credentials.ts";
import { NO_USAGE } from "../models/usage.ts";
import type { SkillTask } from "../tasks/skill.ts";
import { Verifier } from "../verify/verifier.ts";
import type { Repository } from "../workspace/repository.ts";
import { boardOf } from "./board.ts";
import { handBack } from "./hand-back.ts";
import { Lander } from "./landing.ts";
import type { Story } from "./prd.ts";
import { planRun, type RunRequest } from "./run-plan.ts";
import { type RunResult, RunState, type StoryResult } from "./run-state.ts";
import { schedule } from "./scheduler.ts";
import { type Run, StoryWork, worktreeName } from "./story-work.ts";

type Opening = Pick<RunResult, "base" | "gates"> & { startedAt: number };

/** Implements a PRD's stories, and adds their patches to the task. Called again after a crash, it carries on. */
export async function runPrd(
  services: Run["services"],
  task: SkillTask,
  repository: Repository,
  request: RunRequest,
): Promise<RunResult> {
  const { settings, fetch } = services;
  const [plan, record] = await Promise.all([planRun(repository, request), RunState.open(task)]);
  await holdBranch(task, repository, plan.branch.wanted);
  const timeoutMs = settings.implement.gate_minutes * 60_000;
  const verifier = new Verifier({ repository, gates: plan.gates.gates, timeoutMs, fetch, signal: task.signal });
  const lander = new Lander(repository, verifier, plan, request.head);
  // A story is recorded as passed just before its branch moves. If that never happened, it is still to land.
  const jobs = plan.toDo.filter(({ id }) => (record.ended.get(id)?.result.status ?? "passed") === "passed");
  const worktrees = new Set(jobs.flatMap(({ id }) => record.states.get(id)?.worktree ?? []));
  const run: Run = { services, task, repository, plan, record, lander, verifier, worktrees };
  // The first story's checkout is made while the gates run on the base.
  const isFirstStart = jobs.length > 0 && record.states.size === 0;
  task.annotate({ board: boardOf(plan) });
  const [{ base, gates, startedAt }, ready] = await Promise.all([
    open(run, verifier),
    isFirstStart ? repository.cleanWorktree(worktreeName(1), plan.branch.tip, { signal: task.signal }) : undefined,
  ]);
  run.ready = ready;
  task.annotate({ redGates: gates.filter(({ redOnBase }) => redOnBase).map(({ name }) => name) });

  await schedule({
    jobs,
    passed: plan.landed.keys(),
    slots: settings.worker.concurrency,
    inOrder: plan.prd.inOrder,
    work: async (story, untilIdle) =>
      new StoryWork(run, story, await budgetFor(services, task, story.id), untilIdle).do(),
  });

  const stories = plan.prd.stories.map((story) => resultOf(run, story));
  const fork = (await repository.mergeBase(request.head, plan.branch.tip)) ?? base;
  await addPatches(run, fork, stories);
  const handedBack = await handBack(task, { fork, base }, plan);
  const { name: branch, note } = plan.branch;
  const checks = { runs: verifier.spent.runs, ms: Math.round(verifier.spent.ms) };
  const spent = { usage: await usageOf(services, task), ms: Date.now() - startedAt, checks };
  return {
    name: plan.prd.name,
    branch,
    base,
    gates,
    notes: [note, handedBack].flatMap((text) => text ?? []),
    stories,
    ...spent,
  };
}

/** Runs on one machine can share a branch. Those that push to a url would pay for each story twice. */
async function holdBranch(task: SkillTask, { options }: Repository, branch: string): Promise<void> {
  const { path, url } = options.workspace.settings;
  const holder = url && !path && (await task.hold(hash("sha256", `${withoutCredentials(url)} ${branch}`)));
  if (holder)
    throw new InputError(`Task ${holder} is at work on the branch ${branch}. Wait for it to end, or cancel it.`);
}

/** Runs the gates on the base, once in a task's life and before any model is asked. */
async function open({ task, plan, lander }: Run, verifier: Verifier): Promise<Opening> {
  const journal = task.journal<Opening>("opening");
  const [earlier] = await journal.read();
  if (earlier) return earlier;

  const opening: Opening = { base: plan.branch.tip, gates: [], startedAt: Date.now() };
  if (plan.toDo.length === 0) return opening;
  if (plan.branch.note) await task.progress(plan.branch.note);
  const commands = plan.gates.gates.map(({ command }) => command).join("; ");
  await task.progress(
    `${plan.toDo.length} of ${plan.prd.stories.length} stories to do, on ${plan.branch.name}. ${commands && `Trying the gates on the base: ${commands}`}`.trim(),
  );
  for (const { gate, result } of await verifier.survey(await lander.baseline())) {
    opening.gates.push({ ...gate, redOnBase: !result.ok, ...(!result.ok && { output: result.problem }) });
    if (!result.ok)
      await task.progress(`The gate ${gate.name} is already red on the base: ${oneLine(result.problem, 300)}`);
  }
  await journal.append(opening);
  return opening;
}

function resultOf({ plan, record }: Run, story: Story): StoryResult {
  const { id, title, state } = story;
  const [landed, ended] = [plan.landed.get(id), record.ended.get(id)?.result];
  const landedHere = ended?.status === "passed" && landed?.commit === ended.commit;
  if (ended && (landedHere || (!landed && ended.status !== "passed"))) return ended;

  const untouched = { id, title, proof: null, commit: null, evidence: null, attempts: 0, ms: 0, usage: NO_USAGE };
  if (landed) return { ...untouched, ...landed, status: "skipped", reason: "Done before." };
  if (!plan.toDo.includes(story)) {
    return {
      ...untouched,
      status: "skipped",
      reason: state === "set aside" ? "The PRD sets it aside." : "Not selected.",
    };
  }
  const lacking = story.dependsOn.filter((other) => !plan.landed.has(other));
  const reason =
    lacking.length > 0 ? `It needs ${lacking.join(" and ")} to pass first.` : "The run stopped before its turn.";
  return { ...untouched, status: "blocked", reason };
}

async function addPatches(
  { task, repository, plan, record }: Run,
  base: string,
  stories: StoryResult[],
): Promise<void> {
  const add = async (name: string, from: string, to: string): Promise<boolean> => {
    const text = await repository.diff(from, to);
    if (text) await task.append(name, { text, mediaType: "text/x-diff" });
    return text !== "";
  };
  await add("patch", base, plan.branch.tip);
  for (const story of stories) {
    const work = story.status === "skipped" ? undefined : record.ended.get(story.id)?.work;
    if (work && (await add(`patch-${story.id}`, work.from, work.to))) story.patch = `patch-${story.id}`;
  }
}

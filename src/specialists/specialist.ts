import type * as z from "zod";
import { oneLine } from "../agent/clip.ts";
import { runAgent } from "../agent/run-agent.ts";
import { usageOf } from "../agent/task-budget.ts";
import type { Tool } from "../agent/tool.ts";
import { listed, paragraphs } from "../base/prose.ts";
import type { SkillResult } from "../tasks/skill.ts";
import { type Toolset, toolsFor } from "../tools/toolsets.ts";
import { gateLabel } from "../verify/trial.ts";
import type { Worktree } from "../workspace/worktree.ts";
import type { Job } from "./job.ts";

/** What a model handed in. */
export interface Work<Output> {
  output: Output;
  /** The last thing that it said. */
  text: string;
  tree: string;
  worktree: Worktree;
  isLastAttempt: boolean;
}

export interface Accepted extends SkillResult {
  /** The tree to deliver, if it is not the one handed in. */
  tree?: string;
}

/** A `problem` goes back to the model. */
export type Judgement = { problem: string } | Accepted;

/** The one agent loop with its own prompt, tools and output, and a check that the worker runs itself. */
export interface Specialist<Output> {
  /** Its name under `[roles]`. */
  role: string;
  prompt: string;
  toolset: Toolset;
  tools?: Tool[];
  output?: z.ZodType<Output>;
  /** Names the commit and the branch where the request has no words. */
  title: string;
  /** Its work may change neither behaviour nor tests, so it can't mend a test that already fails. */
  keepsBehaviour?: boolean;
  /** The first message. */
  brief(): Promise<string>;
  check(work: Work<Output>): Promise<Judgement>;
}

const SLOW_GATE_MS = 60_000;

type Attempt = { tree: string } & ({ accepted: Accepted } | { problem: string; isFinal: boolean });

/** Lets the model try until the check accepts its work. Work that is never accepted is rolled back. */
export async function runSpecialist<Output>(job: Job, specialist: Specialist<Output>): Promise<SkillResult> {
  const { services, task } = job;
  const { role: name, toolset, output } = specialist;
  const most = services.settings.implement.max_attempts;
  let prompt = await job.once("brief", async () =>
    paragraphs(await specialist.brief(), toolset === "coder" && (await gatesOnBase(job, specialist))),
  );
  const worktree = await job.worktree();
  if (toolset === "coder") await job.project.verifier.warm(worktree);
  const tools = [...(await toolsFor(toolset, services, task)), ...(specialist.tools ?? [])];
  const role = { name, prompt: specialist.prompt, tools, ...(output && { output }) };

  async function attempt(number: number): Promise<Attempt> {
    const run = { task, role, prompt, conversation: name, turn: String(number), workspace: worktree, label: name };
    const outcome = await runAgent(services, run);
    const tree = await worktree.snapshot();
    const isLastAttempt = number >= most;
    if (outcome.status !== "done")
      return { tree, problem: outcome.reason, isFinal: isLastAttempt || outcome.status !== "stuck" };
    await task.progress(`${name}: checking the work`, { role: name, event: "checking", attempt: number });
    const judged = await specialist.check({
      output: outcome.output,
      text: outcome.text,
      tree,
      worktree,
      isLastAttempt,
    });
    return "problem" in judged ? { tree, problem: judged.problem, isFinal: isLastAttempt } : { tree, accepted: judged };
  }

  for (let number = 1; ; number++) {
    const ended = await job.once(`attempt/${number}`, () => attempt(number));
    if ("accepted" in ended) return deliver(job, specialist.title, ended.accepted, ended.tree, number);
    const refusal = `${name}: attempt ${number} of ${most} refused: ${oneLine(ended.problem, 200)}`;
    await task.progress(refusal, { role: name, event: "refused", attempt: number });
    if (ended.isFinal) return reject(job, ended.problem, ended.tree, number);
    prompt = paragraphs(
      "The worker's check refused your work.",
      ended.problem,
      `Put it right. This is attempt ${number + 1} of ${most}.`,
    );
  }
}

/** The check needs this run anyway, and a model should know of a gate that is red before it starts. */
async function gatesOnBase(
  { project, baseTree, task }: Job,
  { role, keepsBehaviour }: Pick<Specialist<unknown>, "role" | "keepsBehaviour">,
): Promise<string> {
  await task.progress(`${role}: running the gates on the code as it stands`);
  const lines = [];
  for (const { gate, result } of await project.verifier.survey(baseTree)) {
    const trouble = `already fails: ${oneLine(result.tests.failed.join(", ") || result.problem, 300)}`;
    if (keepsBehaviour && !result.ok && project.testGates.includes(gate))
      throw new Error(`Nothing could prove this work: the gate ${gateLabel(gate)} ${trouble}. Mend that first.`);
    if (!result.ok) await task.progress(`The gate ${gate.name} ${trouble}`);
    const slow =
      result.ms > SLOW_GATE_MS
        ? ` (it took ${Math.round(result.ms / 1000)} s, so give it a long timeout, or run a part)`
        : "";
    lines.push(`\`${gate.command}\`${slow}${result.ok ? "" : `, which ${trouble}`}`);
  }
  return listed("Gates", lines);
}

async function deliver(
  job: Job,
  title: string,
  accepted: Accepted,
  handedIn: string,
  attempts: number,
): Promise<SkillResult> {
  const { services, task, repository, base, baseTree, caller } = job;
  const { tree = handedIn, text, data, failure } = accepted;
  if (tree !== handedIn) await caller?.reset(caller.base, { tree, signal: task.signal });
  const isOurs = tree !== baseTree && !caller;
  const commit = isOurs
    ? await job.once("commit", () => repository.commit(tree, base, job.message(title, text)))
    : null;
  const branch = commit && (await job.publish(commit, title));
  await job.attach("patch", await repository.diff(base, tree), "text/x-diff");
  const files = await job.project.changedPaths(base, tree);
  return {
    text: paragraphs(text, branch ? `The change is on the branch ${branch}.` : ""),
    data: { status: "passed", ...data, base, branch, commit, files, attempts, usage: await usageOf(services, task) },
    ...(failure && { failure }),
  };
}

async function reject(job: Job, reason: string, tree: string, attempts: number): Promise<SkillResult> {
  const { services, task, repository, base, baseTree, caller } = job;
  if (tree !== baseTree) await caller?.reset(caller.base, { tree: baseTree, signal: task.signal });
  await job.attach("rejected-patch", await repository.diff(base, tree), "text/plain");
  return {
    text: paragraphs("The work did not pass the worker's check, and nothing was changed.", reason),
    data: {
      status: "failed",
      reason,
      base,
      branch: null,
      commit: null,
      files: [],
      attempts,
      usage: await usageOf(services, task),
    },
    failure: oneLine(reason, 300),
  };
}

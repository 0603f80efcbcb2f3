import * as z from "zod";
import { clip } from "../../agent/clip.ts";
import { requestOf } from "../../agent/request.ts";
import { runAgent } from "../../agent/run-agent.ts";
import { usageOf } from "../../agent/task-budget.ts";
import { InputError } from "../../base/errors.ts";
import type { SkillResult, SkillTask } from "../../tasks/skill.ts";
import { toolsFor } from "../../tools/toolsets.ts";
import type { Repository } from "../../workspace/repository.ts";
import type { Workspace } from "../../workspace/workspaces.ts";
import { Worktree } from "../../workspace/worktree.ts";
import type { Services } from "../services.ts";
import { branchFor, describeChange, publish, repositoryOf, uncommittedNotice } from "../workplace.ts";
import { Checkouts } from "./checkouts.ts";
import combiner from "./combiner.md?raw";
import { type Board, Members, type SubtaskResult } from "./members.ts";
import planner from "./planner.md?raw";
import type { SwarmInput } from "./skill.ts";
import { type Subtask, subtasks } from "./subtasks.ts";

const plan = z.strictObject({ subtasks });

type Task = SkillTask<SwarmInput>;
/** `base` is empty outside a git repository. */
type Checkpoint = Board & { base: string };

export async function runJob(services: Services, task: Task): Promise<SkillResult> {
  const workspace = await services.workspaces.forTask(task);
  const repository = await repositoryOf(services, task, workspace);
  const { contextTokens } = await services.models.forRole("swarm", task);
  const board =
    (task.checkpoint as Checkpoint | undefined) ?? (await begin(task, workspace, repository, contextTokens));
  const checkouts = new Checkouts(services, task, workspace, repository, board.base);

  const split =
    task.input.subtasks ?? (await planSubtasks(services, task, board.job, await checkouts.toRead(board.base)));
  const outline = split.map(({ id, writes, dependsOn }) => ({ id, writes, dependsOn }));
  task.annotate({ subtasks: outline });
  await task.progress(`Subtasks: ${split.map(({ id }) => id).join(", ")}`, { subtasks: outline });
  const results = await new Members(services, task, board, checkouts).run(split);

  const change = typeof repository === "string" ? undefined : await deliver(task, workspace, repository, board);
  const answer = await combine(services, task, board.job, results, contextTokens);
  const unfinished = results.filter(({ status }) => status !== "done");
  const statuses = results.map(({ id, status, reason }) => `- ${id}: ${status}${reason ? `. ${reason}` : ""}`);
  return {
    text: [answer, statuses.join("\n"), change?.text].filter(Boolean).join("\n\n"),
    data: { answer, subtasks: results, ...change?.data, usage: await usageOf(services, task) },
    ...(unfinished.length > 0 && {
      failure: `${unfinished.length} of ${results.length} subtasks did not finish: ${unfinished.map(({ id }) => id).join(", ")}.`,
    }),
  };
}

async function begin(
  task: Task,
  workspace: Workspace,
  repository: Repository | string,
  contextTokens: number,
): Promise<Checkpoint> {
  const text = [...new Set([task.input.text, task.text])].join("\n").trim();
  if (!text && !task.input.subtasks) throw new InputError("text: say what the job is, or give subtasks.");
  const job = await requestOf(task, { text: text || "See your subtask.", parts: [] }, contextTokens);
  let base = "";
  if (workspace instanceof Worktree) base = (await workspace.commit("Work in progress")) ?? workspace.base;
  else if (typeof repository !== "string") {
    const [head, notice] = await Promise.all([repository.head(), uncommittedNotice(repository)]);
    if (notice) await task.progress(notice);
    base = head.commit;
  }
  const board = { job, base, tip: base, results: [], begun: [] };
  await task.save(board);
  return board;
}

async function planSubtasks(services: Services, task: Task, prompt: string, workspace: Workspace): Promise<Subtask[]> {
  const role = { name: "swarm", prompt: planner, tools: await toolsFor("reader", services, task), output: plan };
  const outcome = await runAgent(services, { task, role, workspace, prompt, conversation: "plan", label: "plan" });
  if (outcome.status !== "done") throw new Error(`The job could not be split. ${outcome.reason}`);
  return outcome.output.subtasks;
}

/** To a branch, or into the worktree of the model that called. */
async function deliver(
  task: Task,
  workspace: Workspace,
  repository: Repository,
  { base, tip, job }: Checkpoint,
): Promise<{ text: string; data: object } | undefined> {
  if (tip === base) return undefined;
  if (!(workspace instanceof Worktree)) {
    return describeChange(
      repository,
      base,
      await publish(repository, tip, undefined, branchFor(task, task.text ? job : "swarm")),
    );
  }
  await workspace.reset(workspace.base, { tree: await repository.treeOf(tip), signal: task.signal });
  return describeChange(repository, base, { commit: tip });
}

/** The reports themselves will do where there is only one, where a model reads them next, or where no model can. */
async function combine(
  services: Services,
  task: Task,
  job: string,
  results: SubtaskResult[],
  contextTokens: number,
): Promise<string> {
  const limits = { characters: contextTokens / results.length, lines: Infinity };
  const reports = results.filter(({ report }) => report);
  const asTheyAre = reports
    .map(({ id, report }) => (results.length > 1 ? `## ${id}\n\n${report}` : report))
    .join("\n\n");
  if (reports.length < 2 || task.calledFrom) return asTheyAre;

  const told = results.map(
    ({ id, status, reason = "", report }) =>
      `<report of="${id}" status="${status}">\n${`${reason}\n${clip(report, limits)}`.trim()}\n</report>`,
  );
  const role = { name: "swarm", prompt: combiner, tools: [] };
  const prompt = [`<job>\n${job}\n</job>`, ...told].join("\n\n");
  const outcome = await runAgent(services, { task, role, prompt, conversation: "combine", streamTo: "reply" }).catch(
    () => task.signal.throwIfAborted(),
  );
  return (outcome?.status === "done" && outcome.text) || asTheyAre;
}

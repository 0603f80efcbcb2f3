import { promptFrom, requestOf } from "../../agent/request.ts";
import type { AgentRun, Role } from "../../agent/role.ts";
import { runAgent } from "../../agent/run-agent.ts";
import { MAIN_CONVERSATION, type Marks, Sessions, type SessionTurn } from "../../agent/sessions.ts";
import { usageOf } from "../../agent/task-budget.ts";
import { InputError, messageOf } from "../../base/errors.ts";
import type { Message } from "../../models/model.ts";
import type { Reply, SkillResult, SkillTask } from "../../tasks/skill.ts";
import { skillTool } from "../../tools/skills.ts";
import { toolsFor } from "../../tools/toolsets.ts";
import type { Repository } from "../../workspace/repository.ts";
import type { Workspace } from "../../workspace/workspaces.ts";
import type { Worktree } from "../../workspace/worktree.ts";
import type { Services } from "../services.ts";
import { branchFor, commitMessage, describeChange, publish, repositoryOf, uncommittedNotice } from "../workplace.ts";
import prompt from "./prompt.md?raw";
import type { AssistInput } from "./skill.ts";
import { startOfTurn } from "./start.ts";

/** Sessions may be about other workspaces, `assist` would only start itself again, and `handoff` is a tool. */
const NOT_FOR_MODELS = ["assist", "sessions", "handoff"];

interface Checkpoint {
  turn: SessionTurn;
  marks: Marks;
  /** Goes up when a follow-up comes too late for the loop to see. */
  round: number;
  /** Until the round's conversation holds it. */
  prompt: string;
  followUps: number;
  /** Saved before it is published, so that a restart publishes the same one. */
  commit?: string | undefined;
}

type Task = SkillTask<AssistInput>;
type Answer = { text: string; failure?: string };

/** One task of a session: where the last one left off, the agent at work, and its change on a branch. */
export async function takeTurn(services: Services, task: Task): Promise<SkillResult> {
  const sessions = new Sessions(services.journals, task.caller.name, task.id);
  const saved = task.checkpoint as Checkpoint | undefined;
  const earlier = saved ? [] : await sessions.turns(task.contextId);
  const workspace = await workspaceFor(services, task, saved?.turn ?? earlier.at(-1));
  const found = workspace ? await repositoryOf(services, task, workspace) : "This caller may use no workspace.";
  const repository = typeof found === "string" ? undefined : found;
  const { contextTokens } = await services.models.forRole("assist", task);

  const { messages, marks } = await sessions.history(
    saved?.marks.map(([taskId, entries]) => ({ taskId, entries })) ?? earlier,
  );
  const state = saved ?? {
    marks,
    round: 1,
    followUps: 0,
    ...(await begin(task, earlier.at(-1), workspace, found, contextTokens)),
  };
  if (!saved) await task.save(state);
  const [worktree, role] = await Promise.all([
    repository?.worktree("main", state.turn.commit ?? "", task.signal),
    roleFor(services, task, workspace, repository),
    sessions.record(task.contextId, state.turn),
  ]);
  const turn = new Turn(services, task, state, {
    role,
    workspace: worktree ?? workspace,
    history: messages,
    contextTokens,
  });

  for (;;) {
    const answer = await turn.converse();
    const change = worktree && (await turn.deliver(worktree, answer));
    await sessions.record(task.contextId, { ...state.turn, ended: true });
    const usage = await usageOf(services, task);
    const late = answer.failure ? [] : task.takeFollowUps();
    if (late.length === 0) {
      const text = [answer.text || answer.failure, change?.text].filter(Boolean).join("\n\n");
      const data = {
        answer: answer.text,
        session: task.contextId,
        workspace: workspace?.name,
        files: [],
        ...change?.data,
        usage,
      };
      return { text, data, failure: answer.failure };
    }
    await turn.nextRound(late);
  }
}

class Turn {
  constructor(
    private readonly services: Services,
    private readonly task: Task,
    private readonly state: Checkpoint,
    private readonly given: { role: Role; workspace: Workspace | undefined; history: Message[]; contextTokens: number },
  ) {}

  /** A provider's failure is an answer too, so that the work done before it is not lost. */
  async converse(): Promise<Answer> {
    const { services, task, state } = this;
    const { role, workspace, history } = this.given;
    // Keeps what has been streamed, and what has been taken, across a restart.
    const checkpoint = (): Promise<void> => task.save(Object.assign(state, { prompt: "" }));
    const followUps: AgentRun["followUps"] = async (say) => {
      const taken = task.takeFollowUps();
      for (const followUp of taken) await say(await this.#promptFrom(followUp));
      if (taken.length > 0) await checkpoint();
    };
    const run = { task, role, workspace, history, followUps, checkpoint, prompt: state.prompt, streamTo: "reply" };
    try {
      const outcome = await runAgent(services, { ...run, conversation: MAIN_CONVERSATION, turn: String(state.round) });
      return { text: outcome.text, ...(outcome.status !== "done" && { failure: outcome.reason }) };
    } catch (error) {
      task.signal.throwIfAborted();
      return { text: "", failure: messageOf(error) };
    }
  }

  async deliver(worktree: Worktree, { text, failure }: Answer): Promise<{ text: string; data: object } | undefined> {
    const { task, state, services } = this;
    const { repository, base } = worktree;
    const { title, work } = state.turn;
    const message = failure ? `Unfinished: ${title}\n\n${failure}` : commitMessage(text, title);
    state.commit ??= await worktree.commit(services.redactor.scrub(message));
    if (!state.commit) return undefined;
    await task.save(state);
    state.turn.work = await publish(repository, state.commit, work, branchFor(task, title));
    return describeChange(repository, base, state.turn.work);
  }

  async nextRound(followUps: Reply[]): Promise<void> {
    const prompts = await Promise.all(followUps.map((followUp) => this.#promptFrom(followUp)));
    Object.assign(this.state, { round: this.state.round + 1, prompt: prompts.join("\n\n"), commit: undefined });
    await this.task.save(this.state);
  }

  #promptFrom(followUp: Reply): Promise<string> {
    return promptFrom(this.task, followUp, `follow-up-${++this.state.followUps}`, this.given.contextTokens);
  }
}

async function workspaceFor(
  { workspaces }: Services,
  task: Task,
  last: SessionTurn | undefined,
): Promise<Workspace | undefined> {
  const names = workspaces.namesFor(task.caller);
  const workspace = task.input.workspace ?? names.find((name) => name === last?.workspace);
  return names.length > 0 || workspace ? workspaces.forTask({ caller: task.caller, input: { workspace } }) : undefined;
}

async function begin(
  task: Task,
  last: SessionTurn | undefined,
  workspace: Workspace | undefined,
  found: Repository | string,
  contextTokens: number,
): Promise<Pick<Checkpoint, "turn" | "prompt">> {
  const repository = typeof found === "string" ? undefined : found;
  const { text = "", workspace: _name, ...data } = task.input;
  const request = [...new Set([text, task.text])].join("\n").trim();
  if (!request) throw new InputError('text: say what to do, or name another skill with {"skill": ID}.');
  const [{ turn, news }, said, notice] = await Promise.all([
    startOfTurn({ taskId: task.id, request }, last, workspace, repository),
    requestOf(task, { text: request, parts: Object.keys(data).length > 0 ? [{ data }] : [] }, contextTokens),
    repository ? uncommittedNotice(repository) : `Nothing can be changed or run. ${found}`,
  ]);
  if (notice) await task.progress(notice);
  const notes = [...news, ...(notice ? [notice] : [])].map((note) => `[From the worker: ${note}]`);
  return { turn, prompt: [said, ...notes].join("\n\n") };
}

async function roleFor(
  services: Services,
  task: Task,
  workspace: Workspace | undefined,
  repository: Repository | undefined,
): Promise<Role> {
  const skills = services.skillsFor(task.caller).filter(({ id }) => !NOT_FOR_MODELS.includes(id));
  const tools = await toolsFor(repository ? "coder" : "adviser", services, task);
  return { name: "assist", prompt, tools: workspace && skills.length > 0 ? [...tools, skillTool(skills)] : tools };
}

import PQueue from "p-queue";
import * as z from "zod";
import { clip } from "../../agent/clip.ts";
import type { Role } from "../../agent/role.ts";
import { runAgent } from "../../agent/run-agent.ts";
import { defineTool } from "../../agent/tool.ts";
import { messageOf } from "../../base/errors.ts";
import { publishStatus } from "../../memory/coordination.ts";
import type { SkillTask } from "../../tasks/skill.ts";
import { toolsFor } from "../../tools/toolsets.ts";
import type { Workspace } from "../../workspace/workspaces.ts";
import type { Worktree } from "../../workspace/worktree.ts";
import type { Services } from "../services.ts";
import { commitMessage } from "../workplace.ts";
import type { Checkouts } from "./checkouts.ts";
import prompt from "./member.md?raw";
import { inOrder, type Subtask } from "./subtasks.ts";

const MOST_ATTEMPTS = 2;
const REPORT = { characters: 20_000, lines: Infinity };

export interface SubtaskResult {
  id: string;
  status: "done" | "failed" | "blocked";
  report: string;
  reason?: string;
  commit?: string;
}

/** What the members share, and a restart picks up. */
export interface Board {
  /** The job, as the members are told it. */
  job: string;
  /** The start, with the change of every subtask that is done. */
  tip: string;
  results: SubtaskResult[];
  /** Each subtask that has begun: its attempt, the commit that it began from, and why the last attempt was set aside. */
  begun: { id: string; attempt: number; from: string; conflict?: string }[];
}

const giveUp = defineTool({
  name: "give_up",
  description: "End your subtask as failed. Your changes are dropped.",
  input: z.strictObject({ reason: z.string().min(1) }),
  repeatable: true,
  async run({ reason }, { finish }) {
    finish(reason);
    return "Noted.";
  },
});

/** Runs each subtask as soon as those that it depends on are done. */
export class Members {
  readonly #merging = new PQueue({ concurrency: 1 });
  /** A worktree is made only when there is likely to be a slot for its writer. */
  readonly #writing: PQueue;

  constructor(
    private readonly services: Services,
    private readonly task: SkillTask,
    private readonly board: Board,
    private readonly checkouts: Checkouts,
  ) {
    this.#writing = new PQueue({ concurrency: services.settings.worker.concurrency });
  }

  async run(subtasks: readonly Subtask[]): Promise<SubtaskResult[]> {
    const running = new Map<string, Promise<SubtaskResult>>();
    const resultsOf = (ids: string[]): Promise<SubtaskResult[]> =>
      Promise.all(ids.flatMap((id) => running.get(id) ?? []));
    for (const subtask of inOrder(subtasks)) {
      running.set(
        subtask.id,
        resultsOf(subtask.dependsOn).then((needed) => this.#settle(subtask, needed)),
      );
    }
    // When the task is stopped, no member may still be at work once this returns.
    await Promise.allSettled(running.values());
    return resultsOf(subtasks.map(({ id }) => id));
  }

  async #settle(subtask: Subtask, needed: SubtaskResult[]): Promise<SubtaskResult> {
    const { id } = subtask;
    const known = this.board.results.find((result) => result.id === id);
    if (known) return known;
    const unmet = needed.filter(({ status }) => status !== "done").map((result) => result.id);
    if (unmet.length > 0)
      return this.#end({ id, status: "blocked", report: "", reason: `It needs ${unmet.join(", ")}.` });

    const brief = [
      `<job>\n${this.board.job}\n</job>`,
      ...needed.map((result) => `<report of="${result.id}">\n${clip(result.report, REPORT)}\n</report>`),
      `Your subtask, "${id}":\n${subtask.prompt}`,
    ].join("\n\n");
    try {
      return await (subtask.writes ? this.#writing.add(() => this.#write(id, brief)) : this.#read(subtask, brief));
    } catch (error) {
      this.task.signal.throwIfAborted();
      return this.#end({ id, status: "failed", report: "", reason: messageOf(error) });
    }
  }

  async #read({ id, dependsOn }: Subtask, brief: string): Promise<SubtaskResult> {
    const { from } = await this.#begin(id, dependsOn.length > 0 ? this.board.tip : this.checkouts.base);
    return this.#end(await this.#work(id, "researcher", await this.checkouts.toRead(from), brief, 1));
  }

  async #write(id: string, brief: string): Promise<SubtaskResult> {
    const begun = await this.#begin(id, this.board.tip);
    for (;;) {
      const { attempt, from, conflict } = begun;
      const worktree = await this.checkouts.toWrite(`${id}-${attempt}`, from);
      const result = await this.#work(id, "coder", worktree, conflict ?? brief, attempt);
      const ended = await (result.status === "done" ? this.#merge(result, worktree) : this.#end(result));
      if (ended) return this.checkouts.discard(worktree).then(() => ended);

      const diff = clip(await worktree.diff(), REPORT);
      if (attempt === MOST_ATTEMPTS) {
        const reason = "Its change conflicted twice with those of other subtasks, and was left out.";
        return this.#end({ id, status: "failed", report: `${result.report}\n\n${diff}`, reason });
      }
      const again = `Your change conflicts with another agent's, which was merged first. The workspace now has theirs, and not yours. Make yours again on top of it, keeping theirs. It was:\n\n${diff}`;
      Object.assign(begun, { attempt: attempt + 1, from: this.board.tip, conflict: again });
      await this.task.save(this.board);
      await this.checkouts.discard(worktree);
    }
  }

  async #begin(id: string, from: string): Promise<Board["begun"][number]> {
    const { board, task } = this;
    task.signal.throwIfAborted();
    const begun = board.begun.find((known) => known.id === id) ?? { id, attempt: 1, from };
    if (!board.begun.includes(begun)) board.begun.push(begun);
    await Promise.all([task.save(board), this.#tell(id, "working", "started"), this.#publish(id, "in_progress")]);
    return begun;
  }

  async #work(
    id: string,
    toolset: "researcher" | "coder",
    workspace: Workspace,
    brief: string,
    attempt: number,
  ): Promise<SubtaskResult> {
    const { services, task } = this;
    const role: Role<string | undefined> = {
      name: "swarm",
      prompt,
      tools: [...(await toolsFor(toolset, services, task)), giveUp],
    };
    const run = {
      task,
      role,
      workspace,
      prompt: brief,
      conversation: `member/${id}`,
      turn: String(attempt),
      label: id,
    };
    const outcome = await runAgent(services, run);
    const reason = outcome.status === "done" ? outcome.output : outcome.reason;
    return { id, status: reason ? "failed" : "done", report: outcome.text, ...(reason && { reason }) };
  }

  /** Nothing, if the change conflicts with the tip. */
  async #merge(result: SubtaskResult, worktree: Worktree): Promise<SubtaskResult | undefined> {
    const { repository, base } = worktree;
    const tree = await worktree.snapshot();
    return this.#merging.add(async () => {
      const { tip } = this.board;
      const merged = await repository.replay({ from: base, to: tree, onto: tip });
      if (!merged) return undefined;
      if (merged === (await repository.treeOf(tip))) return this.#end(result);
      const message = this.services.redactor.scrub(commitMessage(result.report, result.id));
      // No await may come between these two, or a checkpoint could hold the change without its result.
      this.board.tip = await repository.commit(merged, tip, message);
      return this.#end({ ...result, commit: this.board.tip });
    });
  }

  async #end(result: SubtaskResult): Promise<SubtaskResult> {
    const { id, status, reason } = result;
    this.board.results.push(result);
    const news = this.#tell(id, status, `${status}${reason ? `. ${reason}` : ""}`);
    await Promise.all([
      this.task.save(this.board),
      news,
      this.#publish(id, status === "done" ? "completed" : status, reason),
    ]);
    return result;
  }

  /** The metadata is for a watcher who comes late. */
  #tell(id: string, status: string, text: string): Promise<void> {
    this.task.annotate({ [`subtask:${id}`]: { status } });
    return this.task.progress(`${id}: ${text}`, { subtask: id, status });
  }

  #publish(id: string, status: string, reason?: string): Promise<void> {
    const news = { agent: id, milestone: id, status, blockers: reason ? [reason] : [] };
    return publishStatus(this.services, this.task, this.checkouts.workspace, news);
  }
}

import { setTimeout as sleep } from "node:timers/promises";
import type { Claims } from "../store/claims.ts";
import type { ClaimRow } from "../store/tables.ts";
import { isTerminal, type LoggedEvent, type WireMessage } from "../tasks/events.ts";
import { textIn } from "../tasks/follow-task.ts";
import type { TaskView } from "../tasks/task-view.ts";
import type { Watch } from "../tasks/watch.ts";
import type { CodetetherApi, Outcome, RemoteTask } from "./codetether-api.ts";
import type { LinkContext } from "./link.ts";

const OUTPUT_EVERY_MS = 250;
const ENDED = ["completed", "failed", "cancelled"];

/** What a claim's row holds: all that is needed to start the task. */
export interface ClaimBody {
  task: RemoteTask;
  workspace: string | undefined;
}

/** One of the orchestrator's tasks, from its claim to its release. Each step can be taken again after a failure. */
export class Claim {
  readonly row: ClaimRow;
  /** Our task, once it is accepted. */
  view: TaskView | undefined;
  readonly #context: LinkContext;
  readonly #api: CodetetherApi;
  readonly #claims: Claims;

  constructor(row: ClaimRow, context: LinkContext, api: CodetetherApi, claims: Claims) {
    this.row = row;
    this.#context = context;
    this.#api = api;
    this.#claims = claims;
  }

  get isAtWork(): boolean {
    return !this.view || !isTerminal(this.view.status.event.state);
  }

  async see(onEnded: () => void): Promise<void> {
    if (await this.#win()) {
      const view = await this.#follow(await this.#start());
      onEnded();
      await this.#release(view);
    }
    await this.#claims.remove(this.row);
  }

  /** The server has no event for a cancel, so this is asked now and then. */
  async cancelIfWithdrawn(): Promise<void> {
    if (this.view && this.isAtWork && (await this.#api.task(this.row.remote_id))?.status === "cancelled")
      await this.#context.tasks.cancel(this.view);
  }

  async #win(): Promise<boolean> {
    const { remote_id, machine, is_won } = this.row;
    if (is_won) return true;
    // The server would let a task be claimed again that another worker has finished since it was offered.
    const task = await this.#api.task(remote_id);
    if (ENDED.includes(task?.status ?? "")) return false;
    // A claim whose answer was lost shows as a task that is ours already.
    if (!(await this.#api.claim(remote_id, machine)) && task?.worker_id !== machine) return false;
    await this.#claims.markWon(this.row);
    return true;
  }

  async #start(): Promise<Watch> {
    const { tasks, caller, skills } = this.#context;
    const { task, workspace }: ClaimBody = JSON.parse(this.row.body);
    const {
      skill = skills.get(task.agent_type ?? "")?.id,
      input,
      resume_session_id,
      session_id = resume_session_id,
    } = task.metadata;
    const message: WireMessage = {
      messageId: this.row.message_id,
      role: "ROLE_USER",
      contextId: typeof session_id === "string" && /^[!-~]{1,512}$/.test(session_id) ? session_id : undefined,
      parts: [{ text: task.prompt ?? "" }, ...(input ? [{ data: input }] : [])],
      // The protocol has no way to answer a question.
      metadata: { skill, unattended: true, codetetherTask: task.id },
    };
    const watch = await tasks.accept(workspace ? { ...caller, workspaces: [workspace] } : caller, message);
    this.view = watch.view;
    return watch;
  }

  async #follow(watch: Watch): Promise<TaskView> {
    const { remote_id, machine } = this.row;
    for (let events = await watch.next(); events.length > 0; events = await watch.next()) {
      const output = machine === this.#context.store.machine ? events.map(outputOf).join("") : "";
      if (!output) continue;
      // Progress that it misses while it is down is not worth holding up the result for.
      await this.#api.output(remote_id, machine, output).catch(() => undefined);
      if (this.isAtWork) await sleep(OUTPUT_EVERY_MS);
    }
    if (this.isAtWork) throw new Error(`Task ${watch.view.id} is waiting for an answer.`);
    return watch.view;
  }

  async #release({ id, status: { event }, artifacts, accepted }: TaskView): Promise<void> {
    const { remote_id, machine } = this.row;
    const status = event.state === "COMPLETED" ? "completed" : event.state === "CANCELED" ? "cancelled" : "failed";
    const outcome: Outcome = {
      status,
      result: textIn(artifacts.get("result")) || undefined,
      error: textIn(event.parts) || undefined,
      session_id: accepted.contextId,
    };
    if (await this.#api.release(remote_id, machine, outcome)) return;
    // The server forgets a claim when the worker's stream drops, or when it restarts.
    const now = await this.#api.task(remote_id);
    if (now && ENDED.includes(now.status ?? "")) return;
    if (now && (await this.#api.claim(remote_id, machine)) && (await this.#api.release(remote_id, machine, outcome)))
      return;
    if (now && (!now.worker_id || now.worker_id === machine))
      throw new Error(`It would not take the result of its task ${remote_id}.`);
    this.#context.log.warn(
      { task: id },
      `The orchestrator has dropped or reassigned its task ${remote_id}. The result stays here.`,
    );
  }
}

function outputOf({ event }: LoggedEvent): string {
  return event.kind === "status" && event.state === "WORKING" && event.parts ? `${textIn(event.parts)}\n` : "";
}

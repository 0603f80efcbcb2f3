import { hash } from "node:crypto";
import type * as z from "zod";
import { allowManyListeners } from "../base/signals.ts";
import { Conversation, type Entry } from "./conversation.ts";
import { Loop } from "./loop.ts";
import type { AgentRun, AgentServices, Outcome } from "./role.ts";
import { Slot } from "./slot.ts";
import { systemPrompt } from "./system-prompt.ts";
import { budgetFor } from "./task-budget.ts";
import type { Tool, ToolScope } from "./tool.ts";
import { outputLimits } from "./tool-output.ts";
import { holdYoungGeneration } from "./young-generation.ts";

const SUBMIT_REMINDER = "You have not finished: call `submit` with your result.";

/** Runs one turn of a role to its end. Throws if the provider fails or the signal fires. */
export async function runAgent<Output = undefined>(
  services: AgentServices,
  run: AgentRun<Output>,
): Promise<Outcome<Output>> {
  const { task, role, workspace, label, turn = "1" } = run;
  const journal = task.journal<Entry>(`agent/${run.conversation}`);
  const conversation = new Conversation(journal, run.history ?? [], await journal.read());
  const known = conversation.outcomes.get(turn);
  if (known) return known as Outcome<Output>;

  const model = await services.models.forRole(role.name, task);
  const budget = run.budget ?? (await budgetFor(services, task));
  const slot = new Slot(task, budget);
  const lifetime = new RunLifetime(run.signal ?? task.signal);
  const scope: ToolScope = {
    services,
    task,
    workspace,
    budget,
    limits: outputLimits(model.contextTokens),
    signal: lifetime.signal,
    // It fails only if the task has ended, which ends the loop.
    report: (text, data) =>
      void task.progress(label ? `${label}: ${text}` : text, label ? { ...data, agent: label } : data).catch(() => {}),
    whileWaiting: (wait) => slot.whileWaiting(wait),
    ask: (question, data) => slot.whileWaiting(() => (run.ask ? run.ask(question, data) : task.ask(question, data))),
    state: (kind) => lifetime.state(kind),
  };
  const releaseHeap = holdYoungGeneration();
  try {
    await slot.take();
    if (conversation.turn.id !== turn) {
      const system = conversation.system ? undefined : await systemPrompt(role.prompt, workspace, model.contextTokens);
      const prompt = services.redactor.scrub(run.prompt).trim() || "(no text)";
      conversation.note({ type: "turn", id: turn, prompt, system: system && services.redactor.scrub(system) });
    }
    const outcome = await new Loop({
      run,
      model,
      conversation,
      scope,
      name: run.conversation,
      tools: role.output ? [...role.tools, submitTool(role.output)] : role.tools,
      reminder: role.reminder ?? (role.output && SUBMIT_REMINDER),
      cacheKey: hash("sha256", `${task.contextId}/${run.conversation}`).slice(0, 32),
    }).run();
    await conversation.record({ type: "end", outcome });
    return outcome as Outcome<Output>;
  } finally {
    releaseHeap();
    conversation.flush();
    await lifetime.end().finally(() => slot.release());
  }
}

function submitTool(input: z.ZodType): Tool {
  return {
    name: "submit",
    description: "Give your result. This ends your work.",
    input,
    repeatable: true,
    async run(output, { finish }): Promise<string> {
      finish(output);
      return "Submitted.";
    },
  };
}

/** Owns what tools keep between calls, such as background jobs, and ends it with the run. */
class RunLifetime {
  readonly #ending = new AbortController();
  readonly #states = new Map<unknown, { close?(): Promise<void> }>();
  readonly #outer: AbortSignal;
  readonly #cancel = (): void => this.#ending.abort(this.#outer.reason);
  readonly signal = this.#ending.signal;

  constructor(outer: AbortSignal) {
    outer.throwIfAborted();
    this.#outer = outer;
    allowManyListeners(outer, this.signal);
    outer.addEventListener("abort", this.#cancel);
  }

  state<State extends object>(kind: new () => State): State {
    if (!this.#states.has(kind)) this.#states.set(kind, new kind());
    return this.#states.get(kind) as State;
  }

  async end(): Promise<void> {
    this.#outer.removeEventListener("abort", this.#cancel);
    this.#ending.abort(new Error("The agent's run has ended."));
    await Promise.all([...this.#states.values()].map((state) => state.close?.()));
  }
}

import { BudgetSpent } from "../models/budget.ts";
import type { Completion, Model, ToolDefinition } from "../models/model.ts";
import { ModelError } from "../models/model-error.ts";
import { estimateInputTokens } from "../models/usage.ts";
import { compact } from "./compaction.ts";
import { describeCall } from "./describe-call.ts";
import type { AgentRun, Outcome } from "./role.ts";
import { TextStream } from "./text-stream.ts";
import { definitionOf } from "./tool.ts";
import { answerCalls, type Calling, isRepeating, STUCK_AFTER_REPEATS } from "./tool-calls.ts";

const MOST_IDLE_REPLIES = 3;
/** Compaction starts at this share of the room that the window leaves for input. */
const COMPACT_AT = 0.85;

export interface Looping extends Calling {
  run: AgentRun;
  model: Model;
  cacheKey: string;
  reminder: string | undefined;
}

/** The one agent loop: ask the model, answer its calls, and go on until it stops. Every step is saved. */
export class Loop {
  readonly #on: Looping;
  readonly #definitions: ToolDefinition[];
  readonly #fixedTokens: number;
  /** Lowered when a provider shows that the window is smaller than the settings say. */
  #knownWindow = Infinity;

  constructor(looping: Looping) {
    this.#on = looping;
    this.#definitions = looping.tools.map(definitionOf);
    const system = looping.conversation.system ?? "";
    this.#fixedTokens = estimateInputTokens({ system, tools: this.#definitions, messages: [] });
  }

  async run(): Promise<Outcome> {
    const { conversation, run } = this.#on;
    await answerCalls(this.#on, { afterRestart: true });
    try {
      for (;;) {
        await run.followUps?.((text) => conversation.record({ type: "said", text, by: "caller" }));
        const outcome = this.#outcome();
        if (outcome) return outcome;
        await this.#nudge();
        if (this.#isNearlyFull()) await this.#compact();
        await this.#step();
        await answerCalls(this.#on, { afterRestart: false });
      }
    } catch (error) {
      if (!(error instanceof BudgetSpent)) throw error;
      return { status: "budget", text: conversation.turn.lastText, reason: error.message };
    }
  }

  #outcome(): Outcome | undefined {
    const { conversation, reminder } = this.#on;
    const { finished, lastText: text, lastStop, idleReplies } = conversation.turn;
    const stopped = lastStop === "end" && conversation.messages.at(-1)?.role === "assistant";
    if (finished || (stopped && !reminder)) return { status: "done", text, output: finished?.output };
    if (lastStop === "refusal") return { status: "refused", text, reason: "The model declined the request." };
    if (isRepeating(this.#on, STUCK_AFTER_REPEATS)) {
      return { status: "stuck", text, reason: "The model made the same call three times in a row." };
    }
    if (idleReplies < MOST_IDLE_REPLIES) return undefined;
    const reason = stopped
      ? "The model stopped three times without giving its result."
      : `Three of the model's replies in a row were cut off or malformed (${lastStop}).`;
    return { status: "stuck", text, reason };
  }

  /** A reply with no calls leaves the model nothing to answer, unless it was only paused. */
  async #nudge(): Promise<void> {
    const { conversation, reminder } = this.#on;
    const { lastStop } = conversation.turn;
    if (conversation.messages.at(-1)?.role !== "assistant" || lastStop === "pause") return;
    const text = (lastStop === "end" && reminder) || "Your reply was cut off or malformed. Go on, more briefly.";
    await conversation.record({ type: "said", text, by: "worker" });
  }

  async #step(): Promise<void> {
    const { conversation, scope, run } = this.#on;
    const { message, stop, usage } = await this.#ask()
      .catch((error: unknown) => {
        // Reasoning is bound to the prompt, the tools and the key that it was made with, which may change between tasks.
        if (error instanceof ModelError && error.fault === "request" && conversation.dropInheritedReasoning())
          return this.#ask();
        throw error;
      })
      .catch(async (error: unknown) => {
        if (!this.#mayBeTooLong(error)) throw error;
        this.#knownWindow = error.contextTokens ?? Math.min(this.#window, this.#inputTokens);
        await this.#compact();
        return this.#ask();
      });
    for (const call of message.calls) scope.report(describeCall(call), { tool: call.name });
    const tokens = usage.estimated ? undefined : usage.inputTokens + usage.outputTokens;
    await Promise.all([conversation.record({ type: "reply", message, stop, tokens }), run.checkpoint?.()]);
  }

  #ask(): Promise<Completion> {
    const { conversation, model, run, cacheKey, scope } = this.#on;
    const stream = run.streamTo ? new TextStream(run.task, run.streamTo) : undefined;
    const request = {
      system: conversation.system ?? "",
      messages: conversation.messages,
      tools: this.#definitions,
      cacheKey,
      maxOutputTokens: this.#outputTokens,
      signal: scope.signal,
      onText: stream?.add,
      onRetry(notice: string): void {
        stream?.endReply();
        scope.report(notice, { retry: true });
      },
    };
    return scope.budget
      .complete(model, request, { steps: 1, inputTokens: this.#inputTokens })
      .finally(() => stream?.endReply());
  }

  /** Some providers give an overlong prompt no code of its own, so any refusal of a large request is worth one try. */
  #mayBeTooLong(error: unknown): error is ModelError {
    if (!(error instanceof ModelError) || this.#on.conversation.messages.length === 1) return false;
    return error.fault === "too_long" || (error.fault === "request" && this.#inputTokens > this.#window / 2);
  }

  #isNearlyFull(): boolean {
    const { messages, turn } = this.#on.conversation;
    const room = this.#window - this.#outputTokens;
    return messages.length > 1 && (turn.lastStop === "context_full" || this.#inputTokens > room * COMPACT_AT);
  }

  #compact(): Promise<void> {
    const { conversation, model, scope } = this.#on;
    scope.report("Summarising the conversation, to make room.");
    return compact(conversation, { model, budget: scope.budget, contextTokens: this.#window, signal: scope.signal });
  }

  get #window(): number {
    return Math.min(this.#on.model.contextTokens, this.#knownWindow);
  }

  get #outputTokens(): number {
    return Math.min(this.#on.model.maxOutputTokens, Math.floor(this.#window / 2));
  }

  get #inputTokens(): number {
    const { countedTokens, uncountedTokens } = this.#on.conversation;
    return (countedTokens ?? this.#fixedTokens) + uncountedTokens;
  }
}

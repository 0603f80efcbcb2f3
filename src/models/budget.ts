import type { Settings } from "../config/settings.ts";
import type { Completion, Model, ModelRequest } from "./model.ts";
import { addUsage, estimateInputTokens, NO_USAGE, type Usage } from "./usage.ts";

type Limits = Settings["budget"];

/** What one model call took from a budget. */
export interface Charge {
  usage: Usage;
  steps: number;
  /** Working time since the charge before it. */
  ms: number;
}

export class BudgetSpent extends Error {
  override name = "BudgetSpent";

  constructor(limit: keyof Limits, limits: Limits) {
    const amount = limit === "usd" ? `$${limits.usd}` : `${limits[limit]} ${limit}`;
    super(`The budget of ${amount} is used up. The operator can raise ${limit} under [budget].`);
  }
}

/** An allowance of steps, tokens, money and time, shared by an agent and everything that it starts. */
export class Budget {
  readonly limits: Limits;
  readonly #record: (charge: Charge) => void;
  #usage = NO_USAGE;
  #steps = 0;
  /** Counts the calls whose price is known, even where the total is not. */
  #usd = 0;
  #tokensInFlight = 0;
  #ms = 0;
  #chargedMs = 0;
  #workers = 0;
  #workingSince = 0;

  constructor(limits: Limits, earlier: readonly Charge[] = [], record: (charge: Charge) => void = () => {}) {
    this.limits = limits;
    this.#record = record;
    for (const { usage, steps, ms } of earlier) {
      this.#add(usage);
      this.#steps += steps;
      this.#ms += ms;
    }
    this.#chargedMs = this.#ms;
  }

  get usage(): Usage {
    return this.#usage;
  }

  get msLeft(): number {
    return this.limits.minutes * 60_000 - this.#workedMs;
  }

  /** Time counts while anybody works, and not while everybody waits for a slot or a person. Call the result to stop. */
  startClock(): () => void {
    if (this.#workers++ === 0) this.#workingSince = performance.now();
    return () => {
      if (--this.#workers === 0) this.#ms += performance.now() - this.#workingSince;
    };
  }

  /** Calls the model if the budget allows, and throws `BudgetSpent` if not. Only an agent loop's calls are steps. */
  async complete(
    model: Model,
    request: ModelRequest,
    { steps = 0, inputTokens = estimateInputTokens(request) } = {},
  ): Promise<Completion> {
    request.signal.throwIfAborted();
    const tokensLeft = this.limits.tokens - this.#usage.inputTokens - this.#usage.outputTokens - this.#tokensInFlight;
    if (this.#steps + steps > this.limits.steps) throw new BudgetSpent("steps", this.limits);
    if (inputTokens >= tokensLeft) throw new BudgetSpent("tokens", this.limits);
    if (this.#usd >= this.limits.usd) throw new BudgetSpent("usd", this.limits);
    if (this.msLeft <= 0) throw new BudgetSpent("minutes", this.limits);

    this.#steps += steps;
    this.#tokensInFlight += inputTokens;
    const stopClock = this.startClock();
    const call = new AbortController();
    const cancel = (): void => call.abort(request.signal.reason);
    const deadline = setTimeout(() => call.abort(new BudgetSpent("minutes", this.limits)), this.msLeft);
    request.signal.addEventListener("abort", cancel);
    try {
      const completion = await model.complete({ ...request, signal: call.signal });
      this.#add(completion.usage);
      const ms = Math.round(this.#workedMs - this.#chargedMs);
      this.#chargedMs += ms;
      this.#record({ usage: completion.usage, steps, ms });
      return completion;
    } finally {
      request.signal.removeEventListener("abort", cancel);
      clearTimeout(deadline);
      stopClock();
      this.#tokensInFlight -= inputTokens;
    }
  }

  get #workedMs(): number {
    return this.#ms + (this.#workers > 0 ? performance.now() - this.#workingSince : 0);
  }

  #add(usage: Usage): void {
    this.#usage = addUsage(this.#usage, usage);
    this.#usd += usage.costUsd ?? 0;
  }
}

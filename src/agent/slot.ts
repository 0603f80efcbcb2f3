import type { Budget } from "../models/budget.ts";
import type { SkillTask } from "../tasks/skill.ts";

/** A run's hold on one of the worker's slots. The budget's clock runs for as long as it is held. */
export class Slot {
  readonly #task: SkillTask;
  readonly #budget: Budget;
  #release: (() => void) | undefined;
  #taking: Promise<void> | undefined;
  #waits = 0;

  constructor(task: SkillTask, budget: Budget) {
    this.#task = task;
    this.#budget = budget;
  }

  take(): Promise<void> {
    if (this.#release) return Promise.resolve();
    this.#taking ??= this.#task
      .takeSlot()
      .then((giveBack) => {
        const stopClock = this.#budget.startClock();
        this.#release = () => {
          stopClock();
          giveBack();
        };
        if (this.#waits > 0) this.release();
      })
      .finally(() => {
        this.#taking = undefined;
      });
    return this.#taking;
  }

  release(): void {
    this.#release?.();
    this.#release = undefined;
  }

  async whileWaiting<T>(wait: () => Promise<T>): Promise<T> {
    this.#waits++;
    this.release();
    try {
      return await wait();
    } finally {
      if (--this.#waits === 0) await this.take();
    }
  }
}

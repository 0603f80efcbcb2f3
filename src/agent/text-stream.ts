import type { SkillTask } from "../tasks/skill.ts";

/** Models send a few letters at a time, and each chunk is an event in the log. */
const GATHER_MS = 60;

/** Streams what a model says into an artifact, with a blank line after each reply. */
export class TextStream {
  #pending = "";
  #timer: NodeJS.Timeout | undefined;

  constructor(
    private readonly task: SkillTask,
    private readonly artifact: string,
  ) {}

  readonly add = (fragment: string): void => {
    this.#pending += fragment;
    this.#timer ??= setInterval(() => this.#flush(), GATHER_MS);
  };

  endReply(): void {
    if (!this.#timer) return;
    clearInterval(this.#timer);
    this.#timer = undefined;
    this.#pending += "\n\n";
    this.#flush();
  }

  #flush(): void {
    // It fails only if the task has ended, which ends the loop.
    if (this.#pending) this.task.append(this.artifact, this.#pending).catch(() => {});
    this.#pending = "";
  }
}

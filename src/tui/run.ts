import { messageOf } from "../base/errors.ts";
import { type Outgoing, stateOf, type TaskClient, textIn } from "../tasks/follow-task.ts";
import { Followed } from "./followed.ts";

const KEPT_LINES = 200;

/** The task on the Run screen, and what it has reported while it was there. */
export class Run {
  readonly followed: Followed;
  readonly activity: string[] = [];
  /** The last that was heard of each story, subtask or sub-agent. */
  readonly latest = new Map<string, string>();
  subCalls: { done: number; total: number } | undefined;
  failure: string | undefined;

  constructor(client: TaskClient, start: Outgoing | string, onChange: () => void) {
    this.followed = new Followed(client, start, {
      onChange,
      onProgress: (text, data) => this.#hear(text, data),
      onTask: (task) => {
        const text = textIn(task.status.message?.parts);
        if (text && stateOf(task) === "WORKING" && this.activity.length === 0) this.activity.push(text);
      },
    });
    this.followed.ended.catch((error: unknown) => {
      this.failure = messageOf(error);
    });
  }

  #hear(text: string, { story, subtask, agent, done, total }: Record<string, unknown> = {}): void {
    if (typeof done === "number" && typeof total === "number") {
      this.subCalls = { done, total };
      return;
    }
    const who = story ?? subtask ?? agent;
    if (typeof who === "string") this.latest.set(who, text.replace(`${who}: `, ""));
    if (this.activity.push(text) > KEPT_LINES) this.activity.shift();
  }
}

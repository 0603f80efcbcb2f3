import type { Shown } from "../memory/story-learning.ts";
import type { Usage } from "../models/usage.ts";
import type { Journal } from "../store/journals.ts";
import type { SkillTask } from "../tasks/skill.ts";
import type { Gate } from "../verify/checks.ts";
import type { Evidence, Proof } from "../verify/decision.ts";

export interface StoryResult {
  id: string;
  title: string;
  status: "passed" | "failed" | "blocked" | "skipped";
  proof: Proof | null;
  commit: string | null;
  reason: string | null;
  evidence: Evidence | null;
  attempts: number;
  ms: number;
  usage: Usage;
  /** The artifact that holds the work of a story that did not land. */
  patch?: string;
}

export interface RunResult {
  name: string | undefined;
  branch: string;
  /** The commit that the run began on. */
  base: string;
  /** How each gate stood there. */
  gates: (Gate & { redOnBase: boolean; output?: string })[];
  notes: string[];
  stories: StoryResult[];
  usage: Usage;
  ms: number;
  /** The gates and steps that were run since the task last started, and their time. */
  checks: { runs: number; ms: number };
}

/** Where a story stands. With the agent's own journal, it is all that is needed to go on after a crash. */
export interface StoryState {
  startedAt: number;
  /** Goes up, with a fresh conversation, each time that a conflict makes it start over. */
  round: number;
  attempt: number;
  /** Nothing between rounds. */
  worktree: string | undefined;
  /** What the current attempt begins with. Between rounds, the work that conflicted. */
  prompt: string;
  /** The commit that the worktree stands on. */
  base: string;
  /** Work that has been carried over to `base`, and that the worktree may not hold yet. */
  carried?: string | undefined;
  /** The last attempt's tree and notes. */
  last?: { tree: string; notes: string } | undefined;
  /** The lessons and patterns in its prompt, which its outcome credits or demotes. */
  shown?: Shown;
  /** A question that nobody was there to answer. */
  unanswered?: string | undefined;
}

export interface Ended {
  result: StoryResult;
  /** The two ends of the work of a story that did not land. */
  work?: { from: string; to: string } | undefined;
}

type Entry = { id: string } & ({ state: StoryState } | { ended: Ended });

/** The durable record of a run's stories. */
export class RunState {
  readonly states = new Map<string, StoryState>();
  readonly ended = new Map<string, Ended>();
  readonly #journal: Journal<Entry>;
  /** A task that starts over on another machine loses its own journals, and must still report what it has landed. */
  readonly #passed: Journal<Entry>;

  private constructor(task: Pick<SkillTask, "id" | "journal">) {
    this.#journal = task.journal("stories");
    this.#passed = task.journal(`passed stories of ${task.id}`, "context");
  }

  static async open(task: Pick<SkillTask, "id" | "journal">): Promise<RunState> {
    const run = new RunState(task);
    for (const entry of [...(await run.#passed.read()), ...(await run.#journal.read())]) run.#apply(entry);
    return run;
  }

  async save(id: string, state: StoryState): Promise<StoryState> {
    await this.#write({ id, state });
    return state;
  }

  async end({ result, work }: Ended): Promise<void> {
    const entry = { id: result.id, ended: { result, work } };
    await Promise.all([this.#write(entry), result.status === "passed" && this.#passed.append(entry)]);
  }

  #write(entry: Entry): Promise<void> {
    this.#apply(entry);
    return this.#journal.append(entry);
  }

  #apply(entry: Entry): void {
    if ("ended" in entry) this.ended.set(entry.id, entry.ended);
    else {
      this.states.set(entry.id, entry.state);
      this.ended.delete(entry.id);
    }
  }
}

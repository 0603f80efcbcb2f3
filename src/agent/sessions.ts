import { withoutCredentials } from "../base/without-credentials.ts";
import type { Message } from "../models/model.ts";
import type { Journal, Journals } from "../store/journals.ts";
import type { Workspace } from "../workspace/workspaces.ts";
import { Conversation, type Entry } from "./conversation.ts";

/** The conversation, in each of a session's tasks, that the session is made of. */
export const MAIN_CONVERSATION = "main";
const JOURNAL = "session";

/** What a turn was about. Commit and branch are absent outside a git repository. */
export interface Subject {
  workspace?: string | undefined;
  repository?: string | undefined;
  /** The branch that was checked out. */
  branch?: string | undefined;
  /** The commit that the turn started from. */
  commit?: string | undefined;
}

/** The worker's branch, and its tip. */
export interface Work {
  /** Absent in a fork, which starts a branch of its own. */
  branch?: string | undefined;
  commit: string;
}

/** One `assist` task. Its messages are in that task's own journal, so that each is stored once. */
export interface SessionTurn extends Subject {
  taskId: string;
  /** The start of the request. */
  title: string;
  at: number;
  /** All that the session has changed, up to and with this turn. */
  work?: Work | undefined;
  /** Set once whatever it changed is in `work`. */
  ended?: true;
  /** In a fork: how many of the task's entries there were then. */
  entries?: number | undefined;
}

/** Its folder, or its URL less any credentials. */
export function repositoryName({ settings, root }: Workspace): string {
  return settings.url && !settings.path ? withoutCredentials(settings.url) : root;
}

/** A place in each of some turns. The same marks always give the same messages. */
export type Marks = [taskId: string, entries: number][];

/** One caller's sessions. A session is an A2A context, and has its id. */
export class Sessions {
  constructor(
    private readonly journals: Journals,
    private readonly caller: string,
    private readonly writingTaskId: string,
  ) {}

  /** The most recently used first. */
  list(limit: number): ReturnType<Journals["list"]> {
    return this.journals.list(this.caller, JOURNAL, limit);
  }

  /** In the order in which they began. */
  async turns(session: string): Promise<SessionTurn[]> {
    const entries = await this.#turns(session).read();
    return [...new Map(entries.map((turn) => [turn.taskId, turn])).values()];
  }

  /** Adds turns, or brings them up to date. */
  record(session: string, ...turns: SessionTurn[]): Promise<void> {
    return this.#turns(session).append(...turns);
  }

  async entriesOf({ taskId, entries }: Pick<SessionTurn, "taskId" | "entries">): Promise<Entry[]> {
    return (await this.#conversation(taskId).read()).slice(0, entries);
  }

  /** What a model should be shown of these turns. Those before the last compaction are not even read. */
  async history(
    turns: readonly Pick<SessionTurn, "taskId" | "entries">[],
  ): Promise<{ messages: Message[]; marks: Marks }> {
    const [parts, marks]: [Message[][], Marks] = [[], []];
    for (const turn of turns.toReversed()) {
      const entries = await this.entriesOf(turn);
      const conversation = new Conversation(this.#conversation(turn.taskId), [], entries);
      parts.unshift(conversation.closedMessages());
      marks.unshift([turn.taskId, entries.length]);
      if (conversation.compactions > 0) break;
    }
    return { messages: parts.flat(), marks };
  }

  #turns(session: string): Journal<SessionTurn> {
    return this.journals.open({ caller: this.caller, name: JOURNAL, owner: session }, this.writingTaskId);
  }

  #conversation(taskId: string): Journal<Entry> {
    const key = { caller: this.caller, name: `agent/${MAIN_CONVERSATION}`, owner: taskId };
    return this.journals.open(key, this.writingTaskId);
  }
}

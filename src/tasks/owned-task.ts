import type { Redactor } from "../base/redactor.ts";
import type { ChangeSource, GroupCommit } from "../store/group-commit.ts";
import { NOBODY, type Presence } from "../store/presence.ts";
import type { TaskChange } from "../store/write-batch.ts";
import { type AcceptedEvent, isTerminal, type LoggedEvent, type State, type TaskEvent } from "./events.ts";
import { TaskView } from "./task-view.ts";

const MOST_EVENT_CHARACTERS = 128 * 2 ** 20;
const MOST_UNWRITTEN_EVENTS = 1000;
const MOST_UNWRITTEN_CHARACTERS = 4 * 2 ** 20;

export interface Writer {
  commits: GroupCommit;
  redactor: Redactor;
  presence: Presence;
}

/** The store refused a task's events. With no `cause`, the message id or the task belongs to someone else. */
export class NotWritten extends Error {}

/** The writing end of one unfinished task's log. Listeners and `view` learn of an event only once it is on disk. */
export class OwnedTask implements ChangeSource {
  readonly view: TaskView;
  /** Called with each committed event, and with undefined if the task's events can no longer be written. */
  readonly listeners = new Set<(event: LoggedEvent | undefined) => void>();
  /** The state once everything written so far is committed. */
  state: State;
  /** The size of the task's first message in the log. */
  readonly size: number;
  readonly #writer: Writer;
  readonly #owner: string;
  #isReleased = false;
  #storedState: State | undefined;
  #updatedAt: number;
  #seq: number;
  #unwritten: (LoggedEvent & { body: string })[] = [];
  #unwrittenCharacters = 0;
  #checkpoint: string | null | undefined;
  #mayHaveCheckpoint: boolean;
  #waiting: { seq: number; resolve(): void; reject(error: Error): void }[] = [];
  #refusal: NotWritten | undefined;

  private constructor(writer: Writer, owner: string, view: TaskView, acceptedBody?: string) {
    this.#owner = owner;
    this.#writer = writer;
    this.view = view;
    this.state = view.status.event.state;
    this.size = acceptedBody?.length ?? 0;
    this.#updatedAt = view.status.event.at;
    this.#seq = view.seq;
    this.#mayHaveCheckpoint = acceptedBody === undefined;
    if (acceptedBody === undefined) this.#storedState = this.state;
    else this.#enqueue(view.accepted, acceptedBody);
  }

  static create(writer: Writer, id: string, accepted: AcceptedEvent): OwnedTask {
    const body = writer.redactor.stringify(accepted);
    return new OwnedTask(writer, writer.presence.self, new TaskView(id, JSON.parse(body)), body);
  }

  static adopt(writer: Writer, owner: string, view: TaskView): OwnedTask {
    return new OwnedTask(writer, owner, view);
  }

  /** Nothing more can be written. */
  get isOver(): boolean {
    return isTerminal(this.state) || this.isLost || this.#isReleased;
  }

  /** Another process may have it now. */
  get isLost(): boolean {
    return this.#refusal !== undefined;
  }

  get isStored(): boolean {
    return this.#storedState !== undefined;
  }

  /** Whether a writer should wait for the disk before it goes on. */
  get isBehind(): boolean {
    return this.#unwritten.length >= MOST_UNWRITTEN_EVENTS || this.#unwrittenCharacters >= MOST_UNWRITTEN_CHARACTERS;
  }

  /** Whether the caller's message is in the log, or on its way there. */
  hasMessage(messageId: string): boolean {
    return (
      this.view.hasMessage(messageId) ||
      this.#unwritten.some(({ event }) => event.kind === "follow-up" && event.message.messageId === messageId)
    );
  }

  write(event: TaskEvent): void {
    if (this.isOver) return;
    const body = this.#serialize(event);
    if (event.kind === "status") {
      this.state = event.state;
      this.#updatedAt = event.at;
      if (isTerminal(event.state) && this.#mayHaveCheckpoint) this.#checkpoint = null;
    }
    if (event.kind === "restart") this.#checkpoint = null;
    this.#seq++;
    // Parsed back, so that clients see what the disk holds, whatever the skill does with its objects later.
    this.#enqueue(JSON.parse(body), body);
  }

  save(value: unknown, taken: string[]): void {
    if (this.isOver) return;
    this.#checkpoint = this.#serialize(value);
    this.#mayHaveCheckpoint = true;
    this.write({ kind: "checkpoint", taken });
  }

  /** Resolves once everything written so far is on disk. */
  flushed(): Promise<void> {
    if (this.#refusal) return Promise.reject(this.#refusal);
    if (this.#unwritten.length === 0) return Promise.resolve();
    return new Promise((resolve, reject) => this.#waiting.push({ seq: this.#seq, resolve, reject }));
  }

  /** Leaves the task for any worker to take, in the commit that holds what has been written. */
  release(): void {
    if (this.isOver) return;
    this.#isReleased = true;
    this.#writer.commits.add(this);
  }

  /** Resolves once `holds` is true of the task as committed, or the task has left this process. */
  until(holds: (view: TaskView) => boolean): Promise<void> {
    return new Promise((resolve) => {
      const check = (): void => {
        if (!this.isLost && !holds(this.view)) return;
        this.listeners.delete(check);
        resolve();
      };
      this.listeners.add(check);
      check();
    });
  }

  change(): TaskChange | undefined {
    if (this.isLost) return undefined;
    const { id, accepted } = this.view;
    return {
      writer: this.#owner,
      row: {
        id,
        caller: accepted.caller.name,
        message_id: accepted.caller.anonymous ? id : accepted.message.messageId,
        context_id: accepted.contextId,
        state: this.state,
        updated_at: this.#updatedAt,
        seq: this.#seq,
        owner: isTerminal(this.state) ? null : this.#isReleased ? NOBODY : this.#owner,
      },
      storedState: this.#storedState,
      events: this.#unwritten.map(({ seq, event, body }) => ({ task_id: id, seq, kind: event.kind, body })),
      checkpoint: this.#checkpoint,
    };
  }

  committed({ row, events, checkpoint }: TaskChange): void {
    this.#storedState = row.state as State;
    if (this.#checkpoint === checkpoint) this.#checkpoint = undefined;
    for (const { seq, event, body } of this.#unwritten.splice(0, events.length)) {
      this.#unwrittenCharacters -= body.length;
      const logged = { seq, event };
      this.view.apply(logged);
      for (const listener of this.listeners) listener(logged);
    }
    while (this.#waiting[0] && this.#waiting[0].seq <= row.seq) this.#waiting.shift()?.resolve();
    if (row.owner === NOBODY) this.refused();
  }

  refused(cause?: unknown): void {
    if (this.isLost) return;
    this.#refusal = new NotWritten("The task's events could not be written.", { cause });
    for (const { reject } of this.#waiting.splice(0)) reject(this.#refusal);
    for (const listener of this.listeners) listener(undefined);
  }

  #serialize(value: unknown): string {
    const body = this.#writer.redactor.stringify(value);
    if (body.length > MOST_EVENT_CHARACTERS) throw new Error("One update or checkpoint may hold at most 128 MB.");
    return body;
  }

  #enqueue(event: TaskEvent, body: string): void {
    this.#unwritten.push({ seq: this.#seq, event, body });
    this.#unwrittenCharacters += body.length;
    this.#writer.commits.add(this);
  }
}

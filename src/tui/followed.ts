import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { CancelTaskRequest, SendMessageRequest, type Task } from "@a2a-js/sdk";
import { isTerminal, type State } from "../tasks/events.ts";
import {
  dataIn,
  fetchTask,
  followTask,
  jsonOf,
  type Outgoing,
  stateOf,
  type TaskClient,
  type TaskListener,
  textIn,
} from "../tasks/follow-task.ts";
import type { TaskJson } from "../tasks/task-json.ts";

const QUESTION_POLL_MS = 300;

export interface Question {
  text: string;
  isApproval: boolean;
}

interface Answer {
  message: Outgoing;
  /** With whether the task got it. */
  resolve(isTaken: boolean): void;
  reject(error: unknown): void;
}

/** One task, followed to its end through its questions and any lost connection. */
export class Followed {
  /** As it was last seen whole. */
  task: TaskJson | undefined;
  question: Question | undefined;
  isOffline = false;
  hasEnded = false;
  readonly startedAt = Date.now();
  /** Rejects if the task could not be started, or is no longer followed. */
  readonly ended: Promise<TaskJson>;
  readonly #client: TaskClient;
  readonly #left = new AbortController();
  readonly #accepted: Promise<string>;
  /** Set while a question waits. */
  #takeAnswer: ((answer: Answer) => void) | undefined;

  constructor(
    client: TaskClient,
    start: Outgoing | string,
    listener: TaskListener & { onQuestion?(question: Question): void; onChange(): void },
  ) {
    this.#client = client;
    let accept: (id: string) => void;
    const accepted = new Promise<string>((resolve) => {
      accept = resolve;
    });
    const hear =
      <Given extends unknown[]>(handle: (...given: Given) => void) =>
      (...given: Given): void => {
        this.isOffline = false;
        handle(...given);
        listener.onChange();
      };
    const hearing: TaskListener = {
      onTask: hear((task) => {
        this.task = task;
        accept(task.id);
        listener.onTask?.(task);
      }),
      onProgress: hear((text, data) => listener.onProgress?.(text, data)),
      onArtifact: hear((name, parts, append) => listener.onArtifact?.(name, parts, append)),
      onDisconnect: () => {
        this.isOffline = true;
        listener.onChange();
      },
    };
    const ask = hear((question: Question) => {
      this.question = question;
      listener.onQuestion?.(question);
    });
    this.ended = this.#follow(start, hearing, ask).finally(hear(() => (this.hasEnded = true)));
    this.#accepted = Promise.race([accepted, this.ended.then(({ id }) => id)]);
    this.#accepted.catch(() => {});
  }

  get state(): State {
    if (this.question) return "INPUT_REQUIRED";
    const state = this.task ? stateOf(this.task) : "SUBMITTED";
    return state === "INPUT_REQUIRED" ? "WORKING" : state;
  }

  /** Answers its question, or else steers it. Gives false if it had ended first. */
  async say(text: string): Promise<boolean> {
    const taskId = await this.#accepted;
    const message = { taskId, messageId: randomUUID(), role: "ROLE_USER", parts: [{ text }] };
    const takeAnswer = this.#takeAnswer;
    this.#takeAnswer = undefined;
    if (takeAnswer) return new Promise((resolve, reject) => takeAnswer({ message, resolve, reject }));

    const request = SendMessageRequest.fromJSON({ message, configuration: { returnImmediately: true } });
    const task = await this.#client.sendMessage(request).then(
      (sent) => jsonOf(sent as Task),
      async (error: unknown) => {
        const found = await fetchTask(this.#client, taskId);
        return isTerminal(stateOf(found)) ? found : Promise.reject(error);
      },
    );
    return task.history.some(({ messageId }) => messageId === message.messageId);
  }

  async cancel(): Promise<void> {
    await this.#client.cancelTask(CancelTaskRequest.fromJSON({ id: await this.#accepted }));
  }

  /** A stream tells of no change in the metadata, so the task is read again. */
  async refresh(): Promise<void> {
    if (!this.task || this.hasEnded) return;
    const task = await fetchTask(this.#client, this.task.id);
    if (!this.hasEnded) this.task = task;
  }

  /** Stops following. The task goes on. */
  leave(): void {
    this.#left.abort();
  }

  async #follow(
    start: Outgoing | string,
    listener: TaskListener,
    ask: (question: Question) => void,
  ): Promise<TaskJson> {
    for (let task = await this.#listen(start, listener); ; task = await this.#pastQuestion(task, listener)) {
      listener.onTask?.(task);
      if (stateOf(task) !== "INPUT_REQUIRED") return task;
      const { parts } = task.status.message ?? {};
      ask({ text: textIn(parts), isApproval: dataIn(parts)?.approval !== undefined });
    }
  }

  #listen(start: Outgoing | string, listener: TaskListener): Promise<TaskJson> {
    return followTask(this.#client, start, listener, { signal: this.#left.signal, patienceMs: Infinity });
  }

  /** Gives the task when it is next at rest. An answer opens a stream, so that nothing which follows it is missed. */
  async #pastQuestion(asking: TaskJson, listener: TaskListener): Promise<TaskJson> {
    for (;;) {
      const answer = await this.#answerTo(asking);
      if (!answer) {
        this.question = undefined;
        return this.#listen(asking.id, listener);
      }
      const onTask = (task: TaskJson): void => {
        this.question = undefined;
        answer.resolve(true);
        listener.onTask?.(task);
      };
      try {
        return await this.#listen(answer.message, { ...listener, onTask });
      } catch (error) {
        const now = await fetchTask(this.#client, asking.id).catch(() => asking);
        if (isTerminal(stateOf(now))) answer.resolve(false);
        else answer.reject(error);
      }
    }
  }

  /** Undefined if another client was the one to answer or cancel. */
  async #answerTo({ id, status }: TaskJson): Promise<Answer | undefined> {
    const typed = new Promise<Answer>((resolve) => {
      this.#takeAnswer = resolve;
    });
    for (let isOpen = true; isOpen || !this.#takeAnswer; ) {
      const pause = sleep(QUESTION_POLL_MS, undefined, { signal: this.#left.signal });
      const answer = await Promise.race([typed, pause]);
      if (answer) return answer;
      const now = await fetchTask(this.#client, id).catch(() => ({ status }));
      isOpen = now.status.message?.messageId === status.message?.messageId;
    }
    this.#takeAnswer = undefined;
    return undefined;
  }
}

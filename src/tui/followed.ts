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
    const request = SendMessageRequest.fromJSON({ message, configuration: { returnImmediately: true } });
    const { question } = this;
    const task = await this.#client.sendMessage(request).then(
      (sent) => jsonOf(sent as Task),
      async (error: unknown) => {
        const found = await fetchTask(this.#client, taskId);
        return isTerminal(stateOf(found)) ? found : Promise.reject(error);
      },
    );
    if (this.question === question) this.question = undefined;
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
    const options = { signal: this.#left.signal, patienceMs: Number.POSITIVE_INFINITY };
    for (let next = start; ; ) {
      const task = await followTask(this.#client, next, listener, options);
      listener.onTask?.(task);
      if (stateOf(task) !== "INPUT_REQUIRED") return task;
      const { parts, messageId } = task.status.message ?? {};
      ask({ text: textIn(parts), isApproval: dataIn(parts)?.approval !== undefined });
      // Another client may be the one to answer or cancel.
      for (let isOpen = true; isOpen; ) {
        await sleep(QUESTION_POLL_MS, undefined, options);
        const now = await fetchTask(this.#client, task.id).catch(() => task);
        isOpen = now.status.message?.messageId === messageId;
      }
      this.question = undefined;
      next = task.id;
    }
  }
}

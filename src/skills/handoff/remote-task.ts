import { hash, randomUUID } from "node:crypto";
import { SendMessageRequest } from "@a2a-js/sdk";
import type { Client, RequestOptions } from "@a2a-js/sdk/client";
import { InputError, Interrupted, messageOf } from "../../base/errors.ts";
import { backoffMs, retry } from "../../base/retry.ts";
import type { Journal } from "../../store/journals.ts";
import { whenStoreIsUp } from "../../store/outages.ts";
import type { HandoffRow } from "../../store/tables.ts";
import type { WirePart } from "../../tasks/events.ts";
import { dataIn, followTask, type Outgoing, stateOf, type TaskListener, textIn } from "../../tasks/follow-task.ts";
import { fromWirePart } from "../../tasks/parts.ts";
import type { Reply, SkillTask } from "../../tasks/skill.ts";
import type { TaskJson } from "../../tasks/task-json.ts";
import type { Services } from "../services.ts";
import { sendable } from "./sendable.ts";

const FOLLOW_UP_POLL_MS = 250;
const MOST_UNANSWERED_QUESTIONS = 3;
const FIRST_CONTACT_TRIES = 4;

/** What a restart needs: the id that the message goes under, the peer's task, and the caller's messages that it has had. */
interface Entry {
  messageId?: string;
  remoteId?: string;
  passedOn?: string;
}

/** A peer's task, shown through one of ours: its progress, artifacts and questions come in, and replies and a cancel go out. */
export class RemoteTask {
  readonly #messageId: string;
  readonly #contextId: string;
  readonly #services: Services;
  readonly #task: SkillTask;
  readonly #peer: string;
  readonly #journal: Journal<Entry>;
  readonly #mayHaveSent: boolean;
  readonly #passedOn: Set<string | undefined>;
  /** The peer's artifacts as they have been passed on, and the name that each has here. */
  readonly #mirrors = new Map<string, { name: string; parts: string[]; version: number }>();
  #id: string | undefined;
  #passing: Promise<void> = Promise.resolve();

  private constructor(services: Services, task: SkillTask, peer: string, journal: Journal<Entry>, earlier: Entry[]) {
    this.#services = services;
    this.#task = task;
    this.#peer = peer;
    this.#journal = journal;
    this.#mayHaveSent = earlier.length > 0;
    this.#messageId = earlier[0]?.messageId ?? randomUUID();
    // One context here is one there, but never one that another of our clients can reach.
    const context = [task.caller.name, task.contextId, task.calledFrom && this.#messageId];
    this.#contextId = hash("sha256", JSON.stringify(context)).slice(0, 32);
    this.#id = earlier.find(({ remoteId }) => remoteId)?.remoteId;
    this.#passedOn = new Set(earlier.flatMap(({ passedOn }) => passedOn ?? []));
  }

  static async open(services: Services, task: SkillTask, peer: string): Promise<RemoteTask> {
    const journal = task.journal<Entry>("handoff");
    return new RemoteTask(services, task, peer, journal, await journal.read());
  }

  /** Sends the message, unless that was done before a restart, and gives the peer's task once it has ended. */
  async see(compose: () => Promise<Outgoing>): Promise<TaskJson> {
    const { signal } = this.#task;
    const { handoffs } = this.#services;
    const client = await this.#connect();
    const steering = setInterval(() => this.#passOnFollowUps(client), FOLLOW_UP_POLL_MS);
    try {
      let remote = await this.#follow(client, this.#id ?? (await this.#opening(await compose())));
      for (let unanswered = 0; stateOf(remote) === "INPUT_REQUIRED"; ) {
        const reply = await this.#answerTo(remote);
        if (reply.unattended && ++unanswered > MOST_UNANSWERED_QUESTIONS)
          throw new Error(`The peer ${this.#peer} needs an answer: ${textIn(remote.status.message?.parts)}`);
        remote = await this.#follow(client, await this.#outgoing(reply), reply);
      }
      await whenStoreIsUp(() => handoffs.store.remove(this.#messageId), signal);
      return remote;
    } catch (error) {
      // A cancel that can't be made now is made once our task has ended.
      if (this.#id && !(signal.reason instanceof Interrupted)) await handoffs.cancel(this.#row).catch(() => undefined);
      throw error;
    } finally {
      clearInterval(steering);
    }
  }

  #connect(): Promise<Client> {
    const giveUpAt = Date.now() + this.#patienceMs;
    const goesOn = (failures: number): boolean =>
      this.#mayHaveSent ? Date.now() < giveUpAt : failures < FIRST_CONTACT_TRIES;
    const pause = (error: unknown, failures: number): number | undefined =>
      !(error instanceof InputError) && goesOn(failures)
        ? backoffMs(failures, { firstMs: 250, maxMs: 5000 })
        : undefined;
    return retry(async () => (await this.#services.peers.get(this.#peer)).client, pause, this.#task.signal);
  }

  get #patienceMs(): number {
    return this.#services.settings.budget.minutes * 60_000;
  }

  /** The message to send, or the id of the task that it made just before a crash. */
  async #opening(message: Outgoing): Promise<Outgoing | string> {
    const { handoffs } = this.#services;
    const messageId = this.#messageId;
    if (!this.#mayHaveSent) await this.#journal.append({ messageId });
    await whenStoreIsUp(() => handoffs.store.add(this.#row), this.#task.signal);
    // Not every agent knows a repeated message id.
    const found = this.#mayHaveSent ? await handoffs.find(this.#row).catch(() => undefined) : undefined;
    return found ?? { ...message, messageId, contextId: this.#contextId };
  }

  get #row(): HandoffRow {
    return {
      message_id: this.#messageId,
      task_id: this.#task.id,
      peer: this.#peer,
      context_id: this.#contextId,
      remote_id: this.#id ?? null,
    };
  }

  async #follow(client: Client, start: Outgoing | string, reply?: Reply): Promise<TaskJson> {
    const task = this.#task;
    const record = (entry: Entry): void => void this.#journal.append(entry).catch(() => undefined);
    const listener: TaskListener = {
      onTask: ({ id, artifacts }) => {
        if (!this.#id) {
          record({ remoteId: id });
          this.#services.handoffs.store.setRemoteId(this.#messageId, id).catch(() => undefined);
        }
        if (reply?.messageId && !this.#passedOn.has(reply.messageId)) record({ passedOn: reply.messageId });
        this.#passedOn.add(reply?.messageId);
        this.#id = id;
        for (const { name, artifactId, parts } of artifacts) this.#mirror(name ?? artifactId, parts, false);
      },
      onProgress: (text, data) => void task.progress(`${this.#peer}: ${text}`, data),
      onArtifact: (name, parts, append) => this.#mirror(name, parts, append),
      onDisconnect: () =>
        void task.progress(`Lost the connection to the peer ${this.#peer}. Its task goes on; reconnecting.`),
    };
    const remote = await followTask(client, start, listener, {
      ...this.#requestOptions(),
      patienceMs: this.#patienceMs,
    });
    listener.onTask?.(remote);
    return remote;
  }

  #requestOptions(): RequestOptions {
    const traceparent = this.#services.telemetry.traceparent();
    return { signal: this.#task.signal, serviceParameters: traceparent ? { traceparent } : {} };
  }

  /** An artifact of ours can only grow, so one that the peer rewrites comes again under a new name. */
  #mirror(name: string, parts: WirePart[], append: boolean): void {
    if (name === "result" || this.#task.calledFrom) return;
    const sent = parts.map((part) => JSON.stringify(part));
    let mirror = this.#mirrors.get(name) ?? { name, parts: [], version: 1 };
    if (!append && mirror.parts.some((part, index) => part !== sent[index]))
      mirror = { name: `${name}.${mirror.version + 1}`, parts: [], version: mirror.version + 1 };
    this.#mirrors.set(name, mirror);
    for (let index = append ? 0 : mirror.parts.length; index < parts.length; index++) {
      mirror.parts.push(sent[index] as string);
      void this.#task.append(mirror.name, fromWirePart(parts[index] as WirePart));
    }
  }

  async #answerTo({ status }: TaskJson): Promise<Reply> {
    for (;;) {
      const reply = await this.#task.ask(
        textIn(status.message?.parts) || `The peer ${this.#peer} needs input.`,
        dataIn(status.message?.parts),
      );
      // After a restart, earlier replies to the same question come again.
      if (reply.unattended || !this.#passedOn.has(reply.messageId)) return reply;
    }
  }

  async #outgoing({ messageId, text, parts }: Reply): Promise<Outgoing> {
    return {
      taskId: this.#id,
      messageId: messageId && `${this.#messageId}.${messageId}`.slice(0, 500),
      parts: parts.length > 0 ? await sendable(parts) : [{ text }],
    };
  }

  /** One at a time, so that they arrive in order. */
  #passOnFollowUps(client: Client): void {
    for (const followUp of this.#id ? this.#task.takeFollowUps() : [])
      if (!this.#passedOn.has(followUp.messageId))
        this.#passing = this.#passing.then(() => this.#passOn(client, followUp));
  }

  async #passOn(client: Client, followUp: Reply): Promise<void> {
    try {
      const message = { ...(await this.#outgoing(followUp)), role: "ROLE_USER" };
      const request = SendMessageRequest.fromJSON({ message, configuration: { returnImmediately: true } });
      await client.sendMessage(request, this.#requestOptions());
      await this.#journal.append({ passedOn: followUp.messageId });
    } catch (error) {
      void this.#task.progress(`Your message did not reach the peer ${this.#peer}: ${messageOf(error)}`);
    }
  }
}

import { randomUUID } from "node:crypto";
import { TaskPushNotificationConfig } from "@a2a-js/sdk";
import { RequestMalformedError } from "@a2a-js/sdk/errors";
import { messageOf } from "../base/errors.ts";
import { lazy } from "../base/lazy.ts";
import type { Log } from "../base/log.ts";
import { Repeater } from "../base/timers.ts";
import type { Store } from "../store/store.ts";
import type { PushDelivery } from "./push-delivery.ts";
import { checkId, demand } from "./request-checks.ts";

const MOST_PER_TASK = 20;
const MOST_FIELD_LENGTH = 8192;
/** Also how long a burst is given to gather. */
const BUSY_POLL_MS = 100;
const IDLE_POLL_MS = 5000;

export interface StoredWebhook {
  config: unknown;
  /** The A2A version of the client that asked for it, which is the version that it is told in. */
  version: string;
}

export interface WebhookOptions {
  store: Store;
  allow: readonly string[];
  log: Log;
}

/** Push notification configs, and the loop that delivers what they are owed. */
export class Webhooks {
  readonly #options: WebhookOptions;
  readonly #delivery: () => Promise<PushDelivery>;
  readonly #polls: Repeater;
  #isDelivering = false;
  #isBusy = false;

  constructor(options: WebhookOptions) {
    this.#options = options;
    this.#delivery = lazy(async () => new (await import("./push-delivery.ts")).PushDelivery(options));
    this.#polls = new Repeater(() => this.#poll(), options.log);
  }

  /** Refuses a config that could never be delivered to. */
  async check({ id, url, token, authentication }: TaskPushNotificationConfig): Promise<void> {
    if (id) checkId(id, "The push notification config's id");
    const headerValues = [token, authentication?.scheme, authentication?.credentials].map((value) => value ?? "");
    demand(
      [url, ...headerValues].every((value) => typeof value === "string" && value.length <= MOST_FIELD_LENGTH),
      `A push notification config's fields are strings of at most ${MOST_FIELD_LENGTH} characters.`,
    );
    demand(
      headerValues.every((value) => /^[ -~]*$/.test(value)),
      "A push notification token or credential must be printable ASCII.",
    );
    const { checkHttpUrl } = await import("../base/address-guard.ts");
    try {
      checkHttpUrl(url, this.#options.allow, "push.allow");
    } catch (error) {
      throw new RequestMalformedError(messageOf(error));
    }
  }

  /** A config with no id replaces the one with its URL. The first takes the task's id, which is how 0.3 finds it. */
  async add(
    taskId: string,
    given: TaskPushNotificationConfig,
    version: string,
    toldUpTo: number,
  ): Promise<TaskPushNotificationConfig> {
    await this.check(given);
    const existing = await this.list(taskId);
    const same = existing.find(({ url }) => url === given.url);
    const config = {
      ...given,
      taskId,
      id: given.id || same?.id || (existing.some(({ id }) => id === taskId) ? randomUUID() : taskId),
    };
    demand(
      existing.filter(({ id }) => id !== config.id).length < MOST_PER_TASK,
      `A task may have ${MOST_PER_TASK} push notification configs.`,
    );

    const body = JSON.stringify({ config: TaskPushNotificationConfig.toJSON(config), version } satisfies StoredWebhook);
    const row = {
      task_id: taskId,
      id: config.id,
      body,
      delivered_seq: toldUpTo,
      failures: 0,
      next_attempt_at: Date.now(),
    };
    await this.#options.store.webhooks.put(row);
    if (this.#isDelivering && !this.#isBusy) this.#polls.runIn(0);
    return config;
  }

  async list(taskId: string): Promise<TaskPushNotificationConfig[]> {
    const rows = await this.#options.store.webhooks.ofTask(taskId);
    return rows.map(({ body }) => TaskPushNotificationConfig.fromJSON((JSON.parse(body) as StoredWebhook).config));
  }

  remove(taskId: string, id: string): Promise<void> {
    return this.#options.store.webhooks.remove({ task_id: taskId, id });
  }

  startDelivering(): void {
    this.#isDelivering = true;
    this.#polls.runIn(0);
  }

  /** What is still owed stays in the outbox for the next worker. */
  async stop(): Promise<void> {
    await this.#polls.stop();
    if (this.#isBusy) await (await this.#delivery()).stop();
  }

  async #poll(): Promise<number> {
    this.#isBusy = await this.#options.store.webhooks.hasUnfinished();
    if (!this.#isBusy) return IDLE_POLL_MS;
    await (await this.#delivery()).startDue();
    return BUSY_POLL_MS;
  }
}

import { A2A_CONTENT_TYPE, StreamResponse, TaskPushNotificationConfig } from "@a2a-js/sdk";
import { V03PushNotificationSerializer } from "@a2a-js/sdk/compat/v0_3/server";
import { InputError, messageOf } from "../base/errors.ts";
import { createGuardedFetch, type GuardedFetch } from "../base/guarded-fetch.ts";
import { backoffMs } from "../base/retry.ts";
import { withDeadline } from "../base/signals.ts";
import { atMost } from "../base/timers.ts";
import type { WebhookRow } from "../store/tables.ts";
import { parseEvent } from "../tasks/events.ts";
import { taskJson, updateJson } from "../tasks/task-json.ts";
import { readViews } from "../tasks/task-view.ts";
import { mergeBurst } from "./push-payloads.ts";
import type { StoredWebhook, WebhookOptions } from "./webhooks.ts";

const MOST_AT_ONCE = 64;
const REQUEST_TIMEOUT_SECONDS = 10;
/** While one worker posts, others on the same store leave the webhook alone. A crash delays it by this much. */
const LEASE_MS = 12_000;
const BACKOFF = { firstMs: 500, maxMs: 300_000 };
/** About a day of trying. */
const MOST_FAILURES = 400;

interface Payload {
  body: string;
  contentType: string;
}

/** Posts what webhooks are owed: at least once, and in order. */
export class PushDelivery {
  readonly #options: WebhookOptions;
  readonly #fetch: GuardedFetch;
  readonly #underWay = new Set<Promise<void>>();
  readonly #stopping = new AbortController();

  constructor(options: WebhookOptions) {
    this.#options = options;
    this.#fetch = createGuardedFetch(options.allow, "push.allow");
  }

  async startDue(): Promise<void> {
    const { store, log } = this.#options;
    for (const due of await store.webhooks.due(Date.now(), MOST_AT_ONCE - this.#underWay.size)) {
      const leased = await store.webhooks.advance(due, { next_attempt_at: Date.now() + LEASE_MS });
      if (!leased) continue;
      const delivery: Promise<void> = this.#deliver(leased)
        .catch((error: unknown) => log.warn({ task: due.task_id }, `Can't record a push: ${messageOf(error)}`))
        .finally(() => this.#underWay.delete(delivery));
      this.#underWay.add(delivery);
    }
  }

  /** Makes one brief last round, for the tasks that ended during the drain. */
  async stop(): Promise<void> {
    await this.startDue().catch(() => undefined);
    await atMost(2000, Promise.all(this.#underWay));
    this.#stopping.abort();
    await Promise.all(this.#underWay);
  }

  async #deliver(row: WebhookRow): Promise<void> {
    const { store, log } = this.#options;
    const stored: StoredWebhook = JSON.parse(row.body);
    const config = TaskPushNotificationConfig.fromJSON(stored.config);
    try {
      const { payloads, seq, hasEnded } = await this.#owed(row, stored.version);
      for (const payload of payloads) await this.#post(config, payload);
      await store.webhooks.advance(row, {
        delivered_seq: seq,
        failures: 0,
        next_attempt_at: hasEnded ? null : Date.now(),
      });
    } catch (error) {
      const failures = row.failures + 1;
      const givesUp = error instanceof InputError || failures >= MOST_FAILURES;
      if (givesUp || failures === 1) {
        const next = givesUp ? "It is given up." : "It will be tried again.";
        log.warn({ task: row.task_id }, `A push to ${new URL(config.url).host} failed: ${messageOf(error)} ${next}`);
      }
      await store.webhooks.advance(row, {
        failures,
        next_attempt_at: givesUp ? null : Date.now() + Math.ceil(backoffMs(failures, BACKOFF)),
      });
    }
  }

  async #owed(
    { task_id, delivered_seq, failures }: WebhookRow,
    version: string,
  ): Promise<{ payloads: Payload[]; seq: number; hasEnded: boolean }> {
    const { tasks } = this.#options.store;
    const task = await tasks.row(task_id);
    const burst = (await tasks.events([task_id], { after: delivered_seq })).map(parseEvent);
    const merged = mergeBurst(burst);
    const hasEnded = !task?.owner;
    const seq = burst.at(-1)?.seq ?? delivered_seq;
    if (!task || merged.length === 0) return { payloads: [], seq, hasEnded };

    const v1 = (json: unknown): Payload => ({
      body: JSON.stringify(StreamResponse.toJSON(StreamResponse.fromJSON(json))),
      contentType: A2A_CONTENT_TYPE,
    });
    // After a failure the receiver may hold part of a burst. The whole task is safe to get twice, and an append is not.
    const view = version === "0.3" || failures > 0 ? (await readViews(tasks, [task_id])).get(task_id) : undefined;
    if (!view)
      return {
        payloads: merged.map((event) => v1(updateJson({ taskId: task_id, contextId: task.context_id }, event))),
        seq,
        hasEnded,
      };
    const whole = { task: taskJson(view) };
    const payload =
      version === "0.3" ? new V03PushNotificationSerializer().serialize(StreamResponse.fromJSON(whole)) : v1(whole);
    return { payloads: [payload], seq: view.seq, hasEnded };
  }

  async #post(
    { url, token, authentication }: TaskPushNotificationConfig,
    { body, contentType }: Payload,
  ): Promise<void> {
    const headers = {
      "content-type": contentType,
      ...(token && { "x-a2a-notification-token": token }),
      ...(authentication?.credentials && {
        authorization: `${authentication.scheme || "Bearer"} ${authentication.credentials}`,
      }),
    };
    await withDeadline(this.#stopping.signal, REQUEST_TIMEOUT_SECONDS, async (signal) => {
      const response = await this.#fetch(url, { method: "POST", body, headers, redirect: "manual", signal });
      await response.body?.cancel();
      if (!response.ok) throw new Error(`it answered ${response.status}.`);
    });
  }
}

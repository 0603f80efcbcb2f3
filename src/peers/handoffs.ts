import { CancelTaskRequest, ListTasksRequest } from "@a2a-js/sdk";
import { TaskNotCancelableError, TaskNotFoundError, UnsupportedOperationError } from "@a2a-js/sdk/errors";
import { messageOf } from "../base/errors.ts";
import type { Log } from "../base/log.ts";
import { backoffMs } from "../base/retry.ts";
import { atMost, Repeater } from "../base/timers.ts";
import type { HandoffStore } from "../store/handoff-store.ts";
import type { HandoffRow } from "../store/tables.ts";
import { PeerUnreachable } from "./peer-unreachable.ts";
import type { Peers } from "./peers.ts";

const SWEEP_MS = 1000;
const BACKOFF = { firstMs: 1000, maxMs: 60_000 };
const REQUEST_TIMEOUT_MS = 4000;
/** A message that was on its way when our task ended may still make a task there. */
const TIME_TO_ARRIVE_MS = 30_000;
const NOTHING_TO_CANCEL = [TaskNotCancelableError, TaskNotFoundError, UnsupportedOperationError];

/**
 * Sees that no peer works on for a task that has ended here. A handoff is stored before it is sent, so its cancel goes
 * out even if no worker was running the task when it ended, or the peer was down.
 */
export class Handoffs {
  readonly #openedAt = Date.now();
  #sweeps: Repeater[] = [];

  constructor(
    readonly store: HandoffStore,
    private readonly peers: Peers,
    private readonly log: Log,
  ) {}

  /** The id of the task that the handoff's message made, where the peer can list its tasks, which 0.3 can't. */
  async find({ peer, context_id, message_id }: HandoffRow): Promise<string | undefined> {
    const { client } = await this.peers.get(peer);
    const request = ListTasksRequest.fromJSON({ contextId: context_id, historyLength: 1000 });
    const list = await client
      .listTasks(request, { signal: AbortSignal.timeout(REQUEST_TIMEOUT_MS) })
      .catch((error: unknown) => (error instanceof PeerUnreachable ? Promise.reject(error) : undefined));
    return list?.tasks.find(({ history }) => history.some(({ messageId }) => messageId === message_id))?.id;
  }

  async cancel(handoff: HandoffRow, endedAt = Date.now()): Promise<void> {
    const { client } = await this.peers.get(handoff.peer);
    const id = handoff.remote_id ?? (await this.find(handoff));
    try {
      if (id)
        await client.cancelTask(CancelTaskRequest.fromJSON({ id }), {
          signal: AbortSignal.timeout(REQUEST_TIMEOUT_MS),
        });
    } catch (error) {
      if (!NOTHING_TO_CANCEL.some((kind) => error instanceof kind)) throw error;
    }
    if (id || Date.now() - endedAt > TIME_TO_ARRIVE_MS) await this.store.remove(handoff.message_id);
  }

  /** Each peer has a sweep of its own, so that one which is down holds up no other. */
  start(): void {
    this.#sweeps = this.peers.names.map((peer) => {
      let failures = 0;
      return new Repeater(async () => {
        failures = (await this.#sweep(peer, 0, failures === 0 ? "warn" : "debug")) ? 0 : failures + 1;
        return failures === 0 ? SWEEP_MS : backoffMs(failures, BACKOFF);
      }, this.log);
    });
    for (const sweep of this.#sweeps) sweep.runIn(0);
  }

  /** Makes one brief last round for the tasks that ended meanwhile, such as one that a command has canceled. */
  stop(): Promise<void> {
    const last = this.peers.names.map((peer) => this.#sweep(peer, this.#openedAt, "warn"));
    return atMost(REQUEST_TIMEOUT_MS, Promise.allSettled([...this.#sweeps.map((sweep) => sweep.stop()), ...last]));
  }

  /** Whether nothing is left to cancel there. */
  async #sweep(peer: string, since: number, level: "warn" | "debug"): Promise<boolean> {
    let isDone = true;
    // The heartbeat reports a database that is down.
    for (const handoff of await this.store.abandoned(peer, since).catch(() => [])) {
      try {
        await this.cancel(handoff, handoff.endedAt);
      } catch (error) {
        const problem = `Can't cancel its work at the peer ${peer}, and will try again: ${messageOf(error)}`;
        this.log[level]({ task: handoff.task_id }, problem);
        if (error instanceof PeerUnreachable) return false;
        isDone = false;
      }
    }
    return isDone;
  }
}

import { hash } from "node:crypto";
import { type Caller, mayUse } from "../base/caller.ts";
import { messageOf, Unavailable } from "../base/errors.ts";
import { Repeater } from "../base/timers.ts";
import type { Fleet } from "../store/fleet.ts";
import type { Offer } from "../store/job-queues.ts";
import { NOBODY } from "../store/presence.ts";
import { type Abilities, lacks, type Needs, needsOf } from "./abilities.ts";
import { type AcceptedEvent, isAtRest } from "./events.ts";
import type { Recovery, RecoveryOptions } from "./recovery.ts";

const SWEEP_MS = 500;
const OFFER_AGAIN_MS = 30_000;
const QUICK_CLAIMS_AT_ONCE = 16;

interface DispatchOptions extends RecoveryOptions {
  fleet: Fleet;
  recovery: Recovery;
  concurrency: number;
  openTaskLimit: number;
}

/**
 * Spreads a fleet's tasks over its replicas. Those with the same abilities share two queues: one for model tasks, which
 * each takes from only while it has a free slot, and one for the rest.
 */
export class Dispatch {
  readonly #options: DispatchOptions;
  readonly #sweeps: Repeater;
  /** The waiting tasks that the sweep has offered, by `<id> <seq>`. */
  #offeredAt = new Map<string, number>();
  #offeredTo = "";
  /** Each caller's tasks that have not started, anywhere. */
  #backlog = new Map<string, number>();
  #own: Abilities | undefined;
  #starting: Promise<unknown> = Promise.resolve();

  constructor(options: DispatchOptions) {
    this.#options = options;
    this.#sweeps = new Repeater(
      () =>
        this.#sweep()
          .catch(this.#note)
          .then(() => SWEEP_MS),
      options.log,
    );
  }

  /** Call it again when the replica's abilities may have changed. */
  start(): Promise<void> {
    const started = this.#starting.then(() => this.#start());
    this.#starting = started.catch(() => undefined);
    return started;
  }

  async stop(): Promise<void> {
    const { fleet } = this.#options;
    await this.#starting;
    await Promise.all([
      this.#sweeps.stop(),
      fleet.queues.stopConsuming(),
      fleet.presence.announce("").catch(this.#note),
    ]);
  }

  /** The workspaces that the caller may use, on any replica. */
  workspacesOf(caller: Caller): string[] {
    const names = new Set([...this.#kinds().values(), this.#own].flatMap((abilities) => abilities?.workspaces ?? []));
    return [...names].filter((name) => mayUse(caller.workspaces, name));
  }

  /** How another replica would run a task that this one can't. Undefined if this one can, or none can. */
  async elsewhere(
    request: Pick<AcceptedEvent, "skill" | "message" | "caller">,
    namesWorkspace: boolean,
  ): Promise<{ usesModel: boolean } | undefined> {
    const needs = (): Needs =>
      needsOf({ ...request, caller: { name: "", workspaces: this.workspacesOf(request.caller) } });
    const isOurs = (known: Needs): boolean =>
      !!this.#own && !lacks(this.#own, known) && (!namesWorkspace || !!known.workspace);
    if (!mayUse(request.caller.skills, request.skill) || isOurs(needs())) return undefined;
    // The one that can may have joined since the last beat.
    await this.#options.fleet.presence.refresh();
    const known = needs();
    if (isOurs(known)) return undefined;
    return [...this.#kinds().values()].find((abilities) => !lacks(abilities, known))?.skills[request.skill];
  }

  checkRoom(caller: string): void {
    const waiting = this.#backlog.get(caller) ?? 0;
    if (waiting < this.#options.openTaskLimit) return;
    throw new Unavailable(
      "QUEUE_FULL",
      `The queue is full: you have ${waiting} tasks waiting (limits.open_tasks). Send this again when some have started.`,
    );
  }

  /** Never fails: the sweep finds a task whose offer was lost. */
  offerNew(taskId: string, accepted: AcceptedEvent): void {
    const { name } = accepted.caller;
    const waiting = (this.#backlog.get(name) ?? 0) + 1;
    this.#backlog.set(name, waiting);
    // A caller's first task goes before another's hundredth.
    this.#offer([{ accepted, taskId, seq: 1, priority: 1 + waiting }]).catch(this.#note);
  }

  async #start(): Promise<void> {
    const { fleet, abilities, concurrency } = this.#options;
    const own = await abilities();
    const profile = JSON.stringify(own);
    if (profile === JSON.stringify(this.#own)) return;
    this.#own = own;
    await fleet.queues.stopConsuming();
    await fleet.queues.consume(queueName(profile, true), concurrency, (id) => this.#take(id, true));
    await fleet.queues.consume(queueName(profile, false), QUICK_CLAIMS_AT_ONCE, (id) => this.#take(id, false));
    await fleet.presence.announce(profile);
    this.#sweeps.runIn(0);
  }

  async #take(id: string, holdsSlot: boolean): Promise<void> {
    const { runner, recovery } = this.#options;
    if (runner.phase !== "running") throw new Error("The worker is stopping.");
    const [task] = await runner.adopt([id], NOBODY);
    if (!task) return;
    await recovery.carryOn([task]);
    if (holdsSlot) await task.until(({ status }) => isAtRest(status.event.state));
  }

  #kinds(): Map<string, Abilities> {
    const profiles = new Set(this.#options.fleet.presence.replicas.flatMap(({ profile }) => profile || []));
    return new Map([...profiles].map((profile) => [profile, JSON.parse(profile)]));
  }

  async #offer(offers: (Offer & { accepted: AcceptedEvent })[]): Promise<void> {
    for (const [profile, abilities] of this.#kinds()) {
      // Any replica can fail the task of a command that died.
      const fitting = offers.filter(({ accepted }) => accepted.caller.local || !lacks(abilities, needsOf(accepted)));
      for (const usesModel of [true, false]) {
        const lane = fitting.filter(
          ({ accepted }) => Boolean(accepted.usesModel && !accepted.caller.local) === usesModel,
        );
        if (lane.length > 0) await this.#options.fleet.queues.offer(queueName(profile, usesModel), lane);
      }
    }
  }

  async #sweep(): Promise<void> {
    const { store, fleet } = this.#options;
    this.#backlog = new Map(
      (await store.tasks.counts({ state: "SUBMITTED" })).map(({ caller, total }) => [caller, total]),
    );
    // One replica is enough for the rest, and two would do no harm.
    if (fleet.presence.replicas.find(({ profile }) => profile)?.id !== fleet.presence.self) return;
    for (const owner of await store.tasks.deadOwners()) if (owner !== NOBODY) await store.tasks.disown(owner);

    const kinds = [...this.#kinds().keys()].sort().join();
    const earlier = kinds === this.#offeredTo ? this.#offeredAt : new Map<string, number>();
    const offeredAt = new Map<string, number>();
    const offers: (Offer & { accepted: AcceptedEvent })[] = [];
    const now = Date.now();
    for (const { id, seq, state, caller } of await store.tasks.ownedBy(NOBODY)) {
      // A reply gives such a task back to the queue.
      if (state === "INPUT_REQUIRED") continue;
      const at = earlier.get(`${id} ${seq}`) ?? 0;
      const isDue = now - at > OFFER_AGAIN_MS;
      offeredAt.set(`${id} ${seq}`, isDue ? now : at);
      if (!isDue) continue;
      const priority = state === "WORKING" ? 1 : 1 + (this.#backlog.get(caller) ?? 0);
      offers.push({ taskId: id, seq, priority, accepted: JSON.parse(await store.tasks.firstEvent(id)) });
      if (offers.length >= 100) await this.#offer(offers.splice(0));
    }
    await this.#offer(offers);
    this.#offeredAt = offeredAt;
    this.#offeredTo = kinds;
  }

  readonly #note = (error: unknown): void =>
    this.#options.log[error instanceof Unavailable ? "debug" : "warn"](
      `Can't dispatch, and will try again: ${messageOf(error)}`,
    );
}

function queueName(profile: string, usesModel: boolean): string {
  return `${usesModel ? "model" : "quick"}-${hash("sha256", profile).slice(0, 16)}`;
}

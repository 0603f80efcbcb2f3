import type { Log } from "../base/log.ts";
import { atMost, Repeater } from "../base/timers.ts";
import type { Store } from "../store/store.ts";
import { type Abilities, lacks, needsOf } from "./abilities.ts";
import { type AcceptedEvent, isAtRest, status } from "./events.ts";
import type { OwnedTask } from "./owned-task.ts";
import type { Runner } from "./runner.ts";

const MOST_CRASHES = 5;
/** From this many crashes on, a task is resumed apart from the other suspects. */
const SUSPECT_CRASHES = 2;
const SUSPECT_HEAD_START_MS = 30_000;
const SWEEP_MS = 1000;
const ADOPTION_BATCH = 200;

export interface RecoveryOptions {
  store: Store;
  runner: Runner;
  log: Log;
  abilities(): Promise<Abilities>;
}

/** Finds the tasks of processes that have stopped or died, and carries them on. */
export class Recovery {
  readonly #options: RecoveryOptions;
  readonly #sweeps: Repeater;
  readonly #passedOver = new Set<string>();
  #suspects: Promise<void> = Promise.resolve();

  constructor(options: RecoveryOptions) {
    this.#options = options;
    this.#sweeps = new Repeater(() => this.#sweep().then(() => SWEEP_MS), options.log);
  }

  /** Call it again to look at the tasks that were left for lack of something, such as a key. */
  async start(): Promise<void> {
    this.#passedOver.clear();
    this.#sweeps.runIn(0);
  }

  stop(): Promise<void> {
    return this.#sweeps.stop();
  }

  /** For a machine where no daemon runs: fails the tasks of commands that were killed, and resumes nothing. */
  async failAbandoned(): Promise<void> {
    if (!this.#options.store.fleet) await this.#sweep({ skills: {}, workspaces: [] }, "debug");
  }

  /** Resumes tasks that have just been adopted, or fails those that should not run again. */
  async carryOn(adopted: OwnedTask[]): Promise<void> {
    // The last to start before a crash is its likeliest cause.
    const startedAt = new Map(adopted.map((task) => [task, task.view.status.event.at]));
    await Promise.allSettled(adopted.map((task) => task.flushed()));
    const suspicion = (a: OwnedTask, b: OwnedTask): number =>
      b.view.crashes - a.view.crashes || (startedAt.get(b) ?? 0) - (startedAt.get(a) ?? 0);

    const suspects: OwnedTask[] = [];
    for (const task of adopted.toSorted((a, b) => a.view.accepted.at - b.view.accepted.at)) {
      const { crashes, accepted } = task.view;
      if (accepted.caller.local)
        task.write(status("FAILED", "The command that ran this task ended first. Run it again."));
      else if (crashes >= MOST_CRASHES) {
        task.write(
          status("FAILED", `The worker crashed ${crashes} times while it ran this task, with no new checkpoint.`),
        );
      } else if (crashes >= SUSPECT_CRASHES) suspects.push(task);
      else await this.#options.runner.resume(task);
    }
    await Promise.allSettled(adopted.filter(({ isOver }) => isOver).map((task) => task.flushed()));
    for (const task of suspects.sort(suspicion)) this.#suspects = this.#suspects.then(() => this.#resumeAlone(task));
  }

  async #sweep(given?: Abilities, level: "warn" | "debug" = "warn"): Promise<void> {
    const { store, runner } = this.#options;
    const adopted: OwnedTask[] = [];
    let abilities = given;
    try {
      for (const owner of await store.tasks.deadOwners()) {
        const ids: string[] = [];
        for (const { id } of await store.tasks.ownedBy(owner)) {
          if (this.#passedOver.has(id)) continue;
          abilities ??= await this.#options.abilities();
          if (await this.#canRun(id, abilities, level)) ids.push(id);
        }
        while (ids.length > 0) adopted.push(...(await runner.adopt(ids.splice(0, ADOPTION_BATCH), owner)));
      }
    } finally {
      await this.carryOn(adopted);
    }
  }

  async #canRun(id: string, abilities: Abilities, level: "warn" | "debug"): Promise<boolean> {
    const { store, log } = this.#options;
    const accepted: AcceptedEvent = JSON.parse(await store.tasks.firstEvent(id));
    const lacking = accepted.caller.local ? undefined : lacks(abilities, needsOf(accepted));
    if (!lacking) return true;
    log[level]({ task: id }, `An unfinished task waits for a worker that has ${lacking} ready.`);
    this.#passedOver.add(id);
    return false;
  }

  /** So that the task which crashes the worker doesn't take its neighbours down with it. */
  async #resumeAlone(task: OwnedTask): Promise<void> {
    if (task.isOver || isAtRest(task.state)) return;
    const cleared = task.until(({ crashes, status }) => crashes === 0 || isAtRest(status.event.state));
    await this.#options.runner.resume(task);
    await atMost(SUSPECT_HEAD_START_MS, cleared);
  }
}

import type { Caller } from "../base/caller.ts";
import { messageOf } from "../base/errors.ts";
import type { Log } from "../base/log.ts";
import { atMost, Repeater } from "../base/timers.ts";
import type { Store } from "../store/store.ts";
import { type AcceptedEvent, isAtRest, status } from "./events.ts";
import type { OwnedTask } from "./owned-task.ts";
import type { Runner } from "./runner.ts";
import type { Skill } from "./skill.ts";
import type { SkillSet } from "./skill-set.ts";
import type { TaskFolders } from "./task-folders.ts";

const MOST_CRASHES = 5;
/** From this many crashes on, a task is resumed apart from the other suspects. */
const SUSPECT_CRASHES = 2;
const SUSPECT_HEAD_START_MS = 30_000;
const SWEEP_MS = 1000;
const ADOPTION_BATCH = 200;

export interface RecoveryOptions {
  store: Store;
  runner: Runner;
  folders: TaskFolders;
  log: Log;
  skills: SkillSet;
  /** The operator's skills, which unlike the built-in ones have no use for a workspace. */
  ownSkills: readonly Skill[];
  workspacesOf(caller: Caller): string[];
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

  async start(): Promise<void> {
    const { store, folders } = this.#options;
    this.#sweeps.runIn(0);
    store.presence.tidy(Date.now());
    await folders.tidy(Date.now(), async (id) => {
      const row = await store.tasks.row(id);
      return row && row.owner === null;
    });
  }

  /** Looks again at the tasks that were left for lack of something, such as a key. */
  reconsider(): void {
    this.#passedOver.clear();
  }

  stop(): Promise<void> {
    return this.#sweeps.stop();
  }

  async #sweep(): Promise<void> {
    const { store, runner } = this.#options;
    const adopted: OwnedTask[] = [];
    for (const owner of await store.tasks.owners()) {
      if (store.presence.isAlive(owner)) continue;
      const ids: string[] = [];
      for (const { id } of await store.tasks.ownedBy(owner)) if (await this.#isOurs(id)) ids.push(id);
      while (ids.length > 0) adopted.push(...(await runner.adopt(ids.splice(0, ADOPTION_BATCH), owner)));
    }
    // The last to start before a crash is its likeliest cause.
    const startedAt = new Map(adopted.map((task) => [task, task.view.status.event.at]));
    await Promise.allSettled(adopted.map((task) => task.flushed()));
    const suspicion = (a: OwnedTask, b: OwnedTask): number =>
      b.view.crashes - a.view.crashes || (startedAt.get(b) ?? 0) - (startedAt.get(a) ?? 0);

    adopted.sort((a, b) => a.view.accepted.at - b.view.accepted.at);
    const suspects: OwnedTask[] = [];
    for (const task of adopted) {
      const { crashes, accepted } = task.view;
      if (accepted.caller.local)
        task.write(status("FAILED", "The command that ran this task ended first. Run it again."));
      else if (crashes >= MOST_CRASHES) {
        task.write(
          status("FAILED", `The worker crashed ${crashes} times while it ran this task, with no new checkpoint.`),
        );
      } else if (crashes >= SUSPECT_CRASHES) suspects.push(task);
      else await runner.resume(task);
    }
    for (const task of suspects.sort(suspicion)) this.#suspects = this.#suspects.then(() => this.#resumeAlone(task));
  }

  async #isOurs(id: string): Promise<boolean> {
    const { store, log } = this.#options;
    if (this.#passedOver.has(id)) return false;
    const accepted: AcceptedEvent = JSON.parse(await store.tasks.firstEvent(id));
    const lacking = accepted.caller.local ? undefined : await this.#lacks(accepted);
    if (!lacking) return true;
    log.warn({ task: id }, `An unfinished task waits for a worker that can run it. ${lacking}`);
    this.#passedOver.add(id);
    return false;
  }

  /** What this worker lacks to run the task. Such a task is left for a worker that has it. */
  async #lacks({ skill: id, caller }: AcceptedEvent): Promise<string | undefined> {
    const { skills, ownSkills, workspacesOf } = this.#options;
    const skill = skills.get(id);
    if (!skill) return `This one has no skill "${id}".`;
    if (!ownSkills.includes(skill) && caller.workspaces?.length && workspacesOf(caller).length === 0) {
      return `This one has none of the task's workspaces: ${caller.workspaces.join(", ")}.`;
    }
    return skill.missing?.().catch(messageOf);
  }

  /** So that the task which crashes the worker doesn't take its neighbours down with it. */
  async #resumeAlone(task: OwnedTask): Promise<void> {
    if (task.isOver || isAtRest(task.state)) return;
    const cleared = new Promise<void>((resolve) =>
      task.listeners.add((logged) => {
        if (!logged || task.view.crashes === 0 || isAtRest(task.view.status.event.state)) resolve();
      }),
    );
    await this.#options.runner.resume(task);
    await atMost(SUSPECT_HEAD_START_MS, cleared);
  }
}

import { EventEmitter, once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import type { Log } from "../base/log.ts";
import { backoffMs } from "../base/retry.ts";
import { unlessAborted } from "../base/unless-aborted.ts";
import { ServerLost } from "./connection.ts";
import type { Session } from "./session.ts";

const BACKOFF = { firstMs: 100, maxMs: 5000 };

/** Every slot is taken by questions that each wait for another. */
export class NoRoom extends Error {
  override name = "NoRoom";
}

export interface Wanted {
  /** The same for every question that may share the server. */
  key: string;
  workspaceRoot: string;
  start(failures: number): Promise<Session>;
}

interface Slot {
  workspaceRoot: string;
  /** Set once the process runs. */
  name?: string;
  /** Resolves once the process runs, and `starting` once it is initialized. */
  launching: Promise<Session>;
  starting: Promise<Session>;
  session?: Session;
  /** The questions that are using it. */
  holders: Set<object>;
  idle?: NodeJS.Timeout;
}

export interface PoolOptions {
  maxServers: number;
  idleMs: number;
  log: Log;
}

/** Starts servers on first use, shares them, and stops them when idle or when another needs the room. */
export class ServerPool {
  readonly #options: PoolOptions;
  /** In the order of last use. */
  readonly #slots = new Map<string, Slot>();
  /** Faults since a server last saw a question through. */
  readonly #failures = new Map<string, number>();
  readonly #waiting = new Set<object>();
  readonly #stopping = new Set<Promise<void>>();
  readonly #events = new EventEmitter().setMaxListeners(0);

  constructor(options: PoolOptions) {
    this.#options = options;
  }

  get running(): { name: string; workspaceRoot: string; state: "starting" | "loading" | "busy" | "ready" }[] {
    return [...this.#slots.values()].flatMap(({ name, workspaceRoot, session, holders }) => {
      const state = !session ? "starting" : !session.isReady ? "loading" : holders.size > 0 ? "busy" : "ready";
      return name ? [{ name, workspaceRoot, state }] : [];
    });
  }

  /** An initialized server, which stays until `holder` is released unless it fails or files force a restart. */
  async acquire(wanted: Wanted, holder: object, signal: AbortSignal): Promise<Session> {
    for (;;) {
      signal.throwIfAborted();
      const known = this.#slots.get(wanted.key);
      if (known?.session?.connection.lost) this.#remove(wanted.key, known);
      const slot = this.#slots.get(wanted.key) ?? (this.#makeRoom() ? this.#start(wanted) : undefined);
      if (slot) {
        clearTimeout(slot.idle);
        slot.holders.add(holder);
        this.#slots.delete(wanted.key);
        this.#slots.set(wanted.key, slot);
        return slot.session ?? unlessAborted(slot.starting, signal);
      }
      await this.#waitForRoom(holder, signal);
    }
  }

  release(holder: object, answered: boolean): void {
    for (const [key, slot] of this.#slots) {
      if (!slot.holders.delete(holder)) continue;
      if (answered) this.#failures.delete(key);
      if (slot.holders.size > 0) continue;
      slot.session?.trim();
      slot.idle = setTimeout(() => this.#remove(key, slot), this.#options.idleMs).unref();
    }
    this.#events.emit("room");
  }

  /** Stops the servers of one workspace, or all, and waits until they have ended. */
  async stop(workspaceRoot?: string): Promise<void> {
    for (const [key, slot] of [...this.#slots]) {
      if (workspaceRoot === undefined || slot.workspaceRoot === workspaceRoot) this.#remove(key, slot);
    }
    await Promise.all(this.#stopping);
  }

  async #waitForRoom(holder: object, signal: AbortSignal): Promise<void> {
    this.#waiting.add(holder);
    try {
      const holders = [...this.#slots.values()].flatMap((slot) => [...slot.holders]);
      if (holders.every((other) => this.#waiting.has(other))) {
        throw new NoRoom(`it would take more than ${this.#options.maxServers} servers (navigation.max_servers)`);
      }
      await once(this.#events, "room", { signal }).catch(() => signal.throwIfAborted());
    } finally {
      this.#waiting.delete(holder);
    }
  }

  #makeRoom(): boolean {
    if (this.#slots.size < this.#options.maxServers) return true;
    const unused = [...this.#slots].find(([, slot]) => slot.holders.size === 0);
    if (unused) this.#remove(...unused);
    return unused !== undefined;
  }

  #start({ key, workspaceRoot, start }: Wanted): Slot {
    const failures = this.#failures.get(key) ?? 0;
    // One fault may be chance, so only the second brings a pause.
    const pause = failures > 1 ? sleep(backoffMs(failures - 1, BACKOFF)) : Promise.resolve();
    const launching = pause.then(() => start(failures));
    const starting = launching.then(async (session) => {
      slot.name = session.spec.name;
      await session.initialized;
      slot.session = session;
      void session.connection.ended.then(() => this.#remove(key, slot));
      return session;
    });
    const slot: Slot = { workspaceRoot, launching, starting, holders: new Set() };
    starting.catch((error: unknown) => this.#remove(key, slot, error));
    this.#slots.set(key, slot);
    return slot;
  }

  #remove(key: string, slot: Slot, error: unknown = slot.session?.connection.lost): void {
    if (this.#slots.get(key) !== slot) return;
    this.#slots.delete(key);
    clearTimeout(slot.idle);
    if (error instanceof ServerLost && error.isFault) {
      this.#failures.set(key, (this.#failures.get(key) ?? 0) + 1);
      this.#options.log.warn({ workspace: slot.workspaceRoot }, error.message);
    }
    const stopped = slot.launching.then((session) => session.connection.stop()).catch(() => {});
    this.#stopping.add(stopped);
    void stopped.then(() => this.#stopping.delete(stopped));
    this.#events.emit("room");
  }
}

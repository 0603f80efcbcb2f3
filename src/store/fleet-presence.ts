import { messageOf, Unavailable } from "../base/errors.ts";
import { timeOrderedId } from "../base/ids.ts";
import type { Log } from "../base/log.ts";
import { Repeater } from "../base/timers.ts";
import { whenStoreIsUp } from "./outages.ts";
import type { Presence } from "./presence.ts";
import type { Database, ReplicaRow } from "./tables.ts";

const BEAT_MS = 1000;
const MOST_MISSED_BEATS = 5;

/**
 * A replica is alive while it has a row. It counts up its beats there, and the others delete a row that stands still
 * over five of their own, so no clocks are compared and a database restart makes nobody look dead.
 */
export class FleetPresence implements Presence {
  self = timeOrderedId();
  /** The rows as of the last beat. */
  replicas: ReplicaRow[] = [];
  /** Why the last beat failed, if it did. */
  failure: string | undefined;
  /** Called when the others have given this replica up, and have its tasks. */
  onLost: (() => void) | undefined;
  readonly #db: Database;
  readonly #log: Log;
  readonly #beats: Repeater;
  readonly #leaving = new AbortController();
  #missed = new Map<string, number>();
  #profile = "";
  #commits = 0;
  #lane: Promise<unknown> = Promise.resolve();

  constructor(db: Database, log: Log) {
    this.#db = db;
    this.#log = log;
    this.#beats = new Repeater(() => this.#beat().then(() => BEAT_MS), log);
  }

  async join(): Promise<void> {
    await this.#register(this.self);
    this.#beats.runIn(BEAT_MS);
  }

  /** Tells the others what this replica can run. Empty for nothing. */
  async announce(profile: string): Promise<void> {
    this.#profile = profile;
    await this.#db.updateTable("replicas").set({ profile }).where("id", "=", this.self).execute();
    await this.refresh();
  }

  async refresh(): Promise<void> {
    this.replicas = await this.#db.selectFrom("replicas").selectAll().orderBy("id").execute();
  }

  async isAlive(name: string): Promise<boolean> {
    return (await this.#db.selectFrom("replicas").select("id").where("id", "=", name).executeTakeFirst()) !== undefined;
  }

  transaction<Result>(work: (db: Database) => Promise<Result>): Promise<Result> {
    const { self } = this;
    // One at a time, so that the row's commit number says whether the last one landed.
    const result = this.#lane.then(() => this.#commit(self, work));
    this.#lane = result.catch(() => undefined);
    return result;
  }

  /** Ends any wait for a database that is down. */
  giveUp(): void {
    this.#leaving.abort();
  }

  async leave(): Promise<void> {
    await this.#beats.stop();
    // If this fails, the others notice the silence.
    await this.#db
      .deleteFrom("replicas")
      .where("id", "=", this.self)
      .execute()
      .catch(() => undefined);
  }

  async #commit<Result>(self: string, work: (db: Database) => Promise<Result>): Promise<Result> {
    const commits = ++this.#commits;
    let done: { result: Result } | undefined;
    try {
      return await this.#db.transaction().execute(async (transaction) => {
        const row = await transaction
          .updateTable("replicas")
          .set({ commits })
          .where("id", "=", self)
          .returning("id")
          .executeTakeFirst();
        if (!row) throw new Unavailable("STORE_UNAVAILABLE", "The other replicas have given this one up.");
        done = { result: await work(transaction) };
        return done.result;
      });
    } catch (error) {
      if (!done) throw error;
      // The connection broke at the commit, which may have landed. The lock waits for one that is still under way.
      const query = this.#db.selectFrom("replicas").select("commits").where("id", "=", self).forUpdate();
      const row = await whenStoreIsUp(() => query.executeTakeFirst(), this.#leaving.signal);
      if (row?.commits === commits) return done.result;
      throw error;
    }
  }

  async #register(id: string): Promise<void> {
    await this.#db.insertInto("replicas").values({ id, beats: 0, commits: 0, profile: this.#profile }).execute();
    this.self = id;
  }

  async #beat(): Promise<void> {
    try {
      const beat = this.#db
        .updateTable("replicas")
        .set((eb) => ({ beats: eb("beats", "+", 1), profile: this.#profile }));
      if (!(await beat.where("id", "=", this.self).returning("id").executeTakeFirst())) {
        this.#log.warn("This replica was silent for too long, and the others have taken its tasks. It joins again.");
        this.onLost?.();
        await this.#register(timeOrderedId());
      }
      await this.#dropSilent();
      this.failure = undefined;
    } catch (error) {
      if (!this.failure) this.#log.error(`${messageOf(error)} Tasks at work wait for it.`);
      this.failure = messageOf(error);
      this.#missed.clear();
    }
  }

  async #dropSilent(): Promise<void> {
    await this.refresh();
    const before = this.#missed;
    this.#missed = new Map();
    for (const { id, beats } of this.replicas) {
      const missed = (before.get(`${id} ${beats}`) ?? -1) + 1;
      this.#missed.set(`${id} ${beats}`, missed);
      if (missed < MOST_MISSED_BEATS) continue;
      // A replica that froze inside a transaction keeps its row locked until the server ends that session.
      const silent = this.#db
        .selectFrom("replicas")
        .select("id")
        .where("id", "=", id)
        .where("beats", "=", beats)
        .forUpdate()
        .skipLocked();
      const dropped = await this.#db
        .deleteFrom("replicas")
        .where("id", "in", silent)
        .returning("id")
        .executeTakeFirst();
      if (dropped) this.#log.warn({ replica: id }, "A replica has gone silent. Its tasks go to the others.");
    }
  }
}

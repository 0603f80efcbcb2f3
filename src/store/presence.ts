import type { Database } from "./tables.ts";

/** The owner of an unfinished task that waits for a worker to take it. */
export const NOBODY = "nobody";

/** Tells which of the processes that share a store are alive. One that has been found dead never writes again. */
export interface Presence {
  /** This process's name. A replica that the others gave up on takes a new one, and owns nothing under it. */
  readonly self: string;
  isAlive(name: string): Promise<boolean>;
  /** A transaction that commits only while `self` counts as alive. If it throws, it did not commit. */
  transaction<Result>(work: (db: Database) => Promise<Result>): Promise<Result>;
  leave(): Promise<void>;
}

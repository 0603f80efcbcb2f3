import { randomInt } from "node:crypto";
import querystring from "node:querystring";
import type { Log } from "../base/log.ts";
import type { Redactor } from "../base/redactor.ts";
import { FleetPresence } from "./fleet-presence.ts";
import { JobQueues } from "./job-queues.ts";
import { openPostgres } from "./postgres.ts";
import { SharedParts } from "./shared-parts.ts";
import type { Database } from "./tables.ts";

const SHARDS = 64;

/** What replicas on one PostgreSQL database have, beyond the store that a single machine has. */
export interface Fleet {
  db: Database;
  presence: FleetPresence;
  queues: JobQueues;
  parts: SharedParts;
  /** Which rows of the task counts this replica adds to, so that commits seldom wait for each other. */
  shard: number;
}

export async function joinFleet(url: string, log: Log, redactor: Redactor): Promise<Fleet> {
  // A password alone may be a common word.
  const { username, password } = new URL(url);
  if (password) for (const form of [password, querystring.unescape(password)]) redactor.add(`${username}:${form}@`);
  const db = await openPostgres(url);
  const presence = new FleetPresence(db, log);
  await presence.join();
  return { db, presence, queues: new JobQueues(url, log), parts: new SharedParts(db), shard: randomInt(SHARDS) };
}

import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { InputError, messageOf } from "../base/errors.ts";
import type { Log } from "../base/log.ts";
import type { Redactor } from "../base/redactor.ts";
import type { Settings } from "../config/settings.ts";
import { FilePresence } from "./file-presence.ts";
import type { Fleet } from "./fleet.ts";
import { GroupCommit } from "./group-commit.ts";
import { createJournals, type Journals } from "./journals.ts";
import { machineIdIn } from "./machine-id.ts";
import type { Presence } from "./presence.ts";
import { openSqlite } from "./sqlite.ts";
import type { Database } from "./tables.ts";
import { TaskStore } from "./task-store.ts";
import { WebhookStore } from "./webhook-store.ts";

export interface Store {
  /** For the other files of this folder. */
  db: Database;
  tasks: TaskStore;
  commits: GroupCommit;
  journals: Journals;
  webhooks: WebhookStore;
  presence: Presence;
  /** Names this data folder. */
  machine: string;
  /** How often to look for what other processes have written. */
  pollMs: number;
  /** Set where the store is PostgreSQL. */
  fleet: Fleet | undefined;
  close(): Promise<void>;
}

export function sqliteFileIn(dataDir: string): string {
  return join(dataDir, "codetether.db");
}

export async function openStore({
  settings,
  log,
  redactor,
}: {
  settings: Settings;
  log: Log;
  redactor: Redactor;
}): Promise<Store> {
  const {
    data_dir: dataDir,
    database: { url },
  } = settings;
  let machine: string;
  try {
    mkdirSync(dataDir, { recursive: true, mode: 0o700 });
    machine = machineIdIn(dataDir);
  } catch (error) {
    throw new InputError(`Can't use the data folder: ${messageOf(error)}. Choose another with --data-dir.`);
  }
  const fleet = url ? await (await import("./fleet.ts")).joinFleet(url, log, redactor) : undefined;
  const db = fleet?.db ?? (await openSqlite(sqliteFileIn(dataDir)));
  const presence = fleet?.presence ?? new FilePresence(db, join(dataDir, "processes"));
  const commits = new GroupCommit(presence, log, fleet?.shard ?? 0);
  return {
    db,
    tasks: new TaskStore(db, presence),
    commits,
    journals: createJournals(db, commits, redactor),
    webhooks: new WebhookStore(db),
    presence,
    machine,
    pollMs: fleet ? 20 : 100,
    fleet,
    async close(): Promise<void> {
      fleet?.presence.giveUp();
      await commits.close();
      await presence.leave();
      await fleet?.queues.close();
      await db.destroy();
    },
  };
}

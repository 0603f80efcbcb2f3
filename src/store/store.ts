import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { InputError, messageOf } from "../base/errors.ts";
import type { Log } from "../base/log.ts";
import type { Redactor } from "../base/redactor.ts";
import { GroupCommit } from "./group-commit.ts";
import { createJournals, type Journals } from "./journals.ts";
import { Presence } from "./presence.ts";
import { openSqlite } from "./sqlite.ts";
import { TaskStore } from "./task-store.ts";
import { WebhookStore } from "./webhook-store.ts";

export interface Store {
  tasks: TaskStore;
  commits: GroupCommit;
  journals: Journals;
  webhooks: WebhookStore;
  presence: Presence;
  close(): Promise<void>;
}

interface StoreOptions {
  dataDir: string;
  /** This process's name, as the owner of its tasks. */
  self: string;
  log: Log;
  redactor: Redactor;
}

export async function openStore({ dataDir, self, log, redactor }: StoreOptions): Promise<Store> {
  try {
    mkdirSync(dataDir, { recursive: true, mode: 0o700 });
  } catch (error) {
    throw new InputError(`Can't make the data folder: ${messageOf(error)}. Choose another with --data-dir.`);
  }
  const db = await openSqlite(join(dataDir, "codetether.db"));
  const presence = new Presence(join(dataDir, "processes"), self);
  const commits = new GroupCommit(db, self, log);
  return {
    tasks: new TaskStore(db),
    commits,
    journals: createJournals(db, commits, redactor),
    webhooks: new WebhookStore(db),
    presence,
    async close(): Promise<void> {
      await commits.close();
      presence.leave();
      await db.destroy();
    },
  };
}

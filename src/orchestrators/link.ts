import { AgentCard } from "@a2a-js/sdk";
import type { Access } from "../a2a/access.ts";
import type { Cards } from "../a2a/cards.ts";
import type { Handler } from "../a2a/handler.ts";
import type { Caller } from "../base/caller.ts";
import type { Environment } from "../base/environment.ts";
import type { Log } from "../base/log.ts";
import type { Redactor } from "../base/redactor.ts";
import type { Settings } from "../config/settings.ts";
import type { KeyStore } from "../secrets/keys.ts";
import type { Store } from "../store/store.ts";
import type { SkillSet } from "../tasks/skill-set.ts";
import type { Tasks } from "../tasks/tasks.ts";

/** The parts of the worker that its links to orchestrators use. */
export interface LinkHost {
  settings: Settings;
  env: Environment;
  log: Log;
  redactor: Redactor;
  keys: KeyStore;
  store: Store;
  skills: SkillSet;
  tasks: Tasks;
  cards: Cards;
  handler: Handler;
  access: Access;
  /** How many more model tasks could start now. */
  capacity(): number;
}

export interface LinkContext extends LinkHost {
  orchestrator: Settings["orchestrators"][number];
  /** Whose tasks the orchestrator's are. */
  caller: Caller;
  ca: Buffer | undefined;
  /** Fires when the worker has drained. */
  signal: AbortSignal;
}

export interface Attempt {
  /** The `Authorization` header, if the orchestrator has a token. */
  headers: Record<string, string>;
  /** To call once the orchestrator has accepted the worker. */
  onUp(): void;
}

/** One way of being known to an orchestrator. */
export interface Link {
  /** Registers, and stays registered until the signal fires or this throws. It is then called again. */
  hold(attempt: Attempt): Promise<void>;
  /** Says goodbye, once the signal has fired. */
  leave?(): Promise<void>;
}

/** The card as this orchestrator may use it, in A2A's JSON. */
export async function cardFor({ cards, caller }: LinkContext): Promise<unknown> {
  return AgentCard.toJSON(await cards.extended(caller));
}

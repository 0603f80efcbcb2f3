import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { InputError, messageOf } from "../base/errors.ts";
import { backoffMs } from "../base/retry.ts";
import { atMost } from "../base/timers.ts";
import { namedToken } from "../secrets/named-token.ts";
import type { Link, LinkContext, LinkHost } from "./link.ts";

const BACKOFF = { firstMs: 250, maxMs: 30_000 };
/** A link that drops sooner than this has not really worked, so the next try waits longer. */
const SETTLED_MS = 10_000;
const TIME_TO_LEAVE_MS = 3000;

const KINDS: Record<LinkContext["orchestrator"]["kind"], (context: LinkContext) => Promise<Link>> = {
  websocket: async (context) => (await import("./websocket-link.ts")).websocketLink(context),
  http: async (context) => (await import("./registry-link.ts")).registryLink(context),
  codetether: async (context) => new (await import("./codetether-link.ts")).CodetetherLink(context),
};

export interface LinkStatus {
  name: string;
  kind: string;
  connected: boolean;
  error?: string | undefined;
}

/** Keeps the worker registered with each configured orchestrator. One that is down only shows in `statuses` and the log. */
export class Orchestrators {
  readonly statuses: LinkStatus[] = [];
  readonly #contexts: LinkContext[];
  readonly #stopping = new AbortController();
  #running: Promise<unknown> = Promise.resolve();

  /** Throws if the settings name a variable or a file that is not there. */
  constructor(host: LinkHost) {
    this.#contexts = host.settings.orchestrators.map((orchestrator) => {
      const { name, skills, workspaces, token_env, ca_file } = orchestrator;
      if (token_env && !host.env[token_env]?.trim())
        throw new InputError(`The orchestrator ${name} has token_env = "${token_env}", which is not set.`);
      const caller = { name: `orchestrator:${name}`, skills, workspaces };
      return {
        ...host,
        orchestrator,
        caller,
        ca: ca_file ? readCa(ca_file) : undefined,
        signal: this.#stopping.signal,
      };
    });
  }

  start(): void {
    this.#running = Promise.all(this.#contexts.map((context) => this.#keepUp(context)));
  }

  async stop(): Promise<void> {
    this.#stopping.abort();
    await atMost(TIME_TO_LEAVE_MS, this.#running);
  }

  async #keepUp(context: LinkContext): Promise<void> {
    const {
      orchestrator: { name, kind },
      log,
      redactor,
      signal,
    } = context;
    const status: LinkStatus = { name, kind, connected: false };
    this.statuses.push(status);
    const link = await KINDS[kind](context);
    const onUp = (): void => {
      if (!status.connected) log.info({ orchestrator: name }, "Registered with the orchestrator.");
      Object.assign(status, { connected: true, error: undefined });
    };
    for (let failures = 0; !signal.aborted; ) {
      const started = Date.now();
      try {
        // Read for each attempt, so that a token which was rotated in Vault is picked up.
        const token = await namedToken(context.orchestrator, context);
        await link.hold({ headers: token ? { authorization: `Bearer ${token}` } : {}, onUp });
      } catch (cause) {
        if (signal.aborted) break;
        const error = redactor.scrub(messageOf(cause));
        if (error !== status.error) log.warn({ orchestrator: name }, `Not registered, and trying again: ${error}`);
        failures = status.connected && Date.now() - started > SETTLED_MS ? 1 : failures + 1;
        Object.assign(status, { connected: false, error });
        await sleep(backoffMs(failures, BACKOFF), undefined, { signal }).catch(() => undefined);
      }
    }
    await link
      .leave?.()
      .catch((error: unknown) => log.warn({ orchestrator: name }, `Can't withdraw: ${messageOf(error)}`));
  }
}

function readCa(file: string): Buffer {
  try {
    return readFileSync(file);
  } catch (error) {
    throw new InputError(`Can't read an orchestrator's ca_file: ${messageOf(error)}`);
  }
}

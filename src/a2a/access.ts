import { hash } from "node:crypto";
import type { IncomingHttpHeaders } from "node:http";
import { isIP } from "node:net";
import { hostname } from "node:os";
import type { Caller } from "../base/caller.ts";
import type { Environment } from "../base/environment.ts";
import { InputError } from "../base/errors.ts";
import { lazy } from "../base/lazy.ts";
import type { Redactor } from "../base/redactor.ts";
import type { Settings } from "../config/settings.ts";
import { Refusal } from "./refusals.ts";
import { OPERATOR, operatorToken, readToken } from "./tokens.ts";

export interface Identity {
  caller: Caller;
  /** When a connection that was opened with it must close. */
  expiresAt?: number;
}

/** Decides who a request is from, and whether it may come in at all. */
export class Access {
  readonly token: string;
  readonly #settings: Settings;
  /** By the token's hash, so that how long a lookup takes says nothing about a token. */
  readonly #identities = new Map<string, Identity>();
  readonly #checkJwt: (() => Promise<(token: string) => Promise<Identity>>) | undefined;
  /** Undefined where any name may lead to the worker. */
  readonly #hostNames: Set<string> | undefined;
  readonly #requestsThisSecond = new Map<string, number>();
  #second = 0;

  constructor(settings: Settings, env: Environment, redactor: Redactor) {
    const { server, auth, clients } = settings;
    this.#settings = settings;
    this.token = operatorToken(env, settings.data_dir);
    const register = (token: string, caller: Caller): void => {
      this.admit(token, caller);
      redactor.add(token);
    };
    register(this.token, { name: OPERATOR });
    for (const [name, { token_env = "", token_file, skills, workspaces }] of Object.entries(clients)) {
      if (name === OPERATOR) throw new InputError(`clients.${name}: that name is the worker's own. Choose another.`);
      const token = token_file ? readToken(token_file) : env[token_env]?.trim();
      if (!token) throw new InputError(`clients.${name}.token_env names ${token_env}, which is not set.`);
      register(token, { name, skills, workspaces });
    }
    const { jwt } = auth;
    this.#checkJwt = jwt && lazy(async () => (await import("./jwt.ts")).createJwtChecker(jwt));

    // A worker that listens on a network is reached by names that it can't know, and its token keeps pages out.
    const isLocal = /^(127\.|::1$|localhost$)/.test(server.host);
    if (isLocal || !auth.required || server.allowed_hosts.length > 0) {
      const publicName = server.public_url ? [new URL(server.public_url).hostname] : [];
      const names = ["localhost", hostname(), server.host, ...publicName, ...server.allowed_hosts];
      this.#hostNames = new Set(names.map((name) => name.toLowerCase()));
    }
  }

  /** Makes this the caller's token, in place of any that it had. */
  admit(token: string, caller: Caller): void {
    const other = this.#identities.get(hash("sha256", token))?.caller.name;
    if (other && other !== caller.name)
      throw new InputError(`${caller.name} has the same token as ${other}. Give each its own.`);
    for (const [key, identity] of this.#identities)
      if (identity.caller.name === caller.name) this.#identities.delete(key);
    this.#identities.set(hash("sha256", token), { caller });
  }

  /** Keeps web pages out: one that posts across origins, and one whose own name was rebound to this machine. */
  checkSource({ host = "", origin }: IncomingHttpHeaders): void {
    const name = /^(?:\[([\da-f:.]+)\]|([\w.-]+))(?::\d+)?$/i.exec(host)?.slice(1).join("").toLowerCase();
    if (!name || !(isIP(name) || (this.#hostNames?.has(name) ?? true))) {
      throw new Refusal("HOST_NOT_ALLOWED", "The worker does not answer to this Host. Add it to server.allowed_hosts.");
    }
    if (origin === undefined || this.#settings.server.allowed_origins.includes(origin)) return;
    if (origin.replace(/^https?:\/\//, "") === host) return;
    throw new Refusal("ORIGIN_NOT_ALLOWED", "Requests from this Origin are refused. Add it to server.allowed_origins.");
  }

  async identify(authorization: string | undefined): Promise<Identity> {
    const token = /^Bearer +(\S.*)$/i.exec(authorization ?? "")?.[1]?.trim();
    if (!token && !this.#settings.auth.required) return { caller: { name: OPERATOR, anonymous: true } };
    if (!token) throw new Refusal("UNAUTHENTICATED", "Send the worker's token: Authorization: Bearer TOKEN.");
    const known = this.#identities.get(hash("sha256", token));
    if (known) return known;
    if (!this.#checkJwt) throw new Refusal("UNAUTHENTICATED", "The token is not valid.");
    return (await this.#checkJwt())(token);
  }

  /** Counts one request against the caller's rate. */
  count({ name }: Caller): void {
    const second = Math.floor(Date.now() / 1000);
    if (second !== this.#second) this.#requestsThisSecond.clear();
    this.#second = second;
    const requests = (this.#requestsThisSecond.get(name) ?? 0) + 1;
    this.#requestsThisSecond.set(name, requests);
    const limit = this.#settings.limits.requests_per_second;
    if (requests > limit)
      throw new Refusal("RATE_LIMITED", `Over ${limit} requests a second (limits.requests_per_second). Slow down.`);
  }
}

import { lookup } from "node:dns";
import { isIP, type LookupFunction } from "node:net";
import { Agent, buildConnector, fetch, type RequestInit, type Response } from "undici";
import { checkHttpUrl, isAddressAllowed, refusedAddressError } from "./address-guard.ts";

export type GuardedFetch = (url: string, init?: RequestInit) => Promise<Response>;

/**
 * A fetch for URLs that a caller or a model chose. It judges the address that each connection is made to, so neither
 * a redirect nor a name that changes its answer gets past it. `setting` names the allow-list in the refusal.
 */
export function createGuardedFetch(allow: readonly string[], setting: string): GuardedFetch {
  const refusal = (host: string, address: string): Error | null =>
    isAddressAllowed(host, address, allow) ? null : refusedAddressError(host, allow, setting);

  const guardedLookup: LookupFunction = (host, options, done) => {
    lookup(host, { ...options, all: true }, (error, found) => {
      if (error) return done(error, []);
      const allowed = found.filter(({ address }) => !refusal(host, address));
      if (!allowed[0]) return done(refusedAddressError(host, allow, setting), []);
      return options.all ? done(null, allowed) : done(null, allowed[0].address, allowed[0].family);
    });
  };
  const connect = buildConnector({ lookup: guardedLookup });
  const dispatcher = new Agent({
    connect(target, done) {
      // A literal address is never looked up.
      const refused = isIP(target.hostname) ? refusal(target.hostname, target.hostname) : null;
      return refused ? done(refused, null) : connect(target, done);
    },
  });

  return async (url, init) => {
    checkHttpUrl(url, allow, setting);
    // fetch says only "fetch failed", and keeps the reason in `cause`.
    return fetch(url, { ...init, dispatcher }).catch((error: Error) => {
      throw error.cause instanceof Error ? error.cause : error;
    });
  };
}

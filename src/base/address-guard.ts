import { isIP } from "node:net";
import ipaddr from "ipaddr.js";
import { InputError } from "./errors.ts";

/**
 * Whether the worker may connect to `address`, which `host` resolved to. An entry of `allow` is a host name, an
 * address, a CIDR range, or "public" for every address that is neither private nor reserved.
 */
export function isAddressAllowed(host: string, address: string, allow: readonly string[]): boolean {
  const parsed = ipaddr.process(address);
  return allow.some((entry) => {
    if (entry === "public") return parsed.range() === "unicast";
    if (ipaddr.isValid(entry)) return ipaddr.process(entry).toString() === parsed.toString();
    if (!ipaddr.isValidCIDR(entry)) return entry.toLowerCase() === host.toLowerCase();
    const range = ipaddr.parseCIDR(entry);
    return range[0].kind() === parsed.kind() && parsed.match(range);
  });
}

/** Refuses at once a URL that no connection could be made to: not HTTP, or a literal address that is not allowed. */
export function checkHttpUrl(url: string, allow: readonly string[], setting: string): void {
  const parsed = URL.canParse(url) ? new URL(url) : undefined;
  if (!parsed || !/^https?:$/.test(parsed.protocol)) throw new InputError(`"${url}" is not an http or https URL.`);
  if (parsed.username || parsed.password) throw new InputError("A URL may not hold a user name or password.");
  const host = parsed.hostname.replace(/^\[|\]$/g, "");
  if (isIP(host) && !isAddressAllowed(host, host, allow)) throw refusedAddressError(host, allow, setting);
}

export function refusedAddressError(host: string, allow: readonly string[], setting: string): InputError {
  const cause = allow.includes("public") ? "is a private or reserved address" : "is not on the allow-list";
  return new InputError(`${host} ${cause}. The operator can allow it in ${setting}.`);
}

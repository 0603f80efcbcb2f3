import { isIP } from "node:net";
import ipaddr from "ipaddr.js";
import { InputError } from "./errors.ts";

/**
 * Whether the worker may connect to `address`, which `host` resolved to. Public addresses always pass.
 * Others need an entry in `allow`: a host name, an address or a CIDR range.
 */
export function isAddressAllowed(host: string, address: string, allow: readonly string[]): boolean {
  const parsed = ipaddr.process(address);
  if (parsed.range() === "unicast") return true;
  return allow.some((entry) => {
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
  if (isIP(host) && !isAddressAllowed(host, host, allow)) throw privateAddressError(host, setting);
}

export function privateAddressError(host: string, setting: string): InputError {
  return new InputError(`${host} is a private or reserved address. The operator can allow it in ${setting}.`);
}

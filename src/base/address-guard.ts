import ipaddr from "ipaddr.js";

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

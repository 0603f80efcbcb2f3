import type { Rule } from "./bounds.ts";
import type { Jail } from "./jail.ts";

const BASE = `(version 1)
(deny default)
(allow process-exec process-fork sysctl-read file-read-metadata ipc-posix-sem ipc-posix-shm pseudo-tty)
(deny sysctl-read (sysctl-name-prefix "kern.procargs"))
(allow signal process-info* (target same-sandbox))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo") (global-name "com.apple.system.logger"))
(allow file-read* (literal "/") (subpath "/dev"))
(allow file-write-data file-ioctl (literal "/dev/null") (literal "/dev/zero") (subpath "/dev/fd"))`;

const LOOPBACK = `(allow network-bind network-inbound (local ip "localhost:*"))
(allow network-outbound (remote ip "localhost:*"))`;

const NETWORK = `(allow network-bind network-inbound (local ip "*:*"))
(allow network-outbound (remote ip "*:*") (literal "/private/var/run/mDNSResponder"))
(allow system-socket)
(allow mach-lookup (global-name "com.apple.trustd.agent") (global-name "com.apple.SystemConfiguration.configd"))`;

/** The last matching line wins, as the deepest rule does. Paths go in as parameters, so none is ever parsed. */
function lines({ permission }: Rule, index: number): string {
  const place = `(subpath (param "PATH${index}"))`;
  const read = permission === "none" ? `(deny file-read-data ${place})` : `(allow file-read* file-read-data ${place})`;
  return `${read}\n(${permission === "write" ? "allow" : "deny"} file-write* ${place})`;
}

export const seatbelt: Jail = {
  name: "Seatbelt",
  fix: "Start the worker outside any other sandbox",
  endsWithWorker: false,
  prefix: (rules, { access }) => [
    "/usr/bin/sandbox-exec",
    ...["-p", [BASE, access.network ? NETWORK : LOOPBACK, ...rules.map(lines)].join("\n")],
    ...rules.map(({ path }, index) => `-DPATH${index}=${path}`),
    "--",
  ],
};

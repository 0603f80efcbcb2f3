import { existsSync, lstatSync, readlinkSync, statSync } from "node:fs";
import { join } from "node:path";
import type { Environment } from "../base/environment.ts";
import { packageFile } from "../base/package-files.ts";
import { type Rule, SYSTEM_FOLDERS } from "./bounds.ts";
import { JAIL_TMPDIR, type Jail } from "./jail.ts";
import { findProgram } from "./toolchains.ts";

export function bubblewrap(env: Environment): Jail {
  const bundled = packageFile(".tools/bin/bwrap");
  const program = existsSync(bundled) ? bundled : findProgram("bwrap", env);
  if (!program) throw new Error("bubblewrap is not installed. Install it (on Debian: apt-get install bubblewrap)");
  const systemLinks = SYSTEM_FOLDERS.filter((path) =>
    lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink(),
  ).flatMap((path) => ["--symlink", readlinkSync(path), path]);

  return {
    name: "bubblewrap",
    fix: "Allow unprivileged user namespaces (on Ubuntu 24.04, with an AppArmor profile for bwrap)",
    temporaryFolder: JAIL_TMPDIR,
    endsWithWorker: true,
    prefix(rules, { cwd, access: { network, scratch } }): string[] {
      // A mount point must never lie in a folder that an earlier command could write: it may have become a link.
      const keepsTmp = !rules.some(({ path }) => path.startsWith("/tmp/"));
      const temporary = (path: string, kept: boolean): string[] =>
        scratch && kept ? ["--bind", join(scratch, "tmp"), path] : ["--tmpfs", path];
      return [
        program,
        // The process is already a session of its own, with no terminal, so --new-session would add nothing.
        ...["--unshare-all", "--cap-drop", "ALL", "--die-with-parent", ...(network ? ["--share-net"] : [])],
        ...temporary("/tmp", keepsTmp),
        ...temporary(JAIL_TMPDIR, true),
        ...systemLinks,
        ...rules.flatMap(mount),
        ...["--proc", "/proc", "--dev", "/dev", "--remount-ro", "/", "--chdir", cwd, "--"],
      ];
    },
  };
}

function mount({ path, permission }: Rule): string[] {
  if (permission === "write") return ["--bind", path, path];
  if (permission === "read") return ["--ro-bind-try", path, path];
  const found = statSync(path, { throwIfNoEntry: false });
  if (!found) return [];
  return found.isDirectory() ? ["--tmpfs", path] : ["--ro-bind", "/dev/null", path];
}

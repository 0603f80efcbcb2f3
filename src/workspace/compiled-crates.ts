import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Worktree } from "./worktree.ts";

/** Cargo names a unit PACKAGE-HASH. Fingerprints go first, so that none vouches for a file that is half written. */
const COPY = `set -e; shopt -s nullglob; cd "$FROM"; rm -rf "$TO.new"; mkdir -p "$TO.new"; prints=() files=()
  for print in .fingerprint/*; do
    unit=\${print#*/}
    [[ " $OWN " == *" \${unit%-*} "* ]] || { prints+=("$print"); files+=({deps,build}/*-"\${unit##*-}"*); }
  done
  printf '%s\\0' "\${prints[@]}" "\${files[@]}" | xargs -0 cp -a --reflink=auto --parents -t "$TO.new"
  mv -T "$TO.new" "$TO"`;
const COPY_TIMEOUT_MS = 300_000;

/**
 * Gives a worktree that has compiled nothing yet a copy of the dependencies that another has. The repository's own
 * crates are left out: Cargo judges those by their files' times, which say nothing across worktrees.
 */
export async function copyCompiledCrates(
  from: Worktree,
  to: Worktree,
  profile: "debug" | "release",
  signal?: AbortSignal,
): Promise<void> {
  const { sandbox } = to.repository.options;
  const [FROM, TO] = [join(from.cache, "cargo", profile), join(to.cache, "cargo", profile)];
  // Cargo compiles a crate again if its home's path differs, and only a jail's own folder is the same in each.
  if (!existsSync(FROM) || existsSync(TO) || !(await sandbox.temporaryFolder())) return;
  // Commands wrote both folders, so the copy is made in the sandbox. If it fails, Cargo compiles as it would have.
  const access = { readable: [from.cache], writable: [to.cache], env: { FROM, TO, OWN: await namesIn(to) } };
  await sandbox.run(COPY, { cwd: to.cache, access, timeoutMs: COPY_TIMEOUT_MS, signal });
}

/** Every name that the repository's manifests give, its packages' among them. */
async function namesIn(worktree: Worktree): Promise<string> {
  const { repository } = worktree;
  const files = await repository.files(await worktree.snapshot());
  const manifests = [...files].flatMap(([path, { id }]) => (/(^|\/)Cargo\.toml$/.test(path) ? id : []));
  const text = (await repository.read(manifests)).join("\n");
  return [...text.matchAll(/\bname["']?\s*=\s*["']+([^"'\s]+)/g)].map(([, name]) => name).join(" ");
}

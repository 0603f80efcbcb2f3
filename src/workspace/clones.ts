import { createHash, randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { mkdir, rename, rm } from "node:fs/promises";
import { dirname, join } from "node:path";
import type { Environment } from "../base/environment.ts";
import { messageOf } from "../base/errors.ts";
import type { Log } from "../base/log.ts";
import { withoutCredentials } from "../base/without-credentials.ts";
import { Git } from "./git.ts";

const CLONE_TIMEOUT_MS = 30 * 60_000;
const FETCH_TIMEOUT_MS = 60_000;

/** The worker's own clone of a URL, detached at the remote's default branch as that now stands. */
export async function freshClone(url: string, dataDir: string, env: Environment, log: Log): Promise<string> {
  const shown = withoutCredentials(url);
  const folder = join(dataDir, "clones", createHash("sha256").update(shown).digest("hex").slice(0, 16));
  const git = Git.asUser(folder, env);
  if (existsSync(folder)) {
    try {
      const refs = "+refs/heads/*:refs/remotes/origin/*";
      await git.text(["fetch", "--quiet", "--prune", "--", url, refs], {
        signal: AbortSignal.timeout(FETCH_TIMEOUT_MS),
      });
      await git.text(["checkout", "--quiet", "--force", "--detach", "origin/HEAD"]);
    } catch (error) {
      log.warn(`Can't update the clone of ${shown}, so it is used as it stands: ${messageOf(error)}`);
    }
    return folder;
  }

  const partial = `${folder}.${randomUUID()}`;
  await mkdir(dirname(folder), { recursive: true });
  try {
    const signal = AbortSignal.timeout(CLONE_TIMEOUT_MS);
    await Git.asUser(dirname(folder), env).text(["clone", "--quiet", "--", url, partial], { signal });
    await Git.asUser(partial, env).text(["remote", "set-url", "origin", shown]);
    await rename(partial, folder);
    return folder;
  } catch (error) {
    await rm(partial, { recursive: true, force: true });
    if (existsSync(folder)) return folder;
    throw new Error(
      `Can't clone ${shown}: ${messageOf(error)}\nCheck the workspace's url and the worker's access to it.`,
    );
  }
}

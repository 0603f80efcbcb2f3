import { readdir } from "node:fs/promises";
import { join } from "node:path";
import type { Environment } from "../base/environment.ts";
import { Git } from "./git.ts";

const SECRET_NAME = /(^|\/)(\.env(\.[^/]*|rc)?|[^/]*\.(env|pem|key|p12|tfvars)|\.(npmrc|netrc|pypirc|dev\.vars))$/;

/** In the user's own checkout: `.git`, whose remotes may hold tokens, and uncommitted files of keys, such as `.env`. */
export async function secretsIn(root: string, env: Environment): Promise<string[]> {
  const git = Git.asUser(root, env);
  const others = ["ls-files", "-z", "--others", "--exclude-standard"];
  const untracked = await Promise.all([git.list(others), git.list([...others, "--ignored", "--directory"])]).then(
    (lists) => lists.flat(),
    // Outside a repository nothing is tracked.
    () => shallowListing(root, "", 3),
  );
  const nestedRepositories = untracked.filter((path) => path.endsWith("/")).map((path) => `${path}.git`);
  const secrets = untracked.filter((path) => SECRET_NAME.test(path) || path.endsWith("/.git"));
  return [".git", ...nestedRepositories, ...secrets].map((path) => join(root, path));
}

async function shallowListing(root: string, folder: string, depth: number): Promise<string[]> {
  const entries = await readdir(join(root, folder), { withFileTypes: true }).catch(() => []);
  const deeper = entries.filter((entry) => depth > 1 && entry.isDirectory() && !/^(\.|node_modules$)/.test(entry.name));
  const below = await Promise.all(deeper.map((entry) => shallowListing(root, join(folder, entry.name), depth - 1)));
  return [...entries.map((entry) => join(folder, entry.name)), ...below.flat()];
}

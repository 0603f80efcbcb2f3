import { readdirSync } from "node:fs";
import { join } from "node:path";
import type { Worktree } from "./worktree.ts";

const BUILT_MODULE = /^_*version_*\.py$|\.so$/;

/**
 * What installing a Python project wrote into its own packages, and git ignores: the version module of hatch-vcs or
 * setuptools-scm, and compiled extensions. Without them the package can't be imported. Paths are from the top.
 */
export async function builtModules(sourceTop: string, importFolders: string[], worktree: Worktree): Promise<string[]> {
  const namesIn = (folder: string): string[] => {
    try {
      return readdirSync(join(sourceTop, folder)).map((name) => join(folder, name));
    } catch {
      return [];
    }
  };
  const files = importFolders.flatMap(namesIn).flatMap(namesIn);
  const candidates = files.filter((path) => BUILT_MODULE.test(path.slice(path.lastIndexOf("/") + 1)));
  if (candidates.length === 0) return [];
  const git = worktree.repository.git.withFiles(worktree.top, "/dev/null");
  const ignored = await git.maybe(["check-ignore", "--no-index", "--stdin", "-z"], {
    input: candidates.join("\0"),
    env: { GIT_LITERAL_PATHSPECS: "0" },
  });
  return ignored?.split("\0").filter(Boolean) ?? [];
}

import { existsSync } from "node:fs";
import { mkdir, realpath, rm } from "node:fs/promises";
import { join, resolve } from "node:path";
import { Git } from "./git.ts";
import type { Repository } from "./repository.ts";

interface Place {
  /** In the worktree. */
  folder: string;
  /** The same folder in the user's checkout. */
  original: string;
  /** Reads the objects of `tree`. */
  git: Git;
  tree: string;
}

/**
 * Fills a clean worktree's submodules with the commits that `tree` pins, where the user's checkout has them. They get
 * no `.git`, so a snapshot keeps the pins, whatever is written in there.
 */
export function checkOutSubmodules(
  repository: Repository,
  top: string,
  tree: string,
  erase: (path: string) => Promise<void>,
): Promise<void> {
  const { git, origin, options } = repository;
  const index = `${top}.index`;

  async function fill({ folder, original, git, tree }: Place): Promise<void> {
    if (!existsSync(join(folder, ".gitmodules"))) return;
    for (const line of await git.list(["ls-tree", "-r", "-z", tree])) {
      const [, commit, path] = /^160000 commit (\w+)\t(.*)$/s.exec(line) ?? [];
      if (!commit || !path) continue;
      const [to, from] = [join(folder, path), join(original, path)];
      if ((await realpath(to).catch(() => undefined)) !== to) continue;
      await erase(to);
      await mkdir(to);
      const user = Git.asUser(from, options.env);
      if (!existsSync(join(from, ".git")) || (await user.maybe(["cat-file", "-e", commit])) === undefined) continue;
      const objects = resolve(from, await user.text(["rev-parse", "--git-path", "objects"]));
      const inner = repository.git.withFiles(to, index).alsoReading(objects);
      await rm(`${index}.lock`, { force: true });
      await rm(index, { force: true });
      await inner.text(["read-tree", "--reset", "-u", commit]);
      await fill({ folder: to, original: from, git: inner, tree: commit });
    }
  }
  return fill({ folder: top, original: origin.top, git, tree });
}

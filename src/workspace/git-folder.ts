import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { shellWord } from "../base/shell-word.ts";
import { lfsFilter } from "./lfs-filter.ts";

export interface GitFolderShape {
  format: string;
  /** Read in place, through git's alternates. */
  objectFolders: string[];
  shallow: string;
  excludes: string[];
  /** Where the user's repository keeps its Git LFS content, if it has any. */
  lfsObjects: string | undefined;
}

/** What running a project leaves behind, which no commit should take in even where the project forgot to ignore it. */
const LITTER = ["node_modules", ".venv", "/venv", "__pycache__/", ".pytest_cache/", ".mypy_cache/", ".ruff_cache/"];

/** What `git init` would make, without a process. With `head`, it is a working repository detached at that commit. */
export function writeGitFolder(folder: string, shape: GitFolderShape, head?: string): void {
  for (const name of ["objects/info", "refs", "info"]) mkdirSync(join(folder, name), { recursive: true });
  const sha256 = shape.format !== "sha1";
  const filter = [process.execPath, join(folder, "lfs-filter.cjs")].map(shellWord).join(" ");
  const files = {
    HEAD: `${head ?? "ref: refs/heads/none"}\n`,
    config: [
      `[core]\nrepositoryformatversion = ${sha256 ? 1 : 0}\nbare = false`,
      "[user]\nname = codetether\nemail = codetether@localhost",
      "[checkout]\nworkers = 0",
      shape.lfsObjects ? `[filter "lfs"]\nprocess = ${JSON.stringify(filter)}` : "",
      sha256 ? `[extensions]\nobjectformat = ${shape.format}\n` : "",
    ].join("\n"),
    "objects/info/alternates": `${shape.objectFolders.join("\n")}\n`,
    "info/exclude": `${[...LITTER, ...shape.excludes].join("\n")}\n`,
    ...(shape.shallow && { shallow: shape.shallow }),
    ...(shape.lfsObjects && { "lfs-filter.cjs": lfsFilter(shape.lfsObjects) }),
  };
  for (const [name, text] of Object.entries(files)) writeFileSync(join(folder, name), text);
}

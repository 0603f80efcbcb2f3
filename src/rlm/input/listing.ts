import { spawnSync } from "node:child_process";
import { rgPath } from "@vscode/ripgrep";
import picomatch from "picomatch";
import { codeOf, InputError } from "../../base/errors.ts";
import { checkFileCount } from "./limits.ts";

const LONGEST_LISTING = 128 * 1024 * 1024;
const LISTING = ["--files", "--null", "--no-config", "--hidden", "--no-require-git", "--glob=!.git"];

/** A file or a folder that the task has been found to be allowed to read. */
export interface Source {
  /** What the answer calls it. A folder's files are named below it. */
  name: string;
  /** A real path. */
  path: string;
  /** Whether a model's commands could be changing it meanwhile. */
  guarded?: boolean;
  folder?: {
    /** As the caller wrote it. */
    asked: string;
    glob?: string | undefined;
    /** Real paths below it that are kept out of sight. */
    hidden: string[];
  };
}

export interface Entry extends Pick<Source, "name" | "path" | "guarded"> {
  /** Asked for by name, and not merely found in a folder. */
  named: boolean;
}

/** Each file once, however many sources name it. */
export function* entriesOf(sources: readonly Source[]): Generator<Entry> {
  const seen = new Set<string>();
  for (const source of sources) {
    const { name, path, guarded, folder } = source;
    const prefix = name && !name.endsWith("/") ? `${name}/` : name;
    for (const file of folder ? filesIn(path, folder) : [undefined]) {
      const entry = file
        ? { name: prefix + file, path: `${path}/${file}`, named: false, guarded }
        : { ...source, named: true };
      if (seen.size < seen.add(entry.path).size) yield entry;
      checkFileCount(seen.size);
    }
  }
}

/** What ripgrep would search: no links, and nothing that git ignores. */
function filesIn(path: string, { asked, glob, hidden }: NonNullable<Source["folder"]>): string[] {
  const { stdout, stderr, error, status } = spawnSync(rgPath, LISTING, { cwd: path, maxBuffer: LONGEST_LISTING });
  if (codeOf(error) === "ENOBUFS") checkFileCount(Number.POSITIVE_INFINITY);
  // A folder that can't be listed would otherwise go missing from a count without a word.
  const denied = /^rg: .*\(os error \d+\)$/m.exec(String(stderr))?.[0].slice(4);
  if (error || denied || status === null)
    throw new InputError(`${asked} can't be listed: ${denied ?? error?.message}.`);
  const matches = glob ? picomatch(glob, { dot: true }) : () => true;
  const unseen = new Set(hidden.map((secret) => secret.slice(path.length + 1)));
  const isHidden = (file: string): boolean => {
    for (let end = file.length; end > 0; end = file.lastIndexOf("/", end - 1))
      if (unseen.has(file.slice(0, end))) return true;
    return false;
  };
  const files = String(stdout)
    .split("\0")
    .filter((file) => file && matches(file) && !isHidden(file));
  if (files.length > 0) return files.sort();
  throw new InputError(`${asked} has no files to read. Those that git ignores are left out unless they are named.`);
}

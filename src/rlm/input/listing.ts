import picomatch from "picomatch";
import { InputError } from "../../base/errors.ts";
import { filesIn } from "../../workspace/file-listing.ts";
import { checkFileCount } from "./limits.ts";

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
export async function entriesOf(sources: readonly Source[]): Promise<Iterable<Entry>> {
  const entries = new Map<string, Entry>();
  for (const source of sources) {
    const { name, path, guarded, folder } = source;
    const prefix = name && !name.endsWith("/") ? `${name}/` : name;
    for (const file of folder ? await matchingFiles(path, folder) : [undefined]) {
      const entry = file
        ? { name: prefix + file, path: `${path}/${file}`, named: false, guarded }
        : { ...source, named: true };
      if (!entries.has(entry.path)) entries.set(entry.path, entry);
      checkFileCount(entries.size);
    }
  }
  return entries.values();
}

async function matchingFiles(path: string, { asked, glob, hidden }: NonNullable<Source["folder"]>): Promise<string[]> {
  const matches = glob ? picomatch(glob, { dot: true }) : () => true;
  const files = (await filesIn(path, asked, hidden)).filter((file) => matches(file));
  if (files.length > 0) return files;
  throw new InputError(`${asked} has no files to read. Those that git ignores are left out unless they are named.`);
}

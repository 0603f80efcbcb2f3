import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { rgPath } from "@vscode/ripgrep";
import { InputError, messageOf } from "../base/errors.ts";

const LONGEST_LISTING_MB = 128;
const LISTING = ["--files", "--null", "--no-config", "--hidden", "--no-require-git", "--glob=!.git"];

/**
 * What ripgrep would search, by path from `folder` and in order: no links, nothing that git ignores, and nothing at or
 * below a path in `hidden`. Errors call the folder `name`.
 */
export async function filesIn(folder: string, name: string, hidden: readonly string[]): Promise<string[]> {
  const listing = promisify(execFile)(rgPath, LISTING, { cwd: folder, maxBuffer: LONGEST_LISTING_MB * 2 ** 20 });
  const { stdout, stderr } = await listing.catch((error: { code: unknown; stdout: string; stderr: string }) => {
    // It exits with 1 for no files, and with 2 for as little as a faulty line in an ignore file.
    if (typeof error.code === "number") return error;
    const isTooLong = error.code === "ERR_CHILD_PROCESS_STDIO_MAXBUFFER";
    const cause = isTooLong ? `its files' names are over ${LONGEST_LISTING_MB} MB` : messageOf(error);
    throw new InputError(`${name} can't be listed: ${cause}.`);
  });
  // A folder that can't be listed would otherwise go missing from a count without a word.
  const denied = /^rg: (.*\(os error \d+\))$/m.exec(stderr)?.[1];
  if (denied) throw new InputError(`${name} can't be listed: ${denied}.`);

  const unseen = new Set(
    hidden.filter((path) => path.startsWith(`${folder}/`)).map((path) => path.slice(folder.length + 1)),
  );
  const isShown = (file: string): boolean => {
    for (let end = file.length; end > 0; end = file.lastIndexOf("/", end - 1))
      if (unseen.has(file.slice(0, end))) return false;
    return true;
  };
  const files = stdout.split("\0").slice(0, -1);
  return (unseen.size > 0 ? files.filter(isShown) : files).sort();
}

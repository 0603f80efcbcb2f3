import { readlink, realpath } from "node:fs/promises";
import { basename, dirname, isAbsolute, join, relative, resolve, sep } from "node:path";
import { codeOf, InputError } from "./errors.ts";

export function isWithin(folder: string, path: string): boolean {
  const steps = relative(folder, path);
  return steps !== ".." && !steps.startsWith(`..${sep}`) && !isAbsolute(steps);
}

/** Where `path` really leads from `root` (itself a real path), through every symlink. Refuses to leave `root`. */
export async function containedPath(root: string, path: string): Promise<string> {
  const real = await realLocation(resolve(root, path));
  if (!isWithin(root, real)) throw new InputError(`${path} is outside the workspace. Use a path inside it.`);
  return real;
}

/** Like realpath, for a file that may not exist yet. */
async function realLocation(path: string): Promise<string> {
  try {
    return await realpath(path);
  } catch (error) {
    if (codeOf(error) !== "ENOENT" && codeOf(error) !== "ENOTDIR") throw error;
    const folder = await realLocation(dirname(path));
    // Writing through a dangling link would create its target.
    const target = await readlink(path).catch(() => undefined);
    return target === undefined ? join(folder, basename(path)) : realLocation(resolve(folder, target));
  }
}

import { createRequire } from "node:module";
import { dirname, join } from "node:path";

const packageRoot = dirname(createRequire(import.meta.url).resolve("codetether-worker/package.json"));

/** A file that ships with the package, found alike from the source and from the bundle. */
export function packageFile(path: string): string {
  return join(packageRoot, path);
}

import { pathToFileURL } from "node:url";

/** Node's own `import()`. The build keeps this file apart, because code from the code cache has no such thing. */
export function importFile(file: string): Promise<Record<string, unknown>> {
  return import(pathToFileURL(file).href);
}

import { existsSync, linkSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { codeOf } from "./errors.ts";

/** The content of a private file, which the first process to ask for it makes. */
export function keptValue(file: string, make: () => string): string {
  if (!existsSync(file)) {
    // Linked into place when whole, so that neither a crash nor a second worker can leave half a value.
    const draft = `${file}.${process.pid}`;
    writeFileSync(draft, `${make()}\n`, { mode: 0o600, flush: true });
    try {
      linkSync(draft, file);
    } catch (error) {
      if (codeOf(error) !== "EEXIST") throw error;
    } finally {
      rmSync(draft);
    }
  }
  return readFileSync(file, "utf8");
}

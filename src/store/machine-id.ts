import { randomUUID } from "node:crypto";
import { join } from "node:path";
import { keptValue } from "../base/kept-value.ts";

/** Names a data folder, and so outlasts restarts. */
export function machineIdIn(dataDir: string): string {
  return keptValue(join(dataDir, "worker-id"), randomUUID).trim();
}

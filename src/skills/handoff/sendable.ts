import { readFile, stat } from "node:fs/promises";
import { InputError } from "../../base/errors.ts";
import type { WirePart } from "../../tasks/events.ts";
import { toWirePart } from "../../tasks/parts.ts";
import type { TaskPart } from "../../tasks/skill.ts";

/** As base64, this fits the 64 MB that a worker takes. */
const MOST_SENT_MB = 45;

/** The parts of a message for a peer, with those that wait on disk read in. */
export async function sendable(parts: readonly TaskPart[]): Promise<WirePart[]> {
  const sizes = await Promise.all(parts.map(async (part) => ("path" in part ? (await stat(part.path)).size : 0)));
  if (sizes.reduce((sum, size) => sum + size, 0) > MOST_SENT_MB * 2 ** 20)
    throw new InputError(`A message to a peer carries at most ${MOST_SENT_MB} MB of files.`);
  return Promise.all(
    parts.map(async (part) => {
      if (!("path" in part)) return toWirePart(part);
      const bytes = await readFile(part.path);
      return toWirePart(part.isText ? { ...part, text: bytes.toString() } : { ...part, bytes });
    }),
  );
}

import type { WirePart } from "./events.ts";
import type { TaskPart } from "./skill.ts";

export function fromWirePart({ text, raw, url, data, filename, mediaType }: WirePart): TaskPart {
  const labels = { ...(filename && { filename }), ...(mediaType && { mediaType }) };
  if (text !== undefined) return { text, ...labels };
  if (raw !== undefined) return { bytes: Buffer.from(raw, "base64"), ...labels };
  return url === undefined ? { data, ...labels } : { url, ...labels };
}

export function toWirePart(part: string | TaskPart): WirePart {
  if (typeof part === "string") return { text: part };
  if (typeof part === "object" && part !== null) {
    const labels = {
      ...(part.filename && { filename: part.filename }),
      ...(part.mediaType && { mediaType: part.mediaType }),
    };
    if ("text" in part) return { text: part.text, ...labels };
    if ("bytes" in part) return { raw: Buffer.from(part.bytes).toString("base64"), ...labels };
    if ("url" in part) return { url: part.url, ...labels };
    if ("data" in part) return { data: part.data, ...labels };
  }
  throw new TypeError("A chunk is a string, or an object with one of text, data, bytes and url.");
}

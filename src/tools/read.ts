import type { FileHandle } from "node:fs/promises";
import { lstat, readlink } from "node:fs/promises";
import * as z from "zod";
import { defineTool } from "../agent/tool.ts";
import { about, locate, locateEntry, pinned, withFile } from "./workspace-files.ts";

const MOST_LINES = 1900;
const LONGEST_LINE = 2000;
const BLOCK_BYTES = 64 * 1024;

export const read = defineTool({
  name: "read",
  description: "Read a text file. Each line comes after its number and a tab, which are not part of the file.",
  input: z.strictObject({
    path: z.string(),
    offset: z.int().min(0).optional().describe("First line, from 1"),
    limit: z.int().min(1).optional().describe("How many lines"),
  }),
  parallel: true,
  repeatable: true,
  async run({ path, offset, limit = MOST_LINES }, context) {
    const first = offset || 1;
    const show = async (file: FileHandle): Promise<string> => {
      const shown: string[] = [];
      let room = context.limits.characters - 200;
      let number = 0;
      for await (const lines of linesOf(file, path, context.signal)) {
        for (const line of lines) {
          if (++number < first) continue;
          const text = `${number}\t${line.length > LONGEST_LINE ? `${line.slice(0, LONGEST_LINE)}[... line cut]` : line}`;
          room -= text.length + 1;
          if (shown.length === Math.min(limit, MOST_LINES) || (room < 0 && shown.length > 0)) {
            return `${shown.join("\n")}\n[More follows. Go on with offset ${number}.]`;
          }
          shown.push(text);
        }
      }
      return shown.join("\n") || (number === 0 ? "(empty file)" : `The file has only ${number} lines.`);
    };
    return withFile(await locate(context, path).catch(about(path)), "read", show).catch(about(path));
  },
});

/** A block's worth of lines at a time, so that a file of any size takes little memory. */
async function* linesOf(file: FileHandle, path: string, signal: AbortSignal): AsyncGenerator<string[]> {
  const decoder = new TextDecoder();
  const block = Buffer.allocUnsafe(BLOCK_BYTES);
  let rest = "";
  for (let first = true; ; first = false) {
    signal.throwIfAborted();
    const bytes = block.subarray(0, (await file.read(block, 0, BLOCK_BYTES)).bytesRead);
    if (bytes.length === 0) break;
    if (first && bytes.includes(0)) throw notText(path);
    const lines = (rest + decoder.decode(bytes, { stream: true })).split(/\r?\n/);
    rest = (lines.pop() ?? "").slice(0, LONGEST_LINE + 2);
    yield lines;
  }
  rest += decoder.decode();
  if (rest) yield [rest];
}

export function notText(path: string): Error {
  return new Error(`${path} holds NUL bytes: it is binary, or UTF-16. Use a command such as xxd or iconv on it.`);
}

export const fileInfo = defineTool({
  name: "file_info",
  description: "A path's kind, size, mode and time of change.",
  input: z.strictObject({ path: z.string() }),
  parallel: true,
  repeatable: true,
  async run({ path }, context) {
    const real = await locate(context, path).catch(about(path));
    const info = await pinned(real, (held) => lstat(held)).catch(about(path));
    const link = await locateEntry(context, path, "read")
      .then((entry) => pinned(entry, (held) => readlink(held)))
      .catch(() => undefined);
    const kind = info.isFile() ? "file" : info.isDirectory() ? "folder" : "special file";
    const facts = `${info.size} bytes, mode ${(info.mode & 0o777).toString(8)}, changed ${info.mtime.toISOString()}`;
    return `${link ? `link to ${link}, a ` : ""}${kind}, ${facts}`;
  },
});

import { closeSync, constants, createReadStream, fstatSync, openSync, readlinkSync, readSync } from "node:fs";
import { pipeline, type Readable } from "node:stream";
import { createGunzip } from "node:zlib";
import { codeOf, InputError, messageOf } from "../../base/errors.ts";
import { type Manifest, NEWLINE, type StoredFile } from "../text/corpus.ts";
import { tooLarge } from "./limits.ts";
import { type Entry, entriesOf, type Source } from "./listing.ts";
import { Pack } from "./pack.ts";

/** A file up to this size is copied into the pack. */
const LARGEST_PACKED = 256 * 1024;
const SNIFFED_BYTES = 4096;
const MOST_SKIPPED_NAMED = 20;
const UTF8_BOM = Buffer.from([0xef, 0xbb, 0xbf]);
const UTF16_OF_BOM: Record<number, string> = { 65534: "utf-16le", 65279: "utf-16be" };
const PDF_MAGIC = Buffer.from("%PDF-");
const GZIP_MAGIC = 0x1f8b;
const { O_RDONLY, O_NOFOLLOW, O_NONBLOCK } = constants;

export interface IntakeRequest {
  sources: Source[];
  pack: string;
  mostBytes: number;
}

/** What was taken in, and what was left out. */
export interface Intake {
  files: number;
  bytes: number;
  skipped: { count: number; files: { file: string; reason: string }[] };
}

class Skipped extends Error {}

/** Opens each file once, leaves out binaries, and packs or points to the rest. */
export async function takeIn({ sources, pack: path, mostBytes }: IntakeRequest): Promise<[Manifest, Intake]> {
  const pack = new Pack(path);
  const files: StoredFile[] = [];
  const skipped: Intake["skipped"] = { count: 0, files: [] };
  const taking: Taking = { pack, buffer: Buffer.allocUnsafeSlow(LARGEST_PACKED), bytes: 0, mostBytes };
  try {
    for (const entry of await entriesOf(sources)) {
      try {
        const stored = store(entry, taking);
        files.push(stored instanceof Promise ? await stored : stored);
        taking.bytes += files.at(-1)?.size ?? 0;
      } catch (error) {
        if (error instanceof InputError || codeOf(error) === "ENOSPC") throw error;
        const reason = error instanceof Skipped ? error.message : `unreadable (${codeOf(error) ?? messageOf(error)})`;
        if (entry.named && !(error instanceof Skipped))
          throw new InputError(`${entry.name} can't be read: ${messageOf(error)}.`);
        if (skipped.count++ < MOST_SKIPPED_NAMED) skipped.files.push({ file: entry.name, reason });
      }
    }
  } finally {
    pack.close();
  }
  return [
    { pack: path, files },
    { files: files.length, bytes: taking.bytes, skipped },
  ];
}

interface Taking {
  pack: Pack;
  buffer: Buffer;
  bytes: number;
  mostBytes: number;
}

function store(entry: Entry, taking: Taking): StoredFile | Promise<StoredFile> {
  const { name, path } = entry;
  const descriptor = openSync(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
  let handedOver = false;
  try {
    // A command in a worktree could swap a folder for a link after the listing. Only Linux can say what was opened.
    if (entry.guarded && process.platform === "linux" && readlinkSync(`/proc/self/fd/${descriptor}`) !== path) {
      throw new Error("it moved while it was being opened");
    }
    if (entry.named) {
      const info = fstatSync(descriptor);
      if (!info.isFile()) throw new Error("it is not an ordinary file");
      checkRoom(name, info.size, taking);
    }
    // One read takes in the whole of a small file, which then needs no other system call.
    const head = taking.buffer.subarray(0, readSync(descriptor, taking.buffer, 0, LARGEST_PACKED, 0));
    if (magicOf(head) === GZIP_MAGIC || magicOf(head) in UTF16_OF_BOM || endsLinesWithCr(head)) {
      handedOver = true;
      return storeDecoded(
        entry,
        createReadStream("", { fd: descriptor, start: 0 }),
        magicOf(head) === GZIP_MAGIC,
        taking,
      );
    }
    if (isBinary(head, entry.named)) throw new Skipped("binary");
    const large = head.length === LARGEST_PACKED ? fstatSync(descriptor) : undefined;
    checkRoom(name, large?.size ?? head.length, taking);
    const bom = bomLength(head);
    if (large) return { name, size: large.size - bom, offset: bom, original: { path, inode: large.ino } };
    return { name, size: head.length - bom, offset: taking.pack.append(head.subarray(bom)) };
  } finally {
    if (!handedOver) closeSync(descriptor);
  }
}

/** Unpacks gzip, and turns UTF-16 into UTF-8 and CR line ends into LF. */
async function storeDecoded(entry: Entry, raw: Readable, zipped: boolean, taking: Taking): Promise<StoredFile> {
  const stream: Readable = zipped ? pipeline(raw, createGunzip({ chunkSize: 128 * 1024 }), () => {}) : raw;
  const stored = { name: entry.name, size: 0, offset: taking.pack.size };
  let decoder: InstanceType<typeof TextDecoder> | undefined;
  let mendLineEnds: ((bytes: Buffer) => Buffer) | undefined;
  for await (const chunk of stream as AsyncIterable<Buffer>) {
    const encoding = stored.size === 0 && UTF16_OF_BOM[magicOf(chunk)];
    if (encoding) decoder = new TextDecoder(encoding);
    const bytes = decoder ? Buffer.from(decoder.decode(chunk, { stream: true })) : chunk;
    if (stored.size === 0 && isBinary(bytes, entry.named)) throw new Skipped("binary");
    if (stored.size === 0 && endsLinesWithCr(bytes)) mendLineEnds = crToLf();
    const mended = mendLineEnds?.(bytes) ?? bytes;
    const text = stored.size === 0 ? mended.subarray(bomLength(mended)) : mended;
    stored.size += text.length;
    checkRoom(entry.name, stored.size, taking);
    taking.pack.append(text);
  }
  return stored;
}

/** As classic Mac OS and some spreadsheets write them. Among lines that end with LF, a CR is a progress bar's. */
function endsLinesWithCr(head: Buffer): boolean {
  return !head.includes("\n") && head.includes("\r");
}

function crToLf(): (bytes: Buffer) => Buffer {
  let endedWithCr = false;
  return (bytes) => {
    const text = bytes.toString("latin1", endedWithCr && bytes[0] === NEWLINE ? 1 : 0);
    endedWithCr = text.endsWith("\r");
    return Buffer.from(text.replace(/\r\n?/g, "\n"), "latin1");
  };
}

function checkRoom(name: string, size: number, { bytes, mostBytes }: Taking): void {
  if (bytes + size > mostBytes) throw tooLarge(name, mostBytes);
}

function magicOf(head: Buffer): number {
  return head.length < 2 ? 0 : head.readUInt16BE(0);
}

function bomLength(head: Buffer): number {
  return head[0] === UTF8_BOM[0] && UTF8_BOM.equals(head.subarray(0, UTF8_BOM.length)) ? UTF8_BOM.length : 0;
}

/**
 * Judged by the share of control bytes, where a run of NULs is one: a crash leaves such runs in a log that is still
 * text. A file that was asked for by name gets the benefit of the doubt.
 */
function isBinary(bytes: Buffer, named: boolean): boolean {
  const head = bytes.subarray(0, SNIFFED_BYTES);
  if (head[0] === PDF_MAGIC[0] && head.indexOf(PDF_MAGIC) === 0) return true;
  if (!head.includes(0)) return false;
  const text = head.toString("latin1").replace(/\0+/g, "\0");
  // biome-ignore lint/suspicious/noControlCharactersInRegex: they are what it counts
  const controls = text.match(/[\0-\x07\x0e-\x1a\x1c-\x1f]/g)?.length ?? 0;
  if (head.indexOf("ustar", 257) === 257) return true;
  return named ? controls > 16 && controls > text.length * 0.05 : controls > text.length * 0.02;
}

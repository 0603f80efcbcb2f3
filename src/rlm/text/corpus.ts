import { closeSync, constants, fstatSync, openSync, readSync } from "node:fs";
import { firstIndex, type Span } from "./spans.ts";

/** Where the input's bytes lie on disk. */
export interface Manifest {
  /** One file that holds the small and the decoded ones, so that 50,000 are read as quickly as one. */
  pack: string;
  files: StoredFile[];
}

export interface StoredFile {
  name: string;
  size: number;
  offset: number;
  /** Set on a large file, which is read where it lies and never copied. */
  original?: { path: string; inode: number };
}

export interface InputFile extends StoredFile {
  /** Where it begins among all the files laid end to end. */
  start: number;
}

/** The part of a span that lies in one file. */
export interface Piece {
  file: InputFile;
  start: number;
  end: number;
}

export const NEWLINE = 10;
const LINE_BLOCK = 64 * 1024;

/** Random access to the input, which stays on disk. Every call blocks, so it belongs on the REPL's thread. */
export class Corpus {
  readonly files: InputFile[];
  readonly size: number;
  readonly #pack: string;
  readonly #block = Buffer.allocUnsafeSlow(LINE_BLOCK);
  /** For each large file, how many lines end before each of its blocks, as far as anyone has asked. */
  readonly #linesBefore = new Map<InputFile, number[]>();
  #open: { original: StoredFile["original"]; descriptor: number } | undefined;

  constructor({ pack, files }: Manifest) {
    let size = 0;
    this.files = files.map((file) => {
      size += file.size;
      return Object.assign(file, { start: size - file.size });
    });
    this.size = size;
    this.#pack = pack;
  }

  close(): void {
    if (this.#open) closeSync(this.#open.descriptor);
    this.#open = undefined;
  }

  /** Empty files count, but only when the spans are the whole input. */
  *pieces(spans: readonly Span[]): Generator<Piece> {
    const { files } = this;
    for (const [start, end] of spans) {
      const whole = start === 0 && end === this.size;
      const first = whole ? 0 : firstIndex(files.length, (index) => endOf(files[index] as InputFile) > start);
      for (let index = first; index < files.length; index++) {
        const file = files[index] as InputFile;
        if (!whole && file.start >= end) break;
        if (whole || file.size > 0) yield { file, start: Math.max(start, file.start), end: Math.min(end, endOf(file)) };
      }
    }
  }

  /** The bytes from `start` up to `end`, or as many as `buffer` holds. */
  read(file: InputFile, start: number, end: number, buffer: Buffer = Buffer.allocUnsafe(end - start)): Buffer {
    const length = Math.min(end - start, buffer.length);
    const count = readSync(this.#descriptorOf(file), buffer, 0, length, file.offset + start - file.start);
    if (count < length) throw changed(file);
    return buffer.subarray(0, length);
  }

  /** The number, from 1, of the line that holds the byte at `offset`. */
  lineAt(file: InputFile, offset: number): number {
    const block = Math.floor((offset - file.start) / LINE_BLOCK);
    const before = block === 0 ? 0 : this.#indexUntil(file, (counts) => counts.length > block)[block];
    return (before ?? 0) + countNewlines(this.#blockText(file, block, offset)) + 1;
  }

  lineCount(file: InputFile): number {
    return file.size === 0 ? 0 : this.lineAt(file, endOf(file) - 1);
  }

  /** Where a line begins. Past the last line, where the file ends. */
  offsetOf(file: InputFile, line: number): number {
    if (line <= 1) return file.start;
    const counts = this.#indexUntil(file, (known) => (known.at(-1) ?? 0) >= line - 1);
    const block = firstIndex(counts.length, (index) => (counts[index] ?? 0) >= line - 1) - 1;
    const text = this.#blockText(file, block);
    let at = 0;
    for (let ended = counts[block] ?? 0; ended < line - 1; ended++) {
      at = text.indexOf("\n", at) + 1;
      if (at === 0) return endOf(file);
    }
    return file.start + block * LINE_BLOCK + at;
  }

  #indexUntil(file: InputFile, enough: (counts: number[]) => boolean): number[] {
    const counts = this.#linesBefore.get(file) ?? [0];
    if (file.size >= LINE_BLOCK) this.#linesBefore.set(file, counts);
    while (!enough(counts) && counts.length * LINE_BLOCK <= file.size) {
      counts.push((counts.at(-1) ?? 0) + countNewlines(this.#blockText(file, counts.length - 1)));
    }
    return counts;
  }

  #blockText(file: InputFile, block: number, end = endOf(file)): string {
    const start = file.start + block * LINE_BLOCK;
    return start < end ? this.read(file, start, end, this.#block).toString("latin1") : "";
  }

  #descriptorOf(file: InputFile): number {
    const { original } = file;
    if (this.#open && this.#open.original === original) return this.#open.descriptor;
    this.close();
    const descriptor = openSync(original?.path ?? this.#pack, constants.O_RDONLY | constants.O_NONBLOCK);
    // A rotated log, or a link put in the file's place, is not the file that was let in.
    if (original && fstatSync(descriptor).ino !== original.inode) {
      closeSync(descriptor);
      throw changed(file);
    }
    this.#open = { original, descriptor };
    return descriptor;
  }
}

export function endOf(file: InputFile): number {
  return file.start + file.size;
}

export function countNewlines(text: string, from = 0, to = text.length): number {
  let count = 0;
  for (let at = text.indexOf("\n", from); at >= 0 && at < to; at = text.indexOf("\n", at + 1)) count++;
  return count;
}

/** The last place at or before `index` that is inside no UTF-8 character. */
export function characterStart(bytes: Buffer, index: number): number {
  for (let at = index; at >= Math.max(0, index - 3); at--) if (((bytes[at] ?? 0) & 0xc0) !== 0x80) return at;
  return index;
}

function changed({ name }: InputFile): Error {
  return new Error(`${name} was replaced or cut short after the question was asked, and can no longer be read.`);
}

import { type Corpus, characterStart, endOf, type InputFile, type Piece } from "./corpus.ts";
import { CUTS, type Cut, detectKind, type Kind } from "./kinds.ts";
import type { Span } from "./spans.ts";

const HEAD_BYTES = 4096;
/** A rule may look this far past a cut, to see what begins there. */
const LOOK_AHEAD = 128;
const NEAR_END = 1024;
/** Enough for "==> , lines 1000000000-1000000000 <==" and the line ends around it. */
const LABEL_BYTES = 44;
export const SMALLEST_CHUNK = 256;

export interface Shape {
  kind: Kind;
  /** A table's first line, which each later chunk is shown with. */
  header: string;
}

const shapes = new WeakMap<InputFile, Shape>();

export function shapeOf(corpus: Corpus, file: InputFile): Shape {
  const known = shapes.get(file);
  if (known) return known;
  const head = corpus.read(file, file.start, Math.min(endOf(file), file.start + HEAD_BYTES)).toString();
  const kind = detectKind(file.name, head);
  const shape = { kind, header: kind === "csv" ? head.slice(0, head.indexOf("\n") + 1) : "" };
  shapes.set(file, shape);
  return shape;
}

/**
 * Cuts the spans into chunks that rejoin to exactly the same bytes. Each is at most `most` bytes when it is shown with
 * its labels and its table's header. Files that fit stay whole, and share a chunk.
 */
export function* chunksOf(corpus: Corpus, spans: readonly Span[], most: number): Generator<Span[]> {
  const buffer = Buffer.allocUnsafeSlow(most + LOOK_AHEAD);
  let shared: [number, number][] = [];
  let used = 0;
  for (const piece of corpus.pieces(spans)) {
    const { file, start, end } = piece;
    if (start === end) continue;
    const whole = end - start === file.size && file.size + overheadOf(file) <= most;
    const overhead = overheadOf(file) + (whole ? 0 : Buffer.byteLength(shapeOf(corpus, file).header));
    // Tiny chunks are still cut to some purpose, even where the labels take most of their room.
    const room = Math.max(most - overhead, most >> 2);
    if (shared.length > 0 && used + overhead + end - start > most) {
      yield shared;
      [shared, used] = [[], 0];
    }
    if (end - start > room) {
      yield* cutPiece(corpus, piece, room, buffer);
      continue;
    }
    const last = shared.at(-1);
    if (last?.[1] === start) last[1] = end;
    else shared.push([start, end]);
    used += overhead + end - start;
  }
  if (shared.length > 0) yield shared;
}

function overheadOf(file: InputFile): number {
  return Buffer.byteLength(file.name) + LABEL_BYTES;
}

function* cutPiece(
  corpus: Corpus,
  { file, start: first, end }: Piece,
  room: number,
  buffer: Buffer,
): Generator<Span[]> {
  const rules = CUTS[shapeOf(corpus, file).kind];
  let start = first;
  while (end - start > room) {
    const length = bestCut(corpus.read(file, start, end, buffer), room, rules);
    yield [[start, start + length]];
    start += length;
  }
  yield [[start, end]];
}

function bestCut(bytes: Buffer, room: number, rules: Cut[]): number {
  const text = bytes.toString("latin1");
  for (const { at, around } of rules) {
    // Stepping over things means seeing them begin. Otherwise the end of the text can be tried first.
    const cut =
      around && text.includes(around.opener)
        ? lastCut(text, around.at, 0, room)
        : lastCut(text, at, Math.max(0, room - NEAR_END), room) || lastCut(text, at, 0, room);
    if (cut > 0) return cut;
  }
  return text.startsWith("\r\n", room - 1) ? room - 1 : characterStart(bytes, room);
}

function lastCut(text: string, rule: RegExp, from: number, room: number): number {
  let cut = 0;
  rule.lastIndex = from;
  for (let match = rule.exec(text); match && rule.lastIndex <= room; match = rule.exec(text)) {
    if (match[1] === undefined) cut = rule.lastIndex;
  }
  return cut;
}

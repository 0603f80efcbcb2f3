import { type Corpus, characterStart, NEWLINE, type Piece } from "./corpus.ts";
import type { Span } from "./spans.ts";

/** Small enough to stay in the processor's cache, and for its string to die young. */
const WINDOW = 96 * 1024;
const LONGEST_WHOLE_LINE = 512 * 1024;
/** A longer line is read in overlapping stretches, so a match in it may be this long. */
const OVERLAP = 64 * 1024;
const LOOK_BEHIND = 1024;

/** Whole lines of one file, or a stretch of one enormous line. `bytes` holds only until the next window is read. */
export interface Window {
  file: Piece["file"];
  start: number;
  bytes: Buffer;
  /** Of a stretch: its own bytes, where the rest is overlap, and where its line begins. */
  stretch?: { from: number; to: number; lineStart: number };
}

const buffer = Buffer.allocUnsafeSlow(LONGEST_WHOLE_LINE);

export function* windows(corpus: Corpus, spans: readonly Span[]): Generator<Window> {
  for (const { file, start: first, end } of corpus.pieces(spans)) {
    const wholeLines = (start: number, most: number): Buffer => {
      const bytes = corpus.read(file, start, Math.min(end, start + most), buffer);
      return start + bytes.length === end ? bytes : bytes.subarray(0, bytes.lastIndexOf(NEWLINE) + 1);
    };
    for (let start = first; start < end; ) {
      let bytes = wholeLines(start, WINDOW);
      if (bytes.length === 0) bytes = wholeLines(start, LONGEST_WHOLE_LINE);
      if (bytes.length > 0) yield { file, start, bytes };
      start = bytes.length > 0 ? start + bytes.length : yield* stretches(corpus, { file, start, end });
    }
  }
}

/** Returns where the next line begins. */
function* stretches(corpus: Corpus, { file, start: lineStart, end }: Piece): Generator<Window, number> {
  for (let own = lineStart; ; ) {
    const start = Math.max(lineStart, own - LOOK_BEHIND);
    const read = corpus.read(file, start, end, buffer);
    const lineEnd = read.indexOf(NEWLINE) + 1;
    const last = lineEnd > 0 || start + read.length === end;
    const bytes = lineEnd > 0 ? read.subarray(0, lineEnd) : read;
    const to = last ? bytes.length : characterStart(bytes, bytes.length - OVERLAP);
    yield { file, start, bytes, stretch: { from: own - start, to, lineStart } };
    own = start + to;
    if (last) return own;
  }
}

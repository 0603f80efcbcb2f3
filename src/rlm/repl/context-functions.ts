import { chunksOf, SMALLEST_CHUNK, shapeOf } from "../text/chunker.ts";
import { type Corpus, endOf, type InputFile, type Piece } from "../text/corpus.ts";
import { labelledText, linesOf, numberedLines, textOf } from "../text/excerpts.ts";
import { FileNames, nameTest } from "../text/file-names.ts";
import { searchKeywords } from "../text/keyword-search.ts";
import type { Pattern } from "../text/line-matcher.ts";
import { detached, type Hit, LineQueries } from "../text/line-queries.ts";
import { merged, type Span, sizeOf } from "../text/spans.ts";
import type { Setup } from "./protocol.ts";

const LONGEST_GREP_LINE = 1000;
const MOST_GREP_HITS = 100_000;
const MOST_CHUNKS = 400_000;

/** A part of the input, as the interpreter is told of it. `file` is set if it lies in one file. */
export interface PartFacts {
  spans: Span[];
  file?: string | undefined;
  score?: number;
}

/** What `context` and its parts do. Each method takes the part's spans first. */
export class ContextFunctions {
  readonly corpus: Corpus;
  readonly names: FileNames;
  readonly queries: LineQueries;
  readonly #chunkBytes: Setup["chunkBytes"];
  readonly #note: (text: string) => void;
  readonly #cursors = new Map<number, Generator<Hit[]>>();
  #cursorsMade = 0;
  #read: [number, number][] = [];

  constructor(corpus: Corpus, chunkBytes: Setup["chunkBytes"], note: (text: string) => void) {
    this.corpus = corpus;
    this.names = new FileNames(corpus.files);
    this.queries = new LineQueries(corpus, (span) => this.#markRead([span]));
    this.#chunkBytes = chunkBytes;
    this.#note = note;
  }

  /** What has been read since the last call. */
  takeRead(): Span[] {
    return merged(this.#read.splice(0));
  }

  factsOf(spans: Span[]): PartFacts {
    return { spans, file: this.#onlyFile(spans)?.name };
  }

  lineRange(spans: Span[]): [number, number] | undefined {
    const file = this.#onlyFile(spans);
    const [start, end] = spans[0] ?? [0, 0];
    return file && end > start ? [this.corpus.lineAt(file, start), this.corpus.lineAt(file, end - 1)] : undefined;
  }

  kind(spans: Span[]): string {
    const kinds = new Set(Array.from(this.corpus.pieces(spans), ({ file }) => shapeOf(this.corpus, file).kind));
    return [...kinds].join(", ");
  }

  text(spans: Span[]): string {
    const text = textOf(this.corpus, spans);
    this.#markRead(spans);
    return text;
  }

  labelled(spans: Span[], numbered: boolean): string {
    const text = labelledText(this.corpus, spans, numbered);
    this.#markRead(spans);
    return text;
  }

  lines(spans: Span[]): string[] {
    const lines = [...this.corpus.pieces(spans)].map(({ start, end }) => linesOf(this.text([[start, end]])));
    return lines.flat();
  }

  count(spans: Span[], pattern: Pattern): number {
    return this.queries.count(spans, pattern);
  }

  grep(spans: Span[], { source, flags }: Pattern, limit: number | null, around: number): Hit[] {
    // Infinity arrives as null.
    const most = Math.min(limit ?? MOST_GREP_HITS, MOST_GREP_HITS);
    const found: Hit[] = [];
    for (const hits of this.queries.hits(spans, { source, flags: flags.replace("g", "") }, LONGEST_GREP_LINE)) {
      for (const hit of detached(hits.slice(0, most + 1 - found.length))) found.push(hit);
      if (found.length <= most) continue;
      this.#note(`[grep /${source}/ stopped at ${most} hits, and there are more. count and matches go through all.]`);
      found.pop();
      break;
    }
    return around > 0 ? found.map((hit) => ({ ...hit, around: this.#around(hit, around) })) : found;
  }

  startMatches(spans: Span[], pattern: Pattern): number {
    this.#cursors.set(++this.#cursorsMade, this.queries.hits(spans, pattern, Number.POSITIVE_INFINITY));
    return this.#cursorsMade;
  }

  nextMatches(cursor: number): Hit[] | undefined {
    return this.#cursors.get(cursor)?.next().value;
  }

  endMatches(cursor: number): void {
    this.#cursors.delete(cursor);
  }

  tally(spans: Span[], pattern: Pattern, limit: number | null): [string, number][] {
    return this.queries.tally(spans, pattern).slice(0, limit ?? undefined);
  }

  search(spans: Span[], query: string, limit: number): PartFacts[] {
    const passages = searchKeywords(this.corpus, this.queries, { spans, query, limit: Math.min(limit ?? 1000, 1000) });
    return passages.map((passage) => ({ ...factsOfPiece(passage), score: passage.score }));
  }

  /** Lines are numbered as in their file, whichever part is asked. Negative numbers count from its end. */
  slice(spans: Span[], from: number, to: number | null, name: string | undefined): PartFacts {
    const file = name ? this.names.find(name) : this.#onlyFile(spans);
    if (!file) throw new Error("There are several files, so name one: context.lines(from, to, file).");
    if (!Number.isInteger(from) || !Number.isInteger(to ?? 0))
      throw new TypeError("Give line numbers: (from, to, file).");
    const offsetOf = (line: number, step: number): number =>
      this.corpus.offsetOf(file, (line < 0 ? this.corpus.lineCount(file) + 1 + line : line) + step);
    const start = offsetOf(from, 0);
    return factsOfPiece({ file, start, end: Math.max(start, to === null ? endOf(file) : offsetOf(to, 1)) });
  }

  files(spans: Span[], filter: string | Pattern | undefined): PartFacts[] {
    return this.#filesIn(spans, filter).map(factsOfPiece);
  }

  only(spans: Span[], filter: string | Pattern): PartFacts {
    const pieces = this.#filesIn(spans, filter);
    if (pieces.length === 0) throw new Error("No file's name matches that. See context.files().");
    return this.factsOf(merged(pieces.map(({ start, end }) => [start, end])));
  }

  chunks(spans: Span[], bytes: number | undefined): PartFacts[] {
    const { usual, most } = this.#chunkBytes;
    const size = Math.floor(Math.min(most, bytes ?? usual));
    if (!(size >= SMALLEST_CHUNK) || sizeOf(spans) / size > MOST_CHUNKS) {
      const least = Math.max(SMALLEST_CHUNK, Math.ceil(sizeOf(spans) / MOST_CHUNKS));
      throw new RangeError(`For this much input, a chunk is at least ${least} bytes.`);
    }
    return Array.from(chunksOf(this.corpus, spans, size), (chunk) => this.factsOf(chunk));
  }

  #filesIn(spans: Span[], filter: string | Pattern | undefined): Piece[] {
    const wanted = filter ? nameTest(filter) : () => true;
    return [...this.corpus.pieces(spans)].filter(({ file }) => wanted(file.name));
  }

  #onlyFile(spans: Span[]): InputFile | undefined {
    const [first, second] = this.corpus.pieces(spans);
    return second ? undefined : first?.file;
  }

  #around({ file: name, line, text }: Hit, count: number): string {
    const file = this.names.find(name);
    const first = Math.max(1, line - count);
    const start = this.corpus.offsetOf(file, first);
    const end = Math.min(this.corpus.offsetOf(file, line + count + 1), start + (2 * count + 1) * LONGEST_GREP_LINE * 4);
    const lines = linesOf(this.text([[start, end]])).map((other) => other.slice(0, LONGEST_GREP_LINE));
    return line - first < lines.length ? numberedLines(lines.with(line - first, text), first) : `${line}: ${text}`;
  }

  #markRead(spans: readonly Span[]): void {
    for (const [start, end] of spans) {
      const last = this.#read.at(-1);
      if (last && start >= last[0] && start <= last[1]) last[1] = Math.max(last[1], end);
      else this.#read.push([start, end]);
    }
  }
}

function factsOfPiece({ file, start, end }: Piece): PartFacts {
  return { spans: [[start, end]], file: file.name };
}

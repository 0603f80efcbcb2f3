import { shapeOf } from "./chunker.ts";
import { type Corpus, countNewlines, type Piece } from "./corpus.ts";
import { describeSize, type Span, sizeOf } from "./spans.ts";

const LARGEST_TEXT = 16 * 1024 * 1024;

export function textOf(corpus: Corpus, spans: readonly Span[]): string {
  return piecesToLoad(corpus, spans)
    .map(({ file, start, end }) => corpus.read(file, start, end).toString())
    .join("");
}

/** The text as a model is shown it: under each file's name and line range, with its table's header. */
export function labelledText(corpus: Corpus, spans: readonly Span[], numbered: boolean): string {
  const show = ({ file, start, end }: Piece): string => {
    const text = corpus.read(file, start, end).toString();
    const body = text.endsWith("\n") ? text.slice(0, -1) : text;
    const first = corpus.lineAt(file, start);
    const header = first > 1 ? shapeOf(corpus, file).header : "";
    const lines = numbered ? numberedLines(body.split("\n"), first) : body;
    return `==> ${file.name}, lines ${first}-${first + countNewlines(body)} <==\n${header}${lines}\n`;
  };
  return piecesToLoad(corpus, spans).map(show).join("");
}

export function numberedLines(lines: string[], first: number): string {
  return lines.map((line, index) => `${first + index}: ${line.replace(/\r$/, "")}`).join("\n");
}

export function linesOf(text: string): string[] {
  return text ? text.replace(/\r?\n$/, "").split(/\r?\n/) : [];
}

function piecesToLoad(corpus: Corpus, spans: readonly Span[]): Piece[] {
  if (sizeOf(spans) <= LARGEST_TEXT) return [...corpus.pieces(spans)];
  throw new RangeError(
    `That is ${describeSize(sizeOf(spans))} of text, and ${describeSize(LARGEST_TEXT)} can be loaded at once. Use count, tally, grep, matches or chunks, which stream.`,
  );
}

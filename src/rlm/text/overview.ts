import { extname } from "node:path";
import { counted } from "../../base/counted.ts";
import { shapeOf } from "./chunker.ts";
import type { Corpus, Piece } from "./corpus.ts";
import { linesOf } from "./excerpts.ts";
import { describeSize, type Span, sizeOf } from "./spans.ts";

const MOST_FILES_LISTED = 30;
const MOST_GROUPS_LISTED = 25;
const GLIMPSE = { files: 3, bytes: 2000, firstLines: 2, places: [0.2, 0.4, 0.6, 0.8], characters: 240 };

/** What a model is told of an input that it cannot be shown: its files, and a few lines of the largest. */
export function overviewOf(corpus: Corpus, spans: readonly Span[]): string {
  const pieces = [...corpus.pieces(spans)];
  const size = sizeOf(spans);
  const total = `The input is ${describeSize(size)} in ${counted(pieces.length, "file")}.`;
  if (pieces.length > MOST_FILES_LISTED) {
    const folders = grouped(pieces, folderKey(pieces));
    return `${total}\nBy folder: ${folders}\nBy extension: ${grouped(pieces, (name) => extname(name) || "(none)")}`;
  }
  const largest = pieces.toSorted((a, b) => b.end - b.start - (a.end - a.start)).slice(0, GLIMPSE.files);
  const entries = pieces.map((piece) => {
    const entry = `${piece.file.name}: ${shapeOf(corpus, piece.file).kind}, ${describeSize(piece.end - piece.start)}`;
    return largest.includes(piece) ? `${entry}, beginning\n${glimpse(corpus, piece)}` : entry;
  });
  return [total, ...entries].join("\n");
}

/** A log's first lines are about starting up, so lines from further on are shown too. */
function glimpse(corpus: Corpus, { file, start, end }: Piece): string {
  const linesAt = (share: number): string[] => {
    const from = start + Math.floor((end - start) * share);
    return linesOf(corpus.read(file, from, Math.min(end, from + GLIMPSE.bytes)).toString());
  };
  // What is read from the middle begins in mid-line.
  const later = GLIMPSE.places.flatMap((share) => linesAt(share).slice(1, -1).find(Boolean) ?? []);
  const shown = (line: string): string =>
    `  | ${line.length > GLIMPSE.characters ? `${line.slice(0, GLIMPSE.characters)}…` : line}`;
  const first = linesAt(0).slice(0, GLIMPSE.firstLines).map(shown);
  return [...first, ...(later.length > 0 ? ["  and here and there:"] : []), ...later.map(shown)].join("\n");
}

/** Names each file's folder, one level below the folder that holds them all. */
function folderKey(pieces: Piece[]): (name: string) => string {
  let shared = (pieces[0]?.file.name ?? "").replace(/[^/]*$/, "");
  for (const { file } of pieces) while (!file.name.startsWith(shared)) shared = shared.replace(/[^/]*\/$/, "");
  return (name) => name.slice(0, name.indexOf("/", shared.length) + 1 || shared.length) || "./";
}

function grouped(pieces: Piece[], keyOf: (name: string) => string): string {
  const groups = new Map<string, { files: number; bytes: number }>();
  for (const { file, start, end } of pieces) {
    const key = keyOf(file.name);
    const group = groups.get(key) ?? { files: 0, bytes: 0 };
    groups.set(key, { files: group.files + 1, bytes: group.bytes + end - start });
  }
  const listed = [...groups]
    .sort((a, b) => b[1].bytes - a[1].bytes)
    .slice(0, MOST_GROUPS_LISTED)
    .map(([key, { files, bytes }]) => `${key} (${files}, ${describeSize(bytes)})`);
  return listed.join(", ") + (groups.size > listed.length ? `, and ${groups.size - listed.length} more` : "");
}

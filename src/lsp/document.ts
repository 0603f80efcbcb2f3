import type { Position } from "vscode-languageserver-protocol";

export const BOM = "\uFEFF";
export const WORD_CHARACTER = String.raw`[\p{ID_Continue}$]`;
const WORD_AROUND = new RegExp(`(?<=(${WORD_CHARACTER}*))${WORD_CHARACTER}*`, "uy");

export type ColumnUnit = "utf-16" | "code-points";

/** A point in a document. */
export interface Spot {
  document: Document;
  offset: number;
}

export const spotKey = ({ document, offset }: Spot): string => `${offset}:${document.path}`;

/** One version of a source file. Offsets count UTF-16 units of `text`, which holds no byte order mark. */
export class Document {
  readonly path: string;
  readonly text: string;
  readonly hasBom: boolean;
  #lineStarts: number[] | undefined;

  constructor(path: string, content: string) {
    this.path = path;
    this.hasBom = content.startsWith(BOM);
    this.text = this.hasBom ? content.slice(1) : content;
  }

  /** The text as it is on disk. */
  get content(): string {
    return this.hasBom ? BOM + this.text : this.text;
  }

  get lineCount(): number {
    return this.#starts().length;
  }

  /** A line by its index from 0, without its line ending. */
  lineText(line: number): string {
    const starts = this.#starts();
    const start = starts[line] ?? this.text.length;
    const next = starts[line + 1];
    if (next === undefined) return this.text.slice(start);
    return this.text.slice(start, next - (next - start > 1 && this.text.startsWith("\r\n", next - 2) ? 2 : 1));
  }

  /** A position past the end of its line or of the file means that end, as in LSP. */
  offsetAt({ line, character }: Position, unit: ColumnUnit): number {
    const start = this.#starts()[line];
    if (start === undefined) return this.text.length;
    const text = this.lineText(line);
    if (unit === "utf-16") return start + Math.min(character, text.length);
    return start + [...text.slice(0, character * 2)].slice(0, character).join("").length;
  }

  positionAt(offset: number, unit: ColumnUnit): Position {
    const starts = this.#starts();
    let line = 0;
    for (let after = starts.length; after - line > 1; ) {
      const middle = (line + after) >> 1;
      if ((starts[middle] ?? 0) <= offset) line = middle;
      else after = middle;
    }
    const before = this.text.slice(starts[line], offset);
    const pairs = unit === "utf-16" ? 0 : (before.match(/[\u{10000}-\u{10FFFF}]/gu)?.length ?? 0);
    return { line, character: before.length - pairs };
  }

  /** The identifier that touches the offset. It is empty where there is none. */
  wordAt(offset: number): { word: string; start: number } {
    WORD_AROUND.lastIndex = offset;
    const [tail = "", head = ""] = WORD_AROUND.exec(this.text) ?? [];
    return { word: head + tail, start: offset - head.length };
  }

  #starts(): number[] {
    this.#lineStarts ??= [0, ...Array.from(this.text.matchAll(/\r\n?|\n/g), (end) => end.index + end[0].length)];
    return this.#lineStarts;
  }
}

const BOM = "\xEF\xBB\xBF";

/** One character for each byte, so that bytes which are not UTF-8 pass through an edit untouched. */
const asBytes = (text: string): string => Buffer.from(text.replaceAll("\r\n", "\n")).toString("latin1");
const indentOf = (line: string): string => /^[ \t]*/.exec(line)?.[0] ?? "";
const squeeze = (line: string): string => line.replace(/[ \t]+/g, " ").replace(/^ | $/g, "");

/** A span of the text, with line feeds for line ends, and what takes its place. */
interface Splice {
  start: number;
  end: number;
  text: string;
}

/** A file being edited. Edits see only line feeds; every byte outside them, line ends and BOM included, is kept. */
export class EditedText {
  readonly #bom: string;
  #raw: string;

  constructor(bytes: Buffer) {
    const raw = bytes.toString("latin1");
    this.#bom = raw.startsWith(BOM) ? BOM : "";
    this.#raw = raw.slice(this.#bom.length);
  }

  get bytes(): Buffer {
    return Buffer.from(this.#bom + this.#raw, "latin1");
  }

  get #text(): string {
    return this.#raw.replaceAll("\r\n", "\n");
  }

  /** Replaces an exact match, or failing that whole lines that differ only in whitespace. Gives the lines it is at. */
  replace(oldText: string, newText: string, all = false): number[] {
    const [text, wanted, replacement] = [this.#text, asBytes(oldText), asBytes(newText)];
    if (!wanted) throw new Error("old_text is empty. To make a file, use write.");
    if (wanted === replacement) throw new Error("old_text and new_text are the same.");
    let splices = positionsOf(text, wanted, all).map((start) => ({
      start,
      end: start + wanted.length,
      text: replacement,
    }));
    if (splices.length === 0) splices = looseSplices(text, wanted, replacement, all);
    if (splices.length === 0) throw new Error(`old_text was not found. ${whereItStrays(text, wanted)}`);
    const lines = lineNumbers(text, splices);
    if (splices.length > 1 && !all) {
      const where = `old_text matches ${splices.length} times, at lines ${lines.slice(0, 10).join(", ")}`;
      throw new Error(`${where}. Include more of the lines around it, or set replace_all.`);
    }
    this.#splice(splices);
    return lines;
  }

  /** The file's lines, for a patch to find its place in. */
  get lines(): string[] {
    const text = Buffer.from(this.#text, "latin1").toString();
    return text ? text.replace(/\n$/, "").split("\n") : [];
  }

  /** Makes changes to whole lines, counted from 0 and given in order. */
  replaceLines(changes: { line: number; remove: number; insert: string[] }[], finalNewline?: boolean): void {
    const hadNewline = this.#raw === "" || this.#raw.endsWith("\n");
    if (!hadNewline) this.#raw += this.#raw.includes("\r\n") ? "\r\n" : "\n";
    const starts = lineStarts(this.#text);
    this.#splice(
      changes.map(({ line, remove, insert }) => ({
        start: starts[line] ?? 0,
        end: starts[line + remove] ?? 0,
        text: asBytes(insert.map((text) => `${text}\n`).join("")),
      })),
    );
    if (!(finalNewline ?? hadNewline)) this.#raw = this.#raw.replace(/\r?\n$/, "");
  }

  /** Replaces everything, keeping the BOM, and CRLF if every line had it. */
  overwrite(content: string): void {
    const crlf = this.#raw.includes("\r\n") && !/(?<!\r)\n/.test(this.#raw);
    const text = Buffer.from(this.#bom ? content.replace(/^\uFEFF/, "") : content).toString("latin1");
    this.#raw = crlf ? text.replace(/\r?\n/g, "\r\n") : text;
  }

  #splice(splices: readonly Splice[]): void {
    const raw = this.#raw;
    const pieces: string[] = [];
    let returns = 0;
    let nextReturn = raw.indexOf("\r\n");
    const rawOffset = (offset: number): number => {
      for (; nextReturn >= 0 && nextReturn - returns < offset; returns++)
        nextReturn = raw.indexOf("\r\n", nextReturn + 2);
      return offset + returns;
    };
    let done = 0;
    let feed = -1;
    for (const { start, end, text } of splices) {
      const from = rawOffset(start);
      // New lines end as the line that they go into does.
      if (feed < from) feed = raw.indexOf("\n", from) < 0 ? raw.length : raw.indexOf("\n", from);
      const crlf = text.includes("\n") && raw[(feed < raw.length ? feed : raw.lastIndexOf("\n")) - 1] === "\r";
      pieces.push(raw.slice(done, from), crlf ? text.replaceAll("\n", "\r\n") : text);
      done = rawOffset(end);
    }
    this.#raw = pieces.join("") + raw.slice(done);
  }
}

/** Matches that overlap count as two, unless all are to be replaced. */
function positionsOf(text: string, wanted: string, apart: boolean, step = wanted.length): number[] {
  const found: number[] = [];
  for (let at = text.indexOf(wanted); at >= 0; at = text.indexOf(wanted, at + (apart ? step : 1))) {
    found.push(at);
    if (!apart && found.length === 1000) break;
  }
  return found;
}

function lineStarts(text: string): number[] {
  return [0, ...positionsOf(text, "\n", true).map((at) => at + 1)];
}

function lineNumbers(text: string, places: readonly { start: number }[]): number[] {
  const starts = lineStarts(text);
  let line = 0;
  return places.map(({ start }) => {
    while ((starts[line] ?? Infinity) <= start) line++;
    return line;
  });
}

/** Where `wanted` occurs in `lines`, counted from 0. */
export function findLines(
  lines: readonly string[],
  wanted: readonly string[],
  { loosely = false, apart = false },
): number[] {
  const joined = (some: readonly string[]): string => `\n${(loosely ? some.map(squeeze) : some).join("\n")}\n`;
  const [text, needle] = [joined(lines), joined(wanted)];
  const places = positionsOf(text, needle, apart, needle.length - 1).map((start) => ({ start }));
  return lineNumbers(text, places).map((number) => number - 1);
}

function looseSplices(text: string, wanted: string, replacement: string, all: boolean): Splice[] {
  if (!wanted.trim()) return [];
  const lines = text.split("\n");
  const starts = lineStarts(text);
  const wantedLines = wanted.replace(/\n$/, "").split("\n");
  return findLines(lines, wantedLines, { loosely: true, apart: all }).map((line) => {
    const next = starts[line + wantedLines.length];
    const end = next === undefined ? text.length : next - (wanted.endsWith("\n") ? 0 : 1);
    const indent = reindenter(wantedLines, lines.slice(line, line + wantedLines.length));
    return { start: starts[line] ?? 0, end, text: replacement.split("\n").map(indent).join("\n") };
  });
}

/** Turns the indentation that the model wrote into the file's, as the lines that it matched show the two. */
export function reindenter(written: readonly string[], actual: readonly string[]): (line: string) => string {
  const indents = new Map<string, string>();
  for (const [index, line] of written.entries()) {
    if (!line.trim()) continue;
    const [from, to] = [indentOf(line), indentOf(actual[index] ?? "")];
    if ((indents.get(from) ?? to) !== to) {
      throw new Error("Those lines are in the file, but indented differently. Read them again and copy them exactly.");
    }
    indents.set(from, to);
  }
  const deepestFirst = [...indents].sort(([a], [b]) => b.length - a.length);
  const [spaces = "", tabs = ""] = deepestFirst.find(([from, to]) => /^ +$/.test(from) && /^\t+$/.test(to)) ?? [];
  const tab = " ".repeat(tabs ? spaces.length / tabs.length : 0);
  return (line) => {
    const indent = indentOf(line);
    const [from = "", to = ""] = deepestFirst.find(([known]) => indent.startsWith(known)) ?? [];
    const deeper = indent.slice(from.length);
    return line.trim() ? to + (tab ? deeper.replaceAll(tab, "\t") : deeper) + line.slice(indent.length) : line;
  };
}

/** Shows the model the first line at which its text parts from the file's. */
function whereItStrays(text: string, wanted: string): string {
  const [lines, wantedLines] = [text.split("\n"), wanted.replace(/^\n+/, "").split("\n")];
  const sharedAt = (start: number): number =>
    wantedLines.findIndex((line, index) => squeeze(line) !== squeeze(lines[start + index] ?? "\0"));
  const starts = findLines(lines, wantedLines.slice(0, 1), { loosely: true }).slice(0, 50);
  const [best] = starts.sort((a, b) => sharedAt(b) - sharedAt(a));
  const stray = best === undefined ? undefined : best + sharedAt(best);
  if (best === undefined || stray === undefined || lines[stray] === undefined)
    return "Read the file again, and copy the text exactly.";
  const actual = Buffer.from(lines[stray].slice(0, 300), "latin1").toString();
  return `It matches from line ${best + 1}, but line ${stray + 1} of the file is:\n${actual}`;
}

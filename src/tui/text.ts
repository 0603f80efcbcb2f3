// Styled lines of a known width. Whatever came from a model, a file or a peer passes through `safe` first.
import { styleText } from "node:util";
import stringWidth from "string-width";
import wrapAnsi from "wrap-ansi";
import { printable } from "../cli/terminal.ts";

export type Style = (text: string) => string;

export function hasColour(): boolean {
  return !process.env.NO_COLOR;
}

function style(format: "bold" | "dim" | "italic" | "underline" | "strikethrough" | "inverse" | Colour): Style {
  return (text) => text && styleText(format, text, { validateStream: false });
}

type Colour = "red" | "green" | "yellow" | "cyan";

const colour =
  (name: Colour): Style =>
  (text) =>
    hasColour() ? style(name)(text) : text;

export const plain: Style = (text) => text;
export const bold = style("bold");
export const dim = style("dim");
export const italic = style("italic");
export const underline = style("underline");
export const struck = style("strikethrough");
export const inverse = style("inverse");
export const red = colour("red");
export const green = colour("green");
export const yellow = colour("yellow");
export const cyan = colour("cyan");

export function safe(text: string): string {
  return printable(text).replaceAll("	", "    ");
}

const isAscii = (text: string): boolean => !/[^ -~]/.test(text);
const graphemes = new Intl.Segmenter();

export function widthOf(text: string): number {
  return isAscii(text) ? text.length : stringWidth(text);
}

export function charactersOf(text: string): string[] {
  return Array.from(graphemes.segment(text), ({ segment }) => segment);
}

/** Breaks one unstyled line wherever it reaches the edge, and keeps its spaces. */
export function chop(line: string, width: number): string[] {
  if (isAscii(line)) return line.match(new RegExp(`.{1,${Math.max(1, width)}}`, "g")) ?? [""];
  const rows = [""];
  let used = 0;
  // Segmenting takes time that grows with the square of a string's length.
  for (const character of (line.match(/.{1,1000}/gsu) ?? []).flatMap(charactersOf)) {
    const cells = widthOf(character);
    if (used + cells > width && used > 0) {
      rows.push("");
      used = 0;
    }
    rows[rows.length - 1] += character;
    used += cells;
  }
  return rows;
}

/** Text that is already safe, and may be styled, broken between words. */
export function wrap(text: string, width: number): string[] {
  return widthOf(text) <= width && !text.includes("\n")
    ? [text]
    : wrapAnsi(text, Math.max(1, width), { hard: true }).split("\n");
}

/** As much of a safe line, which may be styled, as there is room for. */
export function fit(line: string, width: number): string {
  if (widthOf(line) <= width) return line;
  return wrapAnsi(line, Math.max(1, width), { hard: true, wordWrap: false, trim: false }).split("\n", 1)[0] ?? "";
}

const LONGEST_WRAPPED_LINE = 2000;

/** Any text as lines, broken between words where it is prose. */
export function paragraph(text: string, width: number, paint: Style = plain): string[] {
  return safe(text)
    .split("\n")
    .flatMap((line) => (line.length > LONGEST_WRAPPED_LINE || line[0] === " " ? chop(line, width) : wrap(line, width)))
    .map(paint);
}

/** Any text as lines, with every character in its place. */
export function verbatim(text: string, width: number, paint: Style = plain): string[] {
  return safe(text)
    .split("\n")
    .flatMap((line) => chop(line, width))
    .map(paint);
}

/** Any text on one line of at most `width` cells. */
export function cut(text: string, width: number): string {
  const line = safe(text.slice(0, 2000).replace(/\s+/g, " ")).trim();
  return widthOf(line) <= width ? line : `${chop(line, width - 1)[0]}…`;
}

export function pad(text: string, width: number): string {
  return text + " ".repeat(Math.max(0, width - widthOf(text)));
}

/** Puts `mark` before the first line, and as many spaces before the rest. */
export function hang(mark: string, lines: string[]): string[] {
  const spaces = " ".repeat(widthOf(mark));
  return lines.map((line, index) => (index === 0 ? mark : line && spaces) + line);
}

export type Cell = string | [text: string, paint: Style];

/** A column that had to be narrower would say nothing. */
const NARROWEST_COLUMN = 8;

/** A heading and rows in aligned columns. The widest columns give way until they fit, and then the last ones go. */
export function table(headings: string[], rows: Cell[][], width: number): string[] {
  const all = [headings.map((heading): Cell => [heading, dim]), ...rows].map((row) =>
    row.map((cell): [string, Style] =>
      typeof cell === "string" ? [cut(cell, width), plain] : [cut(cell[0], width), cell[1]],
    ),
  );
  const wanted = headings.map((_, column) =>
    all.reduce((most, row) => Math.max(most, widthOf(row[column]?.[0] ?? "")), 0),
  );
  const least = (): number => wanted.reduce((sum, room) => sum + Math.min(room, NARROWEST_COLUMN) + 2, -2);
  while (wanted.length > 1 && least() > width) wanted.pop();
  const widths = share(wanted, width - 2 * (wanted.length - 1));
  return all.map((row) =>
    widths
      .map((room, column) => {
        const [text, paint] = row[column] ?? ["", plain];
        return pad(paint(cut(text, room)), room);
      })
      .join("  ")
      .trimEnd(),
  );
}

/** The widths, with the largest lowered so that all fit in `room`. */
export function share(wanted: number[], room: number): number[] {
  let most = Math.max(2, room);
  const capped = (): number[] => wanted.map((width) => Math.min(width, most));
  while (most > 2 && capped().reduce((sum, width) => sum + width, 0) > room) most--;
  return capped();
}

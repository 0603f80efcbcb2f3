import { Lexer, type MarkedToken, type Token, type Tokens } from "marked";
import { diffLines } from "./diff.ts";
import {
  bold,
  cyan,
  dim,
  hang,
  hasColour,
  italic,
  pad,
  paragraph,
  safe,
  share,
  struck,
  underline,
  verbatim,
  widthOf,
  wrap,
} from "./text.ts";

/** Longer text, or a longer line or deeper nesting than prose has, is shown as it is: parsing it could stall the screen. */
const LONGEST_PARSED = 200_000;
const NOT_PROSE = /^[^\n]{5000}|^[ >*+-]{60}/m;

/** Renders Markdown. Given a longer version of the same text, it lays out only the blocks that changed. */
export class Markdown {
  #blocks = new Map<string, string[]>();

  lines(text: string, width: number): string[] {
    if (text.length > LONGEST_PARSED || NOT_PROSE.test(text)) return paragraph(text.trim(), width);
    const known = this.#blocks;
    this.#blocks = new Map();
    return spaced(
      Lexer.lex(text).map((token) => {
        const key = `${width} ${token.raw}`;
        const lines = known.get(key) ?? block(token, width);
        this.#blocks.set(key, lines);
        return lines;
      }),
    );
  }
}

function spaced(blocks: string[][]): string[] {
  return blocks.filter((lines) => lines.length > 0).flatMap((lines, index) => (index > 0 ? ["", ...lines] : lines));
}

function block(given: Token, width: number): string[] {
  const token = given as MarkedToken;
  switch (token.type) {
    case "space":
      return [];
    case "heading":
      return wrap(inline(token.tokens), width).map((line) => bold(token.depth === 1 ? underline(line) : line));
    case "code": {
      const lines = token.lang === "diff" ? diffLines(token.text, width - 2) : verbatim(token.text, width - 2);
      return lines.map((line) => dim("│ ") + line);
    }
    case "blockquote":
      return spaced(token.tokens.map((inner) => block(inner, width - 2))).map((line) => dim("▎ ") + line);
    case "list":
      return token.items.flatMap((item, index) => {
        const bullet = token.ordered ? `${Number(token.start) + index}. ` : "• ";
        const mark = item.task ? `${bullet}[${item.checked ? "x" : " "}] ` : bullet;
        const lines = item.tokens.flatMap((inner) =>
          inner.type === "checkbox" ? [] : block(inner, width - mark.length),
        );
        return hang(mark, lines.length > 0 ? lines : [""]);
      });
    case "table":
      return grid(token, width);
    case "hr":
      return [dim("─".repeat(Math.max(1, width)))];
    case "paragraph":
    case "text":
      return wrap(inline(token.tokens ?? [token]), width);
    default:
      return verbatim(token.raw.trimEnd(), width);
  }
}

function inline(tokens: Token[]): string {
  return (tokens as MarkedToken[]).map(span).join("");
}

function span(token: MarkedToken): string {
  switch (token.type) {
    case "strong":
      return bold(inline(token.tokens));
    case "em":
      return italic(inline(token.tokens));
    case "del":
      return struck(inline(token.tokens));
    case "codespan":
      return hasColour() ? cyan(safe(token.text)) : `\`${safe(token.text)}\``;
    // The address is always in sight, so that a label can't pass for another one.
    case "link":
      return token.text === token.href
        ? underline(safe(token.href))
        : `${inline(token.tokens)} (${underline(safe(token.href))})`;
    case "br":
      return "\n";
    case "checkbox":
      return "";
    case "text":
    case "escape":
      return safe(token.text);
    default:
      return safe(token.raw);
  }
}

function grid({ header, rows }: Tokens.Table, width: number): string[] {
  const cells = [header, ...rows].map((row) => row.map(({ tokens }) => inline(tokens)));
  const wanted = header.map((_, column) => cells.reduce((most, row) => Math.max(most, widthOf(row[column] ?? "")), 1));
  const widths = share(wanted, width - 2 * (header.length - 1));
  const [head = [], ...body] = cells.map((row) => {
    const wrapped = widths.map((room, column) => wrap(row[column] ?? "", room));
    return Array.from({ length: Math.max(...wrapped.map((lines) => lines.length)) }, (_, line) =>
      widths
        .map((room, column) => pad(wrapped[column]?.[line] ?? "", room))
        .join("  ")
        .trimEnd(),
    );
  });
  return [...head.map(bold), dim(widths.map((room) => "─".repeat(room)).join("  ")), ...body.flat()];
}

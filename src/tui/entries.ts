import { clip } from "../agent/clip.ts";
import { counted } from "../base/counted.ts";
import { diffLines } from "./diff.ts";
import { Markdown } from "./markdown.ts";
import { bold, cut, cyan, dim, green, hang, paragraph, plain, red, verbatim, yellow } from "./text.ts";

const FOLDED_DIFF_LINES = 14;
const FOLDED_PROMPT_LINES = 12;
const SHOWN_OUTPUT = { lines: 16, characters: 4000 };
const TONES = { quiet: dim, plain, good: green, bad: red, question: yellow };

export interface Call {
  tool: string;
  text: string;
  output?: string;
  failed?: boolean;
}

export type Entry =
  | { kind: "user"; text: string }
  | { kind: "reply"; text: string }
  | { kind: "calls"; calls: Call[] }
  | { kind: "diff"; text: string; diff: string }
  | { kind: "note"; text: string; tone: keyof typeof TONES };

export interface Layout {
  width: number;
  unfolded: boolean;
}

const laidOut = new WeakMap<Entry, { key: string; lines: string[]; markdown: Markdown }>();

/** An entry's lines, and a blank one. They are worked out again only when it has grown or the layout has changed. */
export function linesOf(entry: Entry, layout: Layout): string[] {
  const size =
    entry.kind === "calls"
      ? entry.calls.reduce((sum, { output }) => sum + (output === undefined ? 1 : 2), 0)
      : entry.text.length;
  const key = `${layout.width} ${layout.unfolded} ${size}`;
  const known = laidOut.get(entry);
  if (known?.key === key) return known.lines;
  const markdown = known?.markdown ?? new Markdown();
  const body = layOut(entry, layout, markdown);
  const lines = body.length > 0 ? [...body, ""] : [];
  laidOut.set(entry, { key, lines, markdown });
  return lines;
}

function layOut(entry: Entry, { width, unfolded }: Layout, markdown: Markdown): string[] {
  const room = width - 2;
  switch (entry.kind) {
    case "user": {
      const lines = paragraph(entry.text, room, bold);
      const hidden = unfolded ? 0 : lines.length - FOLDED_PROMPT_LINES;
      return hang(
        cyan("> "),
        hidden > 1 ? [...lines.slice(0, -hidden), dim(`… ${hidden} more lines (Ctrl-O)`)] : lines,
      );
    }
    case "reply":
      return hang("  ", markdown.lines(entry.text, room));
    case "calls":
      return unfolded
        ? entry.calls.flatMap((call) => unfoldedCall(call, room))
        : [dim(`▸ ${cut(summary(entry.calls), room)}`)];
    case "diff":
      return hang("± ", [
        bold(cut(entry.text, room)),
        ...diffLines(entry.diff, room, unfolded ? undefined : FOLDED_DIFF_LINES),
      ]);
    case "note":
      return hang(entry.tone === "bad" ? red("✗ ") : "  ", paragraph(entry.text, room, TONES[entry.tone]));
  }
}

function summary(calls: Call[]): string {
  const last = calls.at(-1)?.text ?? "";
  if (calls.length === 1) return last;
  return `${counted(calls.length, "tool call")}: ${[...new Set(calls.map(({ tool }) => tool))].join(", ")} · ${last}`;
}

/** The start and the end of its output, since a command's verdict comes last. */
function unfoldedCall({ text, output, failed }: Call, room: number): string[] {
  const lines = output?.trim() ? clip(output.trimEnd(), SHOWN_OUTPUT).split("\n") : [];
  const shown = lines.map((line) => `    ${verbatim(line, room - 2, failed ? red : dim)[0]}`);
  return [...hang(failed ? red("✗ ") : "▾ ", verbatim(text, room)), ...shown];
}

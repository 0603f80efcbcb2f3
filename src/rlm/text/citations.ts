import { escapeRegExp } from "../../base/escape-regexp.ts";
import type { Corpus, InputFile } from "./corpus.ts";
import type { FileNames } from "./file-names.ts";
import type { LineQueries } from "./line-queries.ts";

const MOST_CITATIONS = 200;
const LONGEST_TEXT = 300;
/** A quote is looked for in the first this many bytes of its lines; past that, by its first line alone. */
const MOST_BYTES_COMPARED = 4 * 1024 * 1024;

/** Lines of the input that bear the answer out. `text` is taken from the source, never from the model. */
export interface Citation {
  file: string;
  line: number;
  endLine: number;
  text: string;
}

interface Sources {
  corpus: Corpus;
  names: FileNames;
  queries: LineQueries;
}

type Claim = { file?: unknown; line?: unknown; endLine?: unknown; quote?: unknown; text?: unknown };

/** Throws, naming each claim that the source does not bear out. */
export function checkCitations(sources: Sources, claims: unknown[]): Citation[] {
  if (claims.length > MOST_CITATIONS) throw new Error(`Give at most ${MOST_CITATIONS} citations, the most telling.`);
  const problems: string[] = [];
  const checked = new Map<string, Citation>();
  for (const [index, claim] of claims.entries()) {
    try {
      const citation = check(sources, typeof claim === "string" ? parseClaim(claim) : (claim ?? {}));
      checked.set(JSON.stringify(citation), citation);
    } catch (error) {
      problems.push(`citations[${index}]: ${(error as Error).message}`);
    }
  }
  if (problems.length > 0) throw new Error(["Not submitted.", ...problems.slice(0, 10)].join("\n"));
  return [...checked.values()];
}

function parseClaim(claim: string): Claim {
  const [, file, line, endLine = line] = /^(.+):(\d+)(?:-(\d+))?$/.exec(claim) ?? [];
  return { file, line: Number(line), endLine: Number(endLine) };
}

function check(sources: Sources, { file: name, line, endLine = line, quote, text }: Claim): Citation {
  const { corpus, names } = sources;
  const file = typeof name === "string" ? names.find(name) : corpus.files.length === 1 && corpus.files[0];
  if (!file || !isLine(line) || !isLine(endLine) || endLine < line) {
    throw new Error("expected a hit, a part of one file, or {file, line, endLine, quote}, with lines from 1.");
  }
  const [start, last, end] = [line, endLine, endLine + 1].map((number) => corpus.offsetOf(file, number)) as [
    number,
    number,
    number,
  ];
  if (last === end) throw new Error(`${file.name} has only ${corpus.lineCount(file)} lines.`);
  // A hit's text marks where a long line was cut.
  const claimed = String(quote ?? text ?? "").replace(/^…|…$/g, "");
  const source = corpus.read(file, start, Math.min(end, start + (claimed ? MOST_BYTES_COMPARED : LONGEST_TEXT * 4)));
  const lines = source.toString().replaceAll("\r\n", "\n").trimEnd();
  const words = claimed.trim().split(/\s+/).map(escapeRegExp);
  const quoted = new RegExp(words.slice(0, 200).join("\\s+"));
  const found =
    quoted.exec(lines)?.[0] ?? (end - start > source.length ? findIn(sources, [start, end], quoted) : undefined);
  if (found === undefined) throw new Error(misquoted(sources, file, `${line}-${endLine}`, quoted));
  const shown = lines.length > LONGEST_TEXT && found ? found : lines;
  return {
    file: file.name,
    line,
    endLine,
    text: shown.length > LONGEST_TEXT ? `${shown.slice(0, LONGEST_TEXT)}…` : shown,
  };
}

function findIn({ queries }: Sources, span: [number, number], { source }: RegExp): string | undefined {
  return queries.hits([span], { source: `(${source})`, flags: "" }, LONGEST_TEXT).next().value?.[0]?.groups?.[0];
}

function misquoted({ queries }: Sources, file: InputFile, range: string, { source }: RegExp): string {
  const [elsewhere] = queries.hits([[file.start, file.start + file.size]], { source, flags: "" }, 1).next().value ?? [];
  const hint = elsewhere ? `It first occurs on line ${elsewhere.line}.` : "Copy it from the source.";
  return `the quote is not in ${file.name}:${range}. ${hint}`;
}

function isLine(value: unknown): value is number {
  return Number.isInteger(value) && (value as number) >= 1;
}

import { extname } from "node:path";

export type Kind = "code" | "log" | "document" | "conversation" | "jsonl" | "csv";

const EXTENSIONS: Record<string, string> = {
  code: "c cc cpp cs css cjs cts dart ex go h hpp java js json jsx kt lua mjs mts php pl py rb rs scala sh sql swift toml ts tsx vue yaml yml zig",
  csv: "csv tsv",
  jsonl: "jsonl ndjson",
  log: "log",
};
const KIND_OF_EXTENSION = new Map(
  Object.entries(EXTENSIONS).flatMap(([kind, list]) => list.split(" ").map((name) => [`.${name}`, kind as Kind])),
);

const TIME = String.raw`\d\d:\d\d:\d\d|\d{4}[-/.]\d\d[-/.]\d\d|\d{6} \d{6}`;
const LEVEL = String.raw`\[?(?:TRACE|DEBUG|INFO|NOTICE|WARN|WARNING|ERROR|FATAL|CRITICAL)\b`;
/** A time near the start of an unindented line, or a level at its start. */
const RECORD = String.raw`(?![ \t]|Caused by)(?:[^\n]{0,60}?(?:${TIME})|${LEVEL})`;
const SPEAKER = String.raw`(?:\[[^\]\n]{1,24}\] )?(?:<[\w-]{1,24}> |(?:\*\*)?[A-Z][\w.'-]{0,23}(?: [A-Z0-9][\w.'-]{0,23}){0,2}(?::\*\*|(?:\*\*)?:)\s|(?:user|assistant|system):)`;
const DECLARATION = String.raw`(?:export|import|from|def|async|class|function|func|fn|pub|impl|type|interface|struct|enum|const|let|var|static|public|private|protected|package|#include)\b`;
const COMMENT = String.raw`[ \t]*(?:\/[/*]|\*|#|@|--)`;
const CLOSER = String.raw`[\s})\]]|end\b|else\b|except\b|finally\b`;

/** A place to cut, at the end of a match. */
export interface Cut {
  at: RegExp;
  /** For text that holds `opener`: the same, with a first group that steps over what must stay whole. */
  around?: { opener: string; at: RegExp };
}

const BLANK_LINE = String.raw`\n[ \t]*\r?\n`;
const FENCED = { opener: "```", source: "(?:^|\\n)```[^]*?(?:\\n```|$)" };
const QUOTED = { opener: '"', source: String.raw`(?:^|(?<=[,;\t\n]))"[^"]*(?:""[^"]*)*(?:"|$)` };

function cut(source: string, whole?: typeof FENCED): Cut {
  const around = whole && { opener: whole.opener, at: new RegExp(`(${whole.source})|${source}`, "g") };
  return { at: new RegExp(source, "g"), ...(around && { around }) };
}

const LAST_RESORTS = [cut("\n"), cut(String.raw`[.,;!?] |\},|[ \t]`)];

/** Where each kind of text is cut, the best place first. */
export const CUTS: Record<Kind, Cut[]> = {
  code: [
    cut(
      String.raw`(?:${BLANK_LINE}|\n[})\]][;,)]*\r?\n)(?!${CLOSER})|\n(?=${DECLARATION})(?<!(?:^|\n)${COMMENT}[^\n]{0,200}\n)`,
    ),
    cut(String.raw`${BLANK_LINE}(?=(?: {1,4}|\t)(?!${CLOSER}))`),
    cut(BLANK_LINE),
    ...LAST_RESORTS,
  ],
  log: [
    cut(String.raw`\n(?=${RECORD})`),
    cut(String.raw`\n(?![ \t\r\n]|Caused by|Traceback|[\w.]+(?:Error|Exception)\b)`),
    ...LAST_RESORTS,
  ],
  document: [
    cut(String.raw`\n(?=#{1,6} |(?:CHAPTER|Chapter) [\dIVXLC])`, FENCED),
    cut(String.raw`${BLANK_LINE}(?=[^\n]{1,100}\n(?:={3,}|-{3,})\r?\n)`, FENCED),
    cut(BLANK_LINE, FENCED),
    ...LAST_RESORTS,
  ],
  conversation: [cut(String.raw`\n(?=${SPEAKER})`), cut(BLANK_LINE), ...LAST_RESORTS],
  jsonl: LAST_RESORTS,
  csv: [cut("\n", QUOTED), ...LAST_RESORTS],
};

const startsWith = (source: string): RegExp => new RegExp(`^(?:${source})`);
const [IS_RECORD, IS_SPEAKER, IS_DECLARATION] = [RECORD, SPEAKER, DECLARATION].map(startsWith) as [
  RegExp,
  RegExp,
  RegExp,
];

/** From a file's name where that tells, and otherwise from its first few kilobytes. */
export function detectKind(name: string, head: string): Kind {
  const named = KIND_OF_EXTENSION.get(extname(name.toLowerCase().replace(/(\.\d+)?(\.gz)?$/, "")));
  const lines = head.split(/\r?\n/).filter((line) => line.trim());
  // The last line may have been cut.
  if (lines.length > 2) lines.pop();
  const share = (test: RegExp): number => lines.filter((line) => test.test(line)).length / Math.max(1, lines.length);
  if (lines.length > 1 && share(/^\{.*\}$/) > 0.9) return "jsonl";
  if (named) return named;
  if (isTable(lines)) return "csv";
  const speakers = lines.flatMap((line) => IS_SPEAKER.exec(line)?.[0].replace(/^\[.*?\] /, "") ?? []);
  const takeTurns = new Set(speakers).size > 1 && new Set(speakers).size <= speakers.length / 2;
  if (takeTurns && speakers.length > lines.length / 10 && share(startsWith(LEVEL)) < 0.1) return "conversation";
  if (/\.(md|mdx|rst|adoc)$/i.test(name)) return "document";
  if (share(IS_RECORD) + share(/^\s+(at |File ")/) > 0.5) return "log";
  return share(IS_DECLARATION) + share(/[;{}]$/) > 0.25 ? "code" : "document";
}

/** A header of short names, and as many fields in nearly every row. */
function isTable([header = "", ...rows]: string[]): boolean {
  return [",", "\t", ";"].some((separator) => {
    const fields = (row: string): string[] => row.replace(/"[^"]*"/g, "quoted").split(separator);
    const names = fields(header);
    if (rows.length < 2 || names.length < 2 || !names.every((name) => /^[A-Za-z_][^:]{0,40}$/.test(name))) return false;
    return rows.filter((row) => fields(row).length === names.length).length > rows.length * 0.8;
  });
}

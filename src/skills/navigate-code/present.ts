import { counted } from "../../base/counted.ts";
import type { Answer, Completion, Operation, Place, Problem, Signature } from "../../lsp/questions.ts";
import type { SkillResult } from "../../tasks/skill.ts";
import type { NavigateInput } from "./skill.ts";

const PAGE = 1000;
/** A model pays for each line, and nobody reads far into a list of completions. */
const SHORT_PAGE = 100;
const UNCONFIRMED_SHOWN = 20;
const UNCONFIRMED_KEPT = 1000;
const LISTS = ["candidates", "locations", "diagnostics", "completions"] as const;

/** What one result is called, and the word that ties it to the target. */
const NOUNS: Record<Operation, [string, string]> = {
  definition: ["definition", "of"],
  "type-definition": ["type definition", "of"],
  implementations: ["implementation", "of"],
  references: ["reference", "to"],
  hover: ["description", "of"],
  completion: ["completion", "at"],
  "signature-help": ["signature", "at"],
  "document-symbols": ["symbol", "in"],
  "workspace-symbols": ["symbol", "matching"],
  callers: ["call", "to"],
  callees: ["function", "called by"],
  diagnostics: ["problem", "in"],
  rename: ["file", "changed by renaming"],
};

/** One page of the answer, as data and as text. */
export function present(answer: Answer, input: NavigateInput, forModel: boolean): SkillResult {
  const list = LISTS.find((key) => answer[key]);
  const total = (list && answer[list]?.length) ?? 0;
  const offset = input.offset ?? 0;
  const end = offset + (input.limit ?? (forModel || list === "completions" ? SHORT_PAGE : PAGE));
  const page: Answer = {
    ...answer,
    ...(list && { [list]: answer[list]?.slice(offset, end) }),
    ...(answer.unconfirmed && { unconfirmed: answer.unconfirmed.slice(0, UNCONFIRMED_KEPT) }),
  };
  const paging = list && { total, ...(end < total && { nextOffset: end }) };

  const shown =
    offset < total ? `Showing ${offset + 1} to ${Math.min(end, total)}` : `There is none past offset ${offset}`;
  const more = end < total ? ` For the next page, ask again with offset ${end}.` : "";
  const sections = [
    [headline(answer, input, total), ...(answer.reason && !answer.candidates ? [`PARTIAL: ${answer.reason}`] : [])],
    body(page),
    offset > 0 || end < total ? [`${shown} of ${total}.${more}`] : [],
    unconfirmed(answer.unconfirmed ?? []),
  ];
  const text = sections.flatMap((lines) => (lines.length > 0 ? [lines.join("\n")] : [])).join("\n\n");
  return { text, data: { ...page, ...paging } };
}

const position = ({ file, line, column }: Place): string => `${file}:${line}:${column}`;

function headline(answer: Answer, input: NavigateInput, total: number): string {
  const { operation, target, locations, files } = answer;
  if (answer.candidates) return answer.reason ?? "";
  const [noun, link] = NOUNS[operation];
  const named =
    target?.name && link !== "at" ? `${[target.kind, target.name].join(" ").trim()} (${position(target)})` : "";
  const subject = named || (target ? position(target) : (input.query ?? input.symbol ?? input.file));
  if (answer.hover) return `${subject}:`;
  if (files) {
    const refused = input.apply ? "Nothing was written, because the rename may be incomplete" : "Nothing was written";
    const outcome = answer.applied ? "The files were written" : refused;
    return `Renaming ${subject} to ${input.newName} changes ${counted(files.length, "file")}. ${outcome}.`;
  }
  const count = answer.signatures?.length ?? total;
  if (count === 0)
    return answer.reason ? `Could not find any ${noun}s ${link} ${subject}.` : `No ${noun}s ${link} ${subject}.`;
  const fileCount = new Set(locations?.map(({ file }) => file)).size;
  return `${counted(count, noun)} ${link} ${subject}${fileCount > 1 ? `, in ${fileCount} files` : ""}:`;
}

function body({
  operation,
  candidates,
  locations,
  diagnostics,
  completions,
  signatures,
  hover,
  diff,
}: Answer): string[] {
  if (candidates) return candidates.map(symbolLine);
  if (operation === "callers") return locations?.map((place) => `${placeLine(place)}  [in ${place.name}]`) ?? [];
  return (
    locations?.map((place) => (place.name ? symbolLine(place) : placeLine(place))) ??
    diagnostics?.map(problemLines) ??
    completions?.map(completionLine) ??
    signatures?.map(signatureLines) ??
    [hover || diff?.replace(/\n$/, "") || []].flat()
  );
}

const placeLine = (place: Place): string => `${position(place)}: ${place.text.trim()}`;
const symbolLine = (place: Place): string => `${position(place)}: ${place.kind} ${place.name}: ${place.text.trim()}`;
const indented = (text: string): string => text.replace(/^/gm, "    ");

function problemLines(problem: Problem): string {
  const { severity, code, message, text } = problem;
  return `${position(problem)}: ${severity}${code ? ` ${code}` : ""}: ${message}\n${indented(text.trim())}`;
}

function completionLine({ label, kind, detail }: Completion): string {
  return [label, kind && `(${kind})`, detail?.replace(/\s+/g, " ")].filter(Boolean).join("  ");
}

function signatureLines({ label, activeParameter, documentation }: Signature): string {
  const notes = [activeParameter && `at parameter: ${activeParameter}`, documentation].filter(Boolean).join("\n");
  return notes ? `${label}\n${indented(notes)}` : label;
}

function unconfirmed(places: Place[]): string[] {
  if (places.length === 0) return [];
  const rest = places.length - UNCONFIRMED_SHOWN;
  const lines = places.slice(0, UNCONFIRMED_SHOWN).map(placeLine);
  return [
    "These have the name, and may or may not mean the same symbol:",
    ...lines,
    ...(rest > 0 ? [`and ${rest} more`] : []),
  ];
}

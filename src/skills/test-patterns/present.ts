import { oneLine } from "../../agent/clip.ts";
import { counted } from "../../base/counted.ts";
import type { CoverageGap } from "../../memory/bank/gaps.ts";
import type { Extraction } from "../../memory/extract/extract-files.ts";
import type { PatternMatch, TestPattern } from "../../memory/pattern.ts";
import { overallOf } from "../../memory/quality.ts";
import { exampleOf } from "../../memory/render/examples.ts";

/** Past these, a pattern is named and not shown, so that the text fits a prompt. */
const MOST_EXAMPLES = 6;
const MOST_LISTED = 20;

const andMore = (total: number, thing: string): string[] =>
  total > MOST_LISTED ? [`... and ${counted(total - MOST_LISTED, `more ${thing}`)}.`] : [];

function mention({ id, metadata: { name, source } }: TestPattern): string {
  return `${id}  ${oneLine(name, 80)}${source ? `  (${source.file}:${source.line})` : ""}`;
}

export function presentExtraction({ patterns, errors, files }: Extraction): string {
  const gone = files.removed > 0 ? `, ${files.removed} gone` : "";
  return [
    `${counted(patterns.length, "pattern")} in ${counted(files.matched, "file")} (${files.parsed} parsed${gone}).`,
    ...errors.slice(0, MOST_LISTED).map(({ file, message }) => `${file}: ${message}`),
    ...andMore(errors.length, "error"),
  ].join("\n");
}

export function presentList(patterns: readonly TestPattern[]): string {
  const line = (pattern: TestPattern): string => {
    const { quality, usage } = pattern.metadata;
    const used = usage.totalUses > 0 ? `  ${counted(usage.totalUses, "use")}, ${usage.trend}` : "";
    return `${overallOf(quality).toFixed(2)}  ${mention(pattern)}${used}`;
  };
  return patterns.map(line).join("\n") || "No patterns. Extract some first.";
}

/** Each function's heading and patterns. The examples that there is room for are shared among the first functions. */
function sections(items: { heading: string; name: string | undefined; matches: PatternMatch[] }[]): string[] {
  const each = Math.max(1, Math.floor(MOST_EXAMPLES / items.length));
  return items.slice(0, MOST_LISTED).map(({ heading, name, matches }, place) => {
    const shown = place < MOST_EXAMPLES ? each : 0;
    const functionName = name && /^[\p{ID_Start}_$][\p{ID_Continue}$]*$/u.test(name) ? name : undefined;
    const lines = matches.map(({ pattern }, index) => {
      const isOther =
        pattern.codeSignature.functionName !== name && pattern.testTemplate.code.includes("{{functionName}}");
      return index < shown ? `${exampleOf(pattern, isOther ? { functionName } : {})}\n` : `- ${mention(pattern)}`;
    });
    return [`## ${heading}`, ...(lines.length > 0 ? lines : ["No pattern fits."])].join("\n").trimEnd();
  });
}

const CAUTION =
  "Where an example tests another function, its title and values are that function's. Keep the form and write your own.";

export function presentFunctions(
  functions: readonly { name: string; line: number; matches: PatternMatch[] }[],
  total: number,
): string {
  if (functions.every(({ matches }) => matches.length === 0)) return "The bank has no pattern that fits.";
  const items = functions.map(({ name, line, matches }) => ({ heading: `${name}, line ${line}`, name, matches }));
  return [CAUTION, ...sections(items), ...andMore(total, "function")].join("\n\n");
}

export function presentGaps({ gaps, total, unread }: { gaps: CoverageGap[]; total: number; unread: string[] }): string {
  const lines = (what: string, numbers: number[]): string =>
    numbers.length > 0 ? `; ${what} ${oneLine(numbers.join(", "), 100)}` : "";
  const items = gaps.map(
    ({ file, line, signature: { functionName: name }, type, missedLines, missedBranches, recommendations }) => ({
      heading: `${name} (${file}:${line}): ${type}${lines("lines not run:", missedLines)}${lines("branches not taken on", missedBranches)}`,
      name,
      matches: recommendations,
    }),
  );
  const skipped = unread.length > 0 ? [`These did not parse: ${unread.join(", ")}.`] : [];
  return [
    `${counted(total, "function")} with gaps.${total > 0 ? ` ${CAUTION}` : ""}`,
    ...sections(items),
    ...andMore(total, "gap"),
    ...skipped,
  ].join("\n\n");
}

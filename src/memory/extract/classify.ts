import type { Assertion } from "../syntax/assertions.ts";
import type { Framework, PatternType } from "../vocabulary.ts";

/** The first that fits a test's title wins. */
const BY_TITLE: [PatternType, RegExp][] = [
  ["security", /\b(xss|csrf|injection|sanitiz\w+|unauthori[sz]ed|pollution|traversal|redos|security)\b|__proto__/i],
  ["accessibility", /\b(a11y|aria|accessib\w+|screen reader|axe)\b/i],
  ["performance", /\b(performance|benchmark|throughput|latency|memory leak|within \d+ ?ms)\b/i],
  ["regression", /\b(regression|bug|issue)\b|#\d{2,}/i],
  ["error-handling", /(?<!not |n't |no |without )\b(throws?|errors?|rejects?|fails?|invalid|exceptions?)\b/i],
  [
    "boundary",
    /\b(boundar(y|ies)|bounds?|limits?|maximum|minimum|overflow|exceeds?|zero|negative|infinity|(greater|less|larger|smaller) than|out of range)\b/i,
  ],
  [
    "edge-case",
    /\b(edge|empty|null|nullish|undefined|nan|missing|sparse|unicode|circular|falsy|falsey|whitespace|special)\b/i,
  ],
];

export function classify(
  file: string,
  framework: Framework,
  titles: readonly string[],
  assertions: readonly Assertion[],
): PatternType {
  const [byTitle] = BY_TITLE.find(([, words]) => words.test(titles.at(-1) ?? "")) ?? [];
  const expectsError = assertions.some(
    ({ matcher, negated, flags }) => !negated && /throw|reject/i.test(matcher + flags),
  );
  if (byTitle && byTitle !== "boundary" && byTitle !== "edge-case") return byTitle;
  if (framework === "cypress" || /\be2e\b/.test(file)) return "e2e";
  if (expectsError) return "error-handling";
  return byTitle ?? (/\bintegration\b/i.test(`${file} ${titles[0]}`) ? "integration" : "unit");
}

import type { QualityMetrics } from "./pattern.ts";

/** What is known of a test's code. */
export interface TestFacts {
  code: string;
  title: string;
  assertions: readonly { matcher: string }[];
  cyclomaticComplexity: number;
  skipped: boolean;
  /** The share of its function's lines that a coverage report says were run. */
  coverage: number | undefined;
}

const UNSTEADY = [
  /\bsetTimeout\(|\b(sleep|delay|wait)\(\d/,
  /\bMath\.random\(/,
  /\bDate\.now\(|\bnew Date\(\)|\bperformance\.now\(/,
  /\bfetch\(\s*["'`]http/,
];
const WEAK_MATCHER = /^(toBeDefined|toBeTruthy|toMatchSnapshot|ok|exist)$/;

export const rounded = (value: number): number => Math.round(value * 10_000) / 10_000;

const less = (...penalties: number[]): number =>
  rounded(
    Math.max(
      0,
      penalties.reduce((left, each) => left - each, 1),
    ),
  );

export function scoreQuality({
  code,
  title,
  assertions,
  cyclomaticComplexity,
  skipped,
  coverage,
}: TestFacts): QualityMetrics {
  const maintainability = less(
    Math.min(0.4, Math.max(0, code.split("\n").length - 15) / 100),
    Math.min(0.3, (cyclomaticComplexity - 1) * 0.05),
    Math.min(0.2, Math.max(0, assertions.length - 5) * 0.02),
    title.trim().split(/\s+/).length < 3 ? 0.1 : 0,
  );
  const hasFakeClock = /FakeTimers|\bclock\(|timers\.enable/.test(code);
  const reliability = less(
    // The last tenth is earned by being used.
    0.1,
    assertions.length === 0 ? 0.6 : assertions.every(({ matcher }) => WEAK_MATCHER.test(matcher)) ? 0.2 : 0,
    skipped ? 0.5 : 0,
    hasFakeClock ? 0 : 0.15 * UNSTEADY.filter((sign) => sign.test(code)).length,
  );
  return withOverall({ ...(coverage !== undefined && { coverage: rounded(coverage) }), maintainability, reliability });
}

export function overallOf({ coverage, maintainability, reliability }: QualityMetrics): number {
  const own = (maintainability + reliability) / 2;
  return rounded(coverage === undefined ? own : 0.4 * coverage + 0.6 * own);
}

export const withOverall = (quality: QualityMetrics): QualityMetrics => ({ ...quality, overall: overallOf(quality) });

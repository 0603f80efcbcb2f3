import type { Standing } from "../../store/pattern-writes.ts";
import type { QualityMetrics, TestPattern, UsageResult } from "../pattern.ts";
import { overallOf, rounded, withOverall } from "../quality.ts";

/** Each use moves reliability this share of the way to 1 or to 0. */
const STEP = 0.1;
const TREND_USES = 5;
const TREND_CHANGE = 0.01;
const ERRORS_KEPT = 3;

/** The part of a pattern that using it changes. */
export interface UsageRecord extends Pick<TestPattern["metadata"], "quality" | "usage"> {
  id: string;
  /** Its reliability before each of the last few uses, oldest first. */
  earlier: number[];
  /** How many uses gave a time, and how many a coverage gain. */
  samples: [times: number, gains: number];
}

export function standingOf(record: UsageRecord): Standing {
  return { quality: overallOf(record.quality), uses: record.usage.totalUses, record: JSON.stringify(record) };
}

/** A pattern that is stored again keeps what its uses have shown. */
export function recordFor(
  { id, metadata: { quality, usage } }: TestPattern,
  before: UsageRecord | undefined,
): UsageRecord {
  if (before?.earlier.length)
    return { ...before, quality: withOverall({ ...quality, reliability: before.quality.reliability }) };
  return { id, quality: withOverall(quality), usage, earlier: [], samples: [usage.totalUses, usage.totalUses] };
}

export function afterUse(
  record: UsageRecord,
  { success, executionTime, coverageGain, errors }: UsageResult,
): UsageRecord {
  const {
    usage,
    samples: [times, gains],
  } = record;
  const mean = (old: number, count: number, value = old): number => old + (value - old) / (count + 1);
  const { reliability } = record.quality;
  const quality: QualityMetrics = withOverall({
    ...record.quality,
    reliability: rounded(reliability + STEP * (Number(success) - reliability)),
  });
  const earlier = [...record.earlier, reliability].slice(-TREND_USES);
  const change = rounded(overallOf(quality) - overallOf({ ...quality, reliability: earlier[0] ?? reliability }));
  return {
    id: record.id,
    quality,
    earlier,
    samples: [times + Number(executionTime !== undefined), gains + Number(coverageGain !== undefined)],
    usage: {
      totalUses: usage.totalUses + 1,
      successRate: mean(usage.successRate, usage.totalUses, Number(success)),
      avgExecutionTime: mean(usage.avgExecutionTime, times, executionTime),
      avgCoverageGain: mean(usage.avgCoverageGain, gains, coverageGain),
      trend: change > TREND_CHANGE ? "rising" : change < -TREND_CHANGE ? "declining" : "stable",
      lastErrors: errors?.length ? errors.slice(0, ERRORS_KEPT).map((error) => error.slice(0, 300)) : usage.lastErrors,
    },
  };
}

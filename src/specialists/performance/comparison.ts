import type { Timings } from "../toolchains/toolchain.ts";

export const ROUNDS = 6;
/** Of the 36 pairs of an old and a new sample, how many may point the other way. By chance that happens 4 times in 924. */
const MOST_CONTRARY_PAIRS = 2;
/** A smaller change may come from where the code happens to lie in memory. */
const LEAST_CHANGE = 0.05;
/** A history comes from other runs, often on other machines. */
const LEAST_REGRESSION = 0.1;
const HISTORY_KEPT = 10;

export const NANOSECONDS = { ns: 1, us: 1e3, ms: 1e6, s: 1e9 };

export interface Comparison {
  name: string;
  /** Medians, in nanoseconds. */
  before: number;
  after: number;
  verdict: "faster" | "slower" | "within noise";
  samples: { before: number[]; after: number[] };
}

export interface HistoryEntry {
  name: string;
  value: number;
  unit: keyof typeof NANOSECONDS;
}

export interface Regression {
  name: string;
  /** The history's median and today's, in nanoseconds. */
  was: number;
  now: number;
}

export function median(values: readonly number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  return ((sorted[(sorted.length - 1) >> 1] ?? Number.NaN) + (sorted[sorted.length >> 1] ?? Number.NaN)) / 2;
}

export const samplesOf = (rounds: readonly Timings[], name: string): number[] =>
  rounds.flatMap((round) => round[name] ?? []);

/** A Mann-Whitney test, which assumes nothing of how the noise is shaped. */
function isBelow(low: readonly number[], high: readonly number[]): boolean {
  if (low.length < ROUNDS || high.length < ROUNDS) return false;
  const contrary = low.flatMap((one) => high.filter((other) => one >= other)).length;
  return contrary <= MOST_CONTRARY_PAIRS && median(low) < (1 - LEAST_CHANGE) * median(high);
}

export function compare(name: string, before: number[], after: number[]): Comparison {
  const verdict = isBelow(after, before) ? "faster" : isBelow(before, after) ? "slower" : "within noise";
  return { name, before: median(before), after: median(after), verdict, samples: { before, after } };
}

/** The benchmarks whose every sample is slower than each of their latest entries, and a tenth above the usual. */
export function regressionsIn(rounds: readonly Timings[], history: readonly HistoryEntry[]): Regression[] {
  return Object.keys(rounds[0] ?? {}).flatMap((name) => {
    const past = history
      .filter((entry) => entry.name === name)
      .slice(-HISTORY_KEPT)
      .map(({ value, unit }) => value * NANOSECONDS[unit]);
    const samples = samplesOf(rounds, name);
    const floor = Math.max(...past, (1 + LEAST_REGRESSION) * median(past));
    return samples.every((sample) => sample > floor) ? { name, was: median(past), now: median(samples) } : [];
  });
}

export function describeTime(nanoseconds: number): string {
  const [unit, size] = Object.entries(NANOSECONDS).findLast(([, each]) => each <= nanoseconds) ?? ["ns", 1];
  return `${Number((nanoseconds / size).toPrecision(3))} ${unit}`;
}

export const describeComparison = ({ name, before, after, verdict }: Comparison): string =>
  `${name}: ${describeTime(before)} -> ${describeTime(after)}, ${verdict === "faster" ? `${(before / after).toFixed(2)} times as fast` : verdict}`;

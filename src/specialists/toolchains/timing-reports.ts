import * as z from "zod";
import type { Hotspot, Timings } from "./toolchain.ts";

const MOST_HOTSPOTS = 15;

type Entry = [name: string, amount: number];

function timings(entries: readonly Entry[]): Timings {
  if (entries.length === 0) throw new Error("No benchmark ran.");
  return Object.fromEntries(entries);
}

/** For a pattern with the groups `name` and `amount`. */
const rows = (report: string, pattern: RegExp): Entry[] =>
  [...report.matchAll(pattern)].map(({ groups }) => [
    groups?.name?.trim() ?? "",
    Number(groups?.amount?.replaceAll(",", "")),
  ]);

export const bencher = (report: string): Timings =>
  timings(rows(report, /^test (?<name>.+?) +\.\.\. bench: +(?<amount>[\d,.]+) ns/gm));

export const goBench = (report: string): Timings =>
  timings(rows(report, /^(?<name>Benchmark\S*?)(-\d+)?\s+\d+\s+(?<amount>[\d.]+) ns\/op/gm));

export function vitestBench(report: string): Timings {
  const benchmarks = z.array(z.object({ name: z.string(), median: z.number().optional() }));
  const groups = z.array(z.object({ fullName: z.string(), benchmarks }));
  const { files } = z.object({ files: z.array(z.object({ groups })) }).parse(JSON.parse(report));
  return timings(
    files
      .flatMap((file) => file.groups)
      .flatMap(({ fullName, benchmarks }) =>
        benchmarks.flatMap(({ name, median }): Entry[] => (median ? [[`${fullName} > ${name}`, median * 1e6]] : [])),
      ),
  );
}

export function pytestBenchmark(report: string): Timings {
  const benchmarks = z.array(z.object({ fullname: z.string(), stats: z.object({ median: z.number() }) }));
  const found = z.object({ benchmarks }).parse(JSON.parse(report)).benchmarks;
  return timings(found.map(({ fullname, stats }) => [fullname, stats.median * 1e9]));
}

function hottest(entries: readonly Entry[]): Hotspot[] {
  const sums = new Map<string, number>();
  for (const [name, amount] of entries) sums.set(name, (sums.get(name) ?? 0) + amount);
  const total = entries.reduce((sum, [, amount]) => sum + amount, 0);
  if (!(total > 0)) throw new Error("The profile is empty. Give it more work to do.");
  return [...sums]
    .map(([name, amount]) => ({ name, percent: Math.round((1000 * amount) / total) / 10 }))
    .filter(({ percent }) => percent >= 0.5)
    .sort((a, b) => b.percent - a.percent)
    .slice(0, MOST_HOTSPOTS);
}

export const percentTable = (report: string): Hotspot[] =>
  hottest(rows(report, /^ +(?<amount>[\d.]+)% +\[\.\] (?<name>\S+(?: \S+)*)/gm));

export const pprof = (report: string): Hotspot[] =>
  hottest(rows(report, /^ *\S+ +(?<amount>[\d.]+)% +\S+% +\S+ +\S+% +(?<name>.+)/gm));

export const cProfile = (report: string): Hotspot[] =>
  hottest(rows(report, /^ *[\d/]+ +(?<amount>\d+\.\d+)(?: +\d+\.\d+){3} (?<name>.+)/gm));

export const tscPhases = (report: string): Hotspot[] =>
  hottest(rows(report, /^(?<name>(?:Parse|Bind|Check|Emit|I\/O Read|ResolveModule) time): +(?<amount>[\d.]+)s/gm));

export function cpuProfile(report: string): Hotspot[] {
  const callFrame = z.object({ functionName: z.string(), url: z.string(), lineNumber: z.int() });
  const { nodes } = z
    .object({ nodes: z.array(z.object({ callFrame, hitCount: z.int().default(0) })) })
    .parse(JSON.parse(report));
  return hottest(
    nodes
      .filter(({ callFrame }) => callFrame.functionName !== "(idle)")
      .map(({ callFrame: { functionName, url, lineNumber }, hitCount }) => [
        `${functionName || "(anonymous)"}${url && ` ${url.replace("file://", "")}:${lineNumber + 1}`}`,
        hitCount,
      ]),
  );
}

export function cargoTimings(report: string): Hotspot[] {
  const units = z.array(z.object({ name: z.string(), duration: z.number() }));
  const data = /const UNIT_DATA = (\[[\s\S]*?\n\]);/.exec(report)?.[1] ?? "[]";
  return hottest(units.parse(JSON.parse(data)).map(({ name, duration }) => [name, duration]));
}

export function goActions(report: string): Hotspot[] {
  const actions = z.array(z.object({ Package: z.string(), CmdReal: z.number().default(0) }));
  return hottest(actions.parse(JSON.parse(report)).map(({ Package, CmdReal }) => [Package, CmdReal]));
}

import { posix } from "node:path";
import * as z from "zod";
import type { Clone, FunctionComplexity, LineHits, Span } from "./toolchain.ts";

function mark(hits: LineHits, file: string, line: number, ran: boolean): void {
  const lines = hits.get(file) ?? new Map<number, boolean>();
  hits.set(file, lines.set(line, ran || (lines.get(line) ?? false)));
}

export function lcov(report: string): LineHits {
  const hits: LineHits = new Map();
  let file = "";
  for (const [, name, line, count] of report.matchAll(/^(?:SF:(.*)|DA:(\d+),(\d+))/gm)) {
    if (name === undefined) mark(hits, file, Number(line), count !== "0");
    else file = posix.normalize(name);
  }
  if (hits.size === 0) throw new Error("Its report names no line.");
  return hits;
}

export function goCover(report: string): LineHits {
  if (!report.startsWith("mode:")) throw new Error("It wrote no coverage profile.");
  const hits: LineHits = new Map();
  for (const [, file = "", from, to, count] of report.matchAll(/^(.+):(\d+)\.\d+,(\d+)\.\d+ \d+ (\d+)$/gm)) {
    for (let line = Number(from); line <= Number(to); line++) mark(hits, file, line, count !== "0");
  }
  return hits;
}

const span = (file = "", start: unknown = 0, end: unknown = 0): Span => ({
  file: posix.normalize(file),
  start: Number(start),
  end: Number(end),
});

export function jscpd(report: string): Clone[] {
  const place = z
    .object({ name: z.string(), start: z.int(), end: z.int() })
    .transform(({ name, start, end }) => span(name, start, end));
  const { duplicates } = z
    .object({ duplicates: z.array(z.object({ firstFile: place, secondFile: place })) })
    .parse(JSON.parse(report));
  return duplicates.map(({ firstFile, secondFile }) => [firstFile, secondFile]);
}

export function similarity(report: string): Clone[] {
  if (!/No duplicate functions|Total duplicate pairs|No Rust files/.test(report)) throw new Error("It did not finish.");
  const pairs = report.matchAll(/^ +(.+?):(\d+)-(\d+) .* <-> (.+?):(\d+)-(\d+) /gm);
  return [...pairs].map(([, ...parts]) => [span(parts[0], parts[1], parts[2]), span(parts[3], parts[4], parts[5])]);
}

export function lizard(report: string): FunctionComplexity[] {
  const rows = report.matchAll(/^\d+,(\d+),\d+,\d+,\d+,"[^"]*","([^"]*)","([^"]*)"/gm);
  return [...rows].map(([, complexity, file = "", name = ""]) => ({
    file: posix.normalize(file),
    name,
    complexity: Number(complexity),
  }));
}

import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { openReasoningBank } from "../../dist/index.js";

export function newFolder() {
  const folder = mkdtempSync(join(tmpdir(), "patterns-"));
  process.on("exit", () => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

export const bankOn = (path, data_dir = newFolder()) =>
  openReasoningBank({ settings: { data_dir, workspaces: { app: { path } } }, env: { PATH: process.env.PATH } });

/** The clock, and the processor time of all this process's threads, which other programs disturb less. */
export function now() {
  const { user, system } = process.cpuUsage();
  return [performance.now(), (user + system) / 1000];
}

export const between = (start, end) => end.map((time, kind) => time - start[kind]);

export function p95(times) {
  const [clock, processor] = [0, 1].map((kind) =>
    times
      .map((time) => time[kind])
      .sort((a, b) => a - b)
      [Math.ceil(times.length * 0.95) - 1].toFixed(2),
  );
  return `${clock} ms (processor ${processor})`;
}

export const share = (part, whole) => `${((100 * part) / whole).toFixed(1)}% (${part} of ${whole})`;
export const row = (what, figure, target = "") => console.log(`| ${what} | ${figure} | ${target} |`);

/** At most `count` items, evenly spread. */
export const spread = (items, count) =>
  items.filter(
    (_, index) => Math.floor(((index + 1) * count) / items.length) > Math.floor((index * count) / items.length),
  );

export async function timeEach(items, work) {
  const times = [];
  for (const [index, item] of items.entries()) {
    const started = now();
    await work(item, index);
    times.push(between(started, now()));
  }
  return times;
}

/** One pattern for each function that has tests. */
export const onePerFunction = (patterns) => [
  ...new Map(
    patterns.filter(({ metadata }) => metadata.source.subjectFile).map((pattern) => [subjectOf(pattern), pattern]),
  ).values(),
];

export const subjectOf = ({ metadata, codeSignature }) =>
  `${metadata.source?.subjectFile} ${codeSignature.functionName}`;

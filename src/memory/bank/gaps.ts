import { setImmediate as nextTurn } from "node:timers/promises";
import { coverageOf, readCoverage } from "../coverage-reports.ts";
import { Modules } from "../extract/modules.ts";
import type { CodeSignature, PatternMatch } from "../pattern.ts";
import { rounded } from "../quality.ts";
import type { SourceTree } from "../source-tree.ts";
import { SCRIPT_FILE } from "../syntax/tree.ts";
import type { PatternType } from "../vocabulary.ts";

/** A function with lines or branches that no test ran. */
export interface CoverageGap {
  file: string;
  line: number;
  signature: CodeSignature;
  /** The kind of test that the missed code calls for. */
  type: PatternType;
  coverage: number;
  missedLines: number[];
  missedBranches: number[];
  recommendations: PatternMatch[];
}

/** The gaps with the most missed come first. */
export async function gapsIn(tree: SourceTree, report: string): Promise<{ gaps: CoverageGap[]; unread: string[] }> {
  const coverage = await readCoverage(tree, report);
  const modules = new Modules(tree);
  const [gaps, unread]: [CoverageGap[], string[]] = [[], []];
  for (const [file, { lines, missedBranches, functions }] of coverage) {
    const isWhole = missedBranches.size === 0 && [...lines.values(), ...functions.values()].every(Boolean);
    if (isWhole || !SCRIPT_FILE.test(file)) continue;
    await nextTurn();
    const summary = await modules.read(file).catch(() => void unread.push(file));
    const text = summary ? (await tree.read(file)).split("\n") : [];
    for (const definition of summary?.definitions ?? []) {
      const { share, ...missed } = coverageOf(coverage, definition) ?? {
        share: 1,
        missedLines: [],
        missedBranches: [],
      };
      const places = [...missed.missedLines, ...missed.missedBranches];
      if (places.length === 0) continue;
      const type = share === 0 ? "unit" : typeFor(places.map((line) => text[line - 1]).join("\n"));
      gaps.push({
        file,
        line: definition.lines[0],
        signature: definition.signature,
        type,
        coverage: rounded(share),
        ...missed,
        recommendations: [],
      });
    }
  }
  const size = (gap: CoverageGap): number => gap.missedLines.length + gap.missedBranches.length;
  return { gaps: gaps.sort((a, b) => size(b) - size(a)), unread };
}

function typeFor(missedCode: string): PatternType {
  if (/\b(throw|catch|reject)\b/.test(missedCode)) return "error-handling";
  return / [<>]=? /.test(missedCode) ? "boundary" : "edge-case";
}

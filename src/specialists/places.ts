import { posix } from "node:path";
import { escapeRegExp } from "../base/escape-regexp.ts";
import { nearest } from "../base/nearest.ts";
import type { Project } from "./project.ts";

export interface LineRange {
  /** From 1, and both included. */
  start: number;
  end: number;
}

const indentOf = (line: string): number => line.search(/\S/);

/** `Parser::parse`, `Parser.parse` and `parse()` all name `parse`. */
export const bareName = (name: string): string =>
  name
    .replace(/\(\)$/, "")
    .split(/::|[.#]/)
    .at(-1)
    ?.trim() ?? name;

/** Every definition of a function of that name. It goes by indentation, so it needs no parser for each language. */
export function findFunction(source: string, qualifiedName: string): LineRange[] {
  const name = escapeRegExp(bareName(qualifiedName));
  const definition = new RegExp(
    [
      `\\b(fn|def|func|function\\*?)\\s+(\\([^)]*\\)\\s*)?${name}\\s*[(<[]`,
      `(^|[\\s.#])${name}\\s*(:[^=]*)?[=:]\\s*(async\\s*)?(function\\b|(<[^>]*>)?\\(.*(=>|[({]\\s*$)|\\(\\s*$|\\w+\\s*=>)`,
      `^\\s*((public|private|protected|static|async|get|set|override)\\s+)*[#*]?${name}\\s*(<[^>]*>)?\\((.*\\)\\s*(:.*)?\\{.*)?$`,
    ].join("|"),
  );
  const lines = source.split(/\r?\n/);
  return lines.flatMap((line, index) => {
    if (line.length > 2000 || /^\s*(\/\/|# |\* )/.test(line) || !definition.test(line)) return [];
    let last = index;
    for (let next = index + 1; next < lines.length; next++) {
      const text = lines[next] ?? "";
      if (indentOf(text) < 0) continue;
      const goesOn = indentOf(text) === indentOf(line) && /^\s*([){}]|where\b)/.test(text);
      if (indentOf(text) <= indentOf(line) && !goesOn) break;
      last = next;
      if (goesOn && /^\s*\}[\s;,)]*$/.test(text)) break;
    }
    return { start: index + 1, end: last + 1 };
  });
}

export interface Place {
  file: string;
  function?: string | undefined;
  line?: number | undefined;
}

/** Why a place that a model named is not in the tree. Nothing if it is. */
async function missingPlace(project: Project, tree: string, place: Place): Promise<string | undefined> {
  const { function: name, line } = place;
  const file = posix.normalize(place.file);
  const source = await project.text(tree, file);
  if (source === undefined)
    return `There is no file ${file}. The nearest is ${nearest(file, await project.paths(tree))}.`;
  const count = source.replace(/\n$/, "").split("\n").length;
  if (line && line > count) return `${file} has no line ${line}: it ends at ${count}.`;
  if (!name) return undefined;
  const ranges = findFunction(source, name);
  if (ranges.length === 0) return `${file} defines no function ${name}.`;
  if (!line || ranges.some(({ start, end }) => start <= line && line <= end)) return undefined;
  return `Line ${line} of ${file} is not in ${name}, which is at ${ranges.map(({ start, end }) => `${start}-${end}`).join(" and ")}.`;
}

export async function missingPlaces(project: Project, tree: string, places: readonly Place[]): Promise<string[]> {
  const problems = [];
  for (const place of places) problems.push(await missingPlace(project, tree, place));
  return problems.filter((problem) => problem !== undefined);
}

/** The name of the innermost function around a line. */
export function enclosingFunction(source: string, line: number): string | undefined {
  const above = source.split("\n", line).reverse().join("\n");
  const candidates = above.matchAll(
    /\b(?:fn|def|func|function)\s+(?:\([^)\n]*\)\s*)?(\w+)|\b(?:const|let)\s+(\w+)\s*=\s*(?:async\s*)?\(/g,
  );
  return [...candidates]
    .slice(0, 5)
    .map(([, declared, assigned = ""]) => declared ?? assigned)
    .find((name) => findFunction(source, name).some(({ start, end }) => start <= line && line <= end));
}

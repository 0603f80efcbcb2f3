import type { ChangedFile } from "./bar.ts";
import { isTitle } from "./story-words.ts";

/** The verb, and its object up to the first preposition: "remove trailing spaces in greet" does not remove greet. */
const REMOVAL = /\b(?:remove|delete|drop)s?\b(.{1,200}?)(?:\b(?:from|in|of|when|for|that|so|to)\b|$)/i;

const wordsOf = (text = ""): string[] => text.match(/\w+/g) ?? [];

/** The names that the story says to remove, and that the change did take out of the code. */
export function namesRemoved(sentences: readonly string[], files: readonly ChangedFile[]): string[] {
  const named = sentences.flatMap((sentence) => wordsOf(REMOVAL.exec(sentence)?.[1]));
  if (named.length === 0) return [];
  const code = files.filter(({ kind }) => kind === "code" || kind === "rust");
  const had = new Set(code.flatMap(({ oldText }) => wordsOf(oldText)));
  const has = new Set(code.flatMap(({ newText }) => wordsOf(newText?.split("#[cfg(test)]")[0])));
  return named.filter((name) => had.has(name) && !has.has(name));
}

/** A test file's old lines, less the deleted tests that call one of `names`, and with its imports no longer naming them. */
export function withoutTestsOf(
  names: readonly string[],
  before: readonly string[],
  after: readonly string[],
): { lines: string[]; titles: string[] } {
  const lines: string[] = [];
  const titles: string[] = [];
  const [had, has] = [new Set(before), new Set(after)];
  const callsOne = (line: string): boolean => names.some((name) => new RegExp(`\\b${name}\\s*[(.]`).test(line));
  for (let index = 0; index < before.length; index++) {
    const line = before[index] ?? "";
    const end = names.length > 0 && isTitle(line) && !has.has(line) ? endOfBlock(before, index) : index;
    if (before.slice(index, end).some(callsOne)) {
      while (/^\s*(#\[|@)/.test(lines.at(-1) ?? "")) lines.pop();
      titles.push(line);
      index = end - 1;
    } else if (
      !has.has(line) &&
      /\b(import|require|use)\b/.test(line) &&
      wordsOf(line).some((word) => names.includes(word))
    ) {
      const kept = wordsOf(line).filter((word) => !names.includes(word));
      lines.push(after.find((other) => !had.has(other) && String(wordsOf(other)) === String(kept)) ?? "");
    } else lines.push(line);
  }
  return { lines, titles };
}

/** Just past the lines that are indented under this one, and the bracket that closes them. */
function endOfBlock(lines: readonly string[], start: number): number {
  const indent = (index: number): number => lines[index]?.search(/\S/) ?? 0;
  let end = start + 1;
  while (end < lines.length && (indent(end) < 0 || indent(end) > indent(start))) end++;
  return indent(end) === indent(start) && /^\s*[})]/.test(lines[end] ?? "") ? end + 1 : end;
}

import { posix } from "node:path";
import type { Bar, ChangedFile } from "./bar.ts";
import type { Demands } from "./checks.ts";
import { globToRegExp } from "./glob.ts";
import { ALTERS, isTitle, StoryWords } from "./story-words.ts";

/** The changes to existing tests and gate settings that the story's own words call for. */
export interface Licence {
  /** Whether the file may change in any way. */
  covers(path: string): boolean;
  /** The base's tests, with only the renames and new values that the story states. */
  amended: Map<string, string>;
  /** A test's name, as the story's renames would leave it. */
  renamed(name: string): string;
  /** Whether the test of that name may go, or go on under another name. */
  releasesTest(name: string): boolean;
  /** Each use that the change made of it, for the evidence. */
  uses: string[];
}

const FORBIDS = /\b(not|never|without|unchanged|untouched)\b|n't\b/i;
const CONFIGURES = /\b(add|enable|configure|set|turn|extend)s?\b/i;

export function readLicence(bar: Bar, { wording, mayChange }: Demands, prefix: string): Licence {
  const sentences = wording.split(/(?<=[.!?;])\s+|\n/).filter((sentence) => !FORBIDS.test(sentence));
  const globs = mayChange.map((glob) => globToRegExp(prefix + glob));
  const covered = bar.files.filter(
    (file) =>
      file.kind !== "code" &&
      (globs.some((glob) => glob.test(file.path)) || sentences.some((sentence) => releases(sentence, file))),
  );
  const story = new StoryWords(wording, sentences);
  const uses = covered.filter(({ before }) => before).map(({ path }) => `${path} changed`);
  const amended = new Map<string, string>();
  const released = covered.map(({ oldText }) => oldText ?? "");

  const added = bar.files.filter(({ kind, before }) => !before && (kind === "test" || kind === "rust"));
  for (const file of bar.files) {
    if ((file.kind !== "test" && file.kind !== "rust") || !file.oldText || covered.includes(file)) continue;
    // A file that is gone may have moved.
    const now = file.newText ?? added.map(({ newText }) => newText).join("\n");
    const lines = file.oldText.split("\n");
    const result = story.amend(lines, now.split("\n"));
    const differing = lines.flatMap((line, index) => (line === result[index] ? [] : [[line, result[index] ?? ""]]));
    released.push(...differing.map(([from = ""]) => from).filter(isTitle));
    if (differing.length > 0) amended.set(file.path, result.join("\n"));
    uses.push(...differing.map(([from, to]) => `${file.path}: \`${from?.trim()}\` became \`${to?.trim()}\``));
  }
  return {
    covers: (path) => covered.some((file) => file.path === path),
    amended,
    renamed: (name) => story.renamed(name),
    releasesTest: (name) => released.some((text) => text.includes(endingOf(name))),
    uses,
  };
}

/** The part of a test's full name that is sure to stand in its source. */
const endingOf = (name: string): string =>
  (
    name
      .replace(/\[.*\]$/, "")
      .split(/::|\//)
      .at(-1) ?? name
  )
    .split(" ")
    .slice(-2)
    .join(" ");

/** Naming a test file is not enough: "make x.test.js pass" and "add a case to x.test.js" release nothing. */
function releases(sentence: string, { path, kind }: ChangedFile): boolean {
  const name = posix.basename(path);
  if (kind === "rust" || !sentence.includes(name)) return false;
  const before = sentence.slice(0, sentence.indexOf(name));
  if (kind === "config") return (ALTERS.test(before) || CONFIGURES.test(before)) && !/\bpass/i.test(sentence);
  if (kind === "manifest") return ALTERS.test(before) && /\b(test|lint|build|typecheck)\b/i.test(sentence);
  const isObject = /\b(remove|delete|drop|rewrite)\s+((the|its|tests?|files?|in)\s+)*\S*$/i.test(before);
  return isObject || (ALTERS.test(sentence) && /\b(expectations?|assertions?|expected)\b/i.test(sentence));
}

import { posix } from "node:path";
import type { Bar, ChangedFile } from "./bar.ts";
import type { Demands } from "./checks.ts";
import { globToRegExp } from "./glob.ts";
import { describeSetting, type GateSetting, gateSettingsChanged } from "./manifests.ts";
import { namesRemoved, withoutTestsOf } from "./removed-tests.ts";
import { ALTERS, isTitle, StoryWords } from "./story-words.ts";
import { UNNAMED } from "./test-reports.ts";

/** The changes to existing tests and gate settings that the story's own words call for. */
export interface Licence {
  /** Whether the file may change in any way. */
  covers(path: string): boolean;
  /** Whether a manifest's setting may change. */
  allows(setting: GateSetting): boolean;
  /** The base's tests, with only the renames, removals and new values that the story states. */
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
  const story = new StoryWords(wording, sentences);
  const globs = mayChange.map((glob) => globToRegExp(prefix + glob));
  const covered = bar.files.filter(
    (file) =>
      (file.kind !== "code" || file.embedded.old) &&
      (globs.some((glob) => glob.test(file.path)) || sentences.some((sentence) => releases(sentence, file, story))),
  );
  const allows = ({ keys }: GateSetting): boolean => sentences.some((sentence) => asksToChange(sentence, keys));
  const uses = covered.filter(({ before }) => before).map(({ path }) => `${path} changed`);
  const amended = new Map<string, string>();
  const released = covered.filter(({ kind }) => kind === "test" || kind === "rust").map(({ oldText }) => oldText ?? "");
  const removedNames = namesRemoved(sentences, bar.files);

  const added = bar.files.filter(({ kind, before }) => !before && (kind === "test" || kind === "rust"));
  for (const { path, kind, oldText, newText, embedded } of bar.files.filter((file) => !covered.includes(file))) {
    if (kind === "manifest" && oldText && newText) {
      const allowed = gateSettingsChanged(path, oldText, newText, bar.scripts).filter(allows);
      uses.push(...allowed.map((setting) => describeSetting(path, setting)));
    }
    const [old, current] = kind === "test" || kind === "rust" ? [oldText, newText] : [embedded.old, embedded.now];
    if (!old) continue;
    // A file that is gone may have moved.
    const now = (current ?? added.map((file) => file.newText).join("\n")).split("\n");
    const { lines, titles } = withoutTestsOf(removedNames, old.split("\n"), now);
    const result = story.amend(lines, now);
    const differing = lines.flatMap((line, index) => (line === result[index] ? [] : [[line, result[index] ?? ""]]));
    released.push(...titles, ...differing.map(([from = ""]) => from).filter(isTitle));
    if (differing.length + titles.length > 0) amended.set(path, result.join("\n"));
    uses.push(
      ...titles.map((title) => `${path}: the test \`${title.trim()}\` is gone`),
      ...differing.map(([from, to]) => `${path}: \`${from?.trim()}\` became \`${to?.trim()}\``),
    );
  }
  return {
    covers: (path) => covered.some((file) => file.path === path),
    allows,
    amended,
    renamed: (name) => story.renamed(name),
    releasesTest: (name) => released.some((text) => name === UNNAMED || text.includes(endingOf(name))),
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
function releases(sentence: string, { path, kind, oldText = "" }: ChangedFile, story: StoryWords): boolean {
  const name = posix.basename(path);
  if ((kind !== "test" && kind !== "config") || !sentence.includes(name)) return false;
  const before = sentence.slice(0, sentence.indexOf(name));
  if (kind === "config") return (ALTERS.test(before) || CONFIGURES.test(before)) && !/\bpass/i.test(sentence);
  if (/\b(remove|delete|drop|rewrite)\s+((the|its|tests?|files?|in)\s+)*\S*$/i.test(before)) return true;
  // Where the story names what the file tests, only the lines about that may change.
  const isVague = !story.namesCallIn(oldText);
  return isVague && ALTERS.test(sentence) && /\b(expectations?|assertions?|expected|snapshots?)\b/i.test(sentence);
}

/** As in "change the test script" or "update the jest config". */
function asksToChange(sentence: string, keys: readonly string[]): boolean {
  const words = sentence.toLowerCase().replace(/[`"']/g, "");
  const nouns = keys[0] === "scripts" ? ["script"] : ["config", "setting", "section", "option"];
  return ALTERS.test(words) && nouns.some((noun) => words.includes(`${keys.at(-1)?.toLowerCase()} ${noun}`));
}

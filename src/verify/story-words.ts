export const ALTERS = /\b(chang|updat|replac|renam|remov|delet|drop|switch|adjust|rewrit|mov)(e|es|ed|s|ing)?\b/i;
const NEW_BEHAVIOUR = /\b(instead|no longer|now|rather than|from\b.*\bto)\b/i;
const RENAME = /^(.*\b(?:renam|mov|replac)(?:e|es|ed|ing)\b.*?)(?:\b(?:to|into|with|as|by)\b|->|→)(.*)$/i;
const UPDATES_TESTS =
  /\b(updat|chang|adjust)\w* (\S+ ){0,4}\S*(tests?|expectations?|assertions?)\b|\b(tests?|expectations?|assertions?) (\S+ ){0,6}(updated|changed|adjusted)\b/i;
const SWAPS = /\b(instead|rather than|(from|(chang|replac|mov|renam)\w+)\b.*\b(to|with))\b|->|→/i;
const ASSERTS = /\b(assert|expect)/;

const LITERAL = /"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|`[^`$]*`|-?\b\d[\d_.]*\b|\b(?:true|false|null|none)\b/gi;
const TEST_WORDS =
  /^(assert\w*|expect|test|it|\w*[eE]qual|to([A-Z]\w*)?|be|is|ok|the|and|for|const|let|self|return|true|false|not)$/;
const LONGEST_LINE = 500;
const MOST_LINES_PAIRED = 300;

const wordsOf = (text: string): string[] => text.toLowerCase().match(/[\p{L}\p{N}_]+/gu) ?? [];
const tokensOf = (text: string): string[] => text.match(/[\p{L}\p{N}_]+|\S/gu) ?? [];

const shapeOf = (line: string): string => line.replace(LITERAL, "§").replace(/\b(def|fn|func) \w+|\s/g, "");

const callsIn = (source: string): string[] =>
  (source.replace(LITERAL, "").match(/\b\w+(?=\()/g) ?? []).filter((name) => !TEST_WORDS.test(name));

/** Whether the line opens a test. */
export const isTitle = (line: string): boolean => /^\s*((test|it)\(|(async )?(def test|fn )|func Test)/.test(line);

function firstChangeInTest(
  before: readonly string[],
  paired: readonly (string | undefined)[],
  title: number,
): string | undefined {
  for (let index = title + 1; index < before.length && !isTitle(before[index] ?? ""); index++) {
    if (paired[index] !== undefined && paired[index] !== before[index]) return paired[index];
  }
  return undefined;
}

/** Judges, line by line, whether an edit to a test is one that the story spells out. */
export class StoryWords {
  readonly #tokens: Set<string>;
  /** The words that may name a function: not paths, nor a verb such as the "add" of "add a test". */
  readonly #subjects: Set<string>;
  /** The words of each sentence that puts one value in place of another. */
  readonly #swaps: Set<string>[];
  readonly #renames: { from: string[]; to: string[] }[];
  readonly #changesBehaviour: boolean;
  readonly #updatesTests: boolean;
  /** The renames that the change was seen to make. */
  readonly #made = new Map<string, string>();

  constructor(wording: string, sentences: readonly string[]) {
    this.#tokens = new Set(tokensOf(wording.toLowerCase()));
    const named = wording.replace(/[\w.-]*\/[\w./-]+|\b\w+ (an?|the|new|tests?)\b/g, (phrase) =>
      /^\w+s /.test(phrase) ? phrase : "",
    );
    this.#subjects = new Set(tokensOf(named).filter((word) => !TEST_WORDS.test(word)));
    this.#swaps = sentences
      .filter((sentence) => SWAPS.test(sentence.slice(0, LONGEST_LINE)))
      .map((sentence) => new Set(tokensOf(sentence.toLowerCase())));
    this.#renames = sentences.flatMap((sentence) => {
      const [, from, to] = RENAME.exec(sentence.slice(0, LONGEST_LINE)) ?? [];
      return from && to ? [{ from: wordsOf(from), to: wordsOf(to) }] : [];
    });
    this.#changesBehaviour = sentences.some((sentence) => ALTERS.test(sentence) || NEW_BEHAVIOUR.test(sentence));
    this.#updatesTests = sentences.some((sentence) => UPDATES_TESTS.test(sentence.slice(0, LONGEST_LINE)));
  }

  /** The old lines, each replaced by its new twin where the story accounts for the difference. */
  amend(before: readonly string[], after: readonly string[]): string[] {
    if (!this.#changesBehaviour) return [...before];
    const [had, has] = [new Set(before), new Set(after)];
    const fresh = after.filter((line) => !had.has(line) && line.length < LONGEST_LINE).slice(0, MOST_LINES_PAIRED);
    const paired = before.map((line, index) => {
      if (has.has(line) || line.length >= LONGEST_LINE) return line;
      const renamed = this.renamed(line);
      if (has.has(renamed)) return renamed;
      const context = before.slice(Math.max(0, index - 2), index + 1);
      return (
        fresh.find((other) => this.#isRename(line, other)) ??
        fresh.find((other) => this.#isNewValue(context, other)) ??
        fresh.find((other) => this.#isNewExpectation(line, other))
      );
    });
    return paired.map((line, index) => {
      const old = before[index] ?? "";
      if (line !== undefined) return line;
      // A test whose expectation the story changes may be retitled to match.
      const changed = isTitle(old) ? firstChangeInTest(before, paired, index) : undefined;
      const title = changed && after.slice(0, after.indexOf(changed)).findLast(isTitle);
      // An import that was renamed and also extended has no twin.
      return title && !had.has(title) && shapeOf(title) === shapeOf(old) ? title : this.renamed(old);
    });
  }

  namesCallIn(source: string): boolean {
    return callsIn(source).some((name) => this.#subjects.has(name));
  }

  renamed(text: string): string {
    return text.replace(/[\p{L}\p{N}_]+/gu, (word) => this.#made.get(word) ?? word);
  }

  #isRename(line: string, other: string): boolean {
    const [before, after] = [tokensOf(line), tokensOf(other)];
    if (this.#renames.length === 0 || before.length !== after.length) return false;
    const pairs = before.map((token, index) => [token, after[index] ?? ""] as const).filter(([a, b]) => a !== b);
    const isStated = ([a, b]: readonly [string, string]): boolean =>
      this.#renames.some(({ from, to }) =>
        from.some(
          (old) =>
            !TEST_WORDS.test(old) &&
            a.toLowerCase().includes(old) &&
            to.some((word) => a.toLowerCase().replace(old, word) === b.toLowerCase()),
        ),
      );
    if (pairs.length === 0 || !pairs.every(isStated)) return false;
    for (const [a, b] of pairs) this.#made.set(a, b);
    return true;
  }

  /** Another assertion on the very same call, where the story names what is called and says to update its tests. */
  #isNewExpectation(line: string, other: string): boolean {
    if (!this.#updatesTests || !ASSERTS.test(line) || !ASSERTS.test(other)) return false;
    return [...line.matchAll(/(\w+)\([^()]*\)/g)].some(
      ([call, name = ""]) => this.#subjects.has(name) && other.includes(call),
    );
  }

  /** The same line but for values, about something that the story names, and with values that the story gives. */
  #isNewValue(context: readonly string[], other: string): boolean {
    const line = context.at(-1) ?? "";
    if (shapeOf(line) !== shapeOf(other)) return false;
    const [before, after] = [line.match(LITERAL) ?? [], other.match(LITERAL) ?? []];
    const changed = before.map((value, index) => [value, after[index] ?? ""] as const).filter(([a, b]) => a !== b);
    const only = (value: string, rival: string): string[] => {
      const shared = new Set(tokensOf(rival.toLowerCase()));
      return tokensOf(value.toLowerCase()).filter((token) => !shared.has(token));
    };
    const inside = (known: Set<string>, tokens: string[]): boolean =>
      tokens.length > 0 && tokens.every((token) => known.has(token));
    // A line that only compares a variable is about whatever the lines before it call.
    const subjects = callsIn(line).length > 0 ? callsIn(line) : context.flatMap(callsIn);
    const isAbout = subjects.some((name) => this.#subjects.has(name));
    const isGiven = ([a, b]: readonly [string, string]): boolean =>
      (isAbout && (this.#updatesTests || inside(this.#tokens, only(b, a)))) ||
      this.#swaps.some((swap) => inside(swap, only(a, b)) && inside(swap, only(b, a)));
    return changed.length > 0 && changed.every(isGiven);
  }
}

import { isAscii } from "node:buffer";
import { countNewlines, NEWLINE } from "./corpus.ts";
import { chooseNeedles, type Needle, type Sample } from "./needles.ts";
import { requiredLiterals } from "./required-literals.ts";
import type { Window } from "./windows.ts";

const CARRIAGE_RETURN = 13;

export interface Pattern {
  source: string;
  flags: string;
}

/** A regex, made ready to try on each line. Lines that lack a literal that it needs are passed over unread. */
export class LinePattern {
  readonly regex: RegExp;
  /** The same, for going on from a position. */
  readonly global: RegExp;
  readonly needles: Needle[];

  constructor({ source, flags }: Pattern, sample: (lowerCase: boolean) => Sample) {
    // Within a line, a dot should match anything: a progress bar leaves carriage returns in mid-line.
    this.regex = new RegExp(source, `${flags.replace(/[gymds]/g, "")}s`);
    this.global = new RegExp(source, `${this.regex.flags}g`);
    const requirements = requiredLiterals(this.regex);
    if (requirements.some((literals) => literals.every((literal) => literal.includes("\n")))) {
      throw new Error("A pattern is tried on one line at a time, so \\n never matches. Use $, or grep with `around`.");
    }
    this.needles = chooseNeedles(requirements, sample(this.regex.ignoreCase));
  }
}

/** One pass of a pattern over consecutive windows. */
export class LineMatcher {
  readonly #pattern: LinePattern;
  /** Whether each match in a line counts, or only the first. */
  readonly #every: boolean;
  #bytes: Buffer = Buffer.alloc(0);
  #text: string | undefined;
  #lineStart = 0;
  #counted = { upTo: 0, lines: 0 };
  /** Of the enormous line being read: whether it has matched, and how far the last match ran into the next stretch. */
  #long = { start: -1, matched: false, overrun: 0 };

  constructor(pattern: LinePattern, every = false) {
    this.#pattern = pattern;
    this.#every = every;
  }

  count(window: Window): number {
    const { regex } = this.#pattern;
    let count = 0;
    if (window.stretch) this.matches(window, () => count++);
    else this.#candidates(window, (line) => regex.test(line) && count++);
    return count;
  }

  matches(window: Window, visit: (match: RegExpExecArray) => void): void {
    const { regex, global } = this.#pattern;
    if (window.stretch) this.#matchStretch(window, window.stretch, visit);
    else if (this.#every) {
      this.#candidates(window, (line) => {
        global.lastIndex = 0;
        for (let match = next(global, line); match; match = next(global, line)) visit(match);
      });
    } else {
      this.#candidates(window, (line) => {
        const match = regex.exec(line);
        if (match) visit(match);
      });
    }
  }

  /** During a visit: how many lines of the window come before the match's. */
  get linesBefore(): number {
    const counted = this.#counted;
    counted.lines += countNewlines(this.#latin1, counted.upTo, this.#lineStart);
    counted.upTo = this.#lineStart;
    return counted.lines;
  }

  #begin(bytes: Buffer): void {
    this.#bytes = bytes;
    this.#text = undefined;
    this.#lineStart = 0;
    this.#counted = { upTo: 0, lines: 0 };
  }

  /** The window with one character for each byte. Making it costs as much as reading it did. */
  get #latin1(): string {
    this.#text ??= this.#bytes.toString("latin1");
    return this.#text;
  }

  get #haystack(): Buffer | string {
    return this.#pattern.regex.ignoreCase ? this.#latin1.toLowerCase() : this.#bytes;
  }

  #candidates({ bytes }: Window, visit: (line: string) => unknown): void {
    this.#begin(bytes);
    if (this.#pattern.needles.length > 0) this.#linesWithNeedle(bytes, visit);
    else this.#everyLine(bytes, visit);
  }

  #everyLine(bytes: Buffer, visit: (line: string) => unknown): void {
    const text = this.#latin1;
    const ascii = isAscii(bytes);
    for (let start = 0; start < text.length; ) {
      const newline = text.indexOf("\n", start);
      const after = newline < 0 ? text.length : newline;
      const end = bytes[after - 1] === CARRIAGE_RETURN ? after - 1 : after;
      this.#lineStart = start;
      visit(ascii ? text.slice(start, end) : bytes.toString("utf8", start, end));
      start = after + 1;
    }
  }

  #linesWithNeedle(bytes: Buffer, visit: (line: string) => unknown): void {
    const { needles } = this.#pattern;
    const haystack = this.#haystack;
    const found = needles.map(() => -1);
    for (let from = 0; from < bytes.length; ) {
      let at = bytes.length;
      for (let index = 0; index < needles.length; index++) {
        if ((found[index] as number) < from) found[index] = (needles[index] as Needle).find(haystack, from);
        at = Math.min(at, found[index] as number);
      }
      if (at === bytes.length) return;
      const newline = bytes.indexOf(NEWLINE, at);
      const after = newline < 0 ? bytes.length : newline;
      this.#lineStart = at === from ? at : bytes.lastIndexOf(NEWLINE, at - 1) + 1;
      visit(bytes.toString("utf8", this.#lineStart, bytes[after - 1] === CARRIAGE_RETURN ? after - 1 : after));
      from = after + 1;
    }
  }

  #matchStretch(
    { bytes }: Window,
    { from, to, lineStart }: NonNullable<Window["stretch"]>,
    visit: (match: RegExpExecArray) => void,
  ): void {
    const { global, needles } = this.#pattern;
    if (this.#long.start !== lineStart) this.#long = { start: lineStart, matched: false, overrun: 0 };
    const long = this.#long;
    const { overrun } = long;
    long.overrun = 0;
    if (long.matched && !this.#every) return;
    this.#begin(bytes);
    const haystack = this.#haystack;
    if (needles.length > 0 && needles.every((needle) => needle.find(haystack, 0) === bytes.length)) return;

    const lengthTo = (index: number): number => (isAscii(bytes) ? index : bytes.toString("utf8", 0, index).length);
    const ownEnd = to === bytes.length ? Number.POSITIVE_INFINITY : lengthTo(to);
    const whole = bytes.toString();
    const text = to === bytes.length ? whole.slice(0, whole.length - lineEndLength(whole)) : whole;
    global.lastIndex = lengthTo(from) + overrun;
    for (let match = next(global, text); match && match.index < ownEnd; match = next(global, text)) {
      const reach = match.index + match[0].length;
      // `$` would take the end of the stretch for the end of the line.
      if (reach === text.length && to < bytes.length && global.source.includes("$")) return;
      long.matched = true;
      long.overrun = Math.max(0, reach - ownEnd);
      visit(match);
      if (!this.#every) return;
    }
  }
}

function lineEndLength(line: string): number {
  return /\r?\n?$/.exec(line.slice(-2))?.[0].length ?? 0;
}

/** Like `exec`, but it steps over an empty match, which would otherwise be found for ever. */
function next(global: RegExp, text: string): RegExpExecArray | null {
  const match = global.exec(text);
  if (match?.[0] === "") global.lastIndex += (text.codePointAt(match.index) ?? 0) > 0xffff ? 2 : 1;
  return match;
}

import type { Corpus } from "./corpus.ts";
import { LineMatcher, LinePattern, type Pattern } from "./line-matcher.ts";
import { Sample } from "./needles.ts";
import { merged, type Span } from "./spans.ts";
import { type Window, windows } from "./windows.ts";

const SAMPLE = { places: 16, bytes: 2048 };
const MOST_PATTERNS_KEPT = 64;
const MOST_KEYS = 500_000;
const MOST_KEY_CHARACTERS = 64_000_000;

export interface Hit {
  file: string;
  line: number;
  text: string;
  /** The pattern's captures, if it has any. */
  groups?: (string | undefined)[];
}

/** Counts, searches and groups lines as they stream past. `onRead` hears of every stretch of input that is covered. */
export class LineQueries {
  readonly #corpus: Corpus;
  readonly #onRead: (span: Span) => void;
  readonly #patterns = new Map<string, LinePattern>();
  readonly #samples = new Map<boolean, Sample>();

  constructor(corpus: Corpus, onRead: (span: Span) => void) {
    this.#corpus = corpus;
    this.#onRead = onRead;
  }

  count(spans: readonly Span[], pattern: Pattern): number {
    const matcher = this.#matcher(pattern, false);
    let count = 0;
    for (const window of this.windows(spans)) count += matcher.count(window);
    return count;
  }

  /** The hits of one window at a time. Of a line longer than `longest`, a hit shows the part around the match. */
  *hits(spans: readonly Span[], pattern: Pattern, longest: number): Generator<Hit[]> {
    const matcher = this.#matcher(pattern, pattern.flags.includes("g"));
    for (const window of this.windows(spans)) {
      const hits: Hit[] = [];
      let firstLine: number | undefined;
      matcher.matches(window, (match) => {
        firstLine ??= this.#corpus.lineAt(window.file, window.start);
        const text = excerpt(match, window.stretch ? Math.min(longest, 500) : longest);
        const hit: Hit = { file: window.file.name, line: firstLine + matcher.linesBefore, text };
        if (match.length > 1) hit.groups = match.slice(1);
        hits.push(hit);
      });
      if (hits.length > 0) yield hits;
    }
  }

  /** How often each capture occurs, the commonest first. Several captures make one key, joined by spaces. */
  tally(spans: readonly Span[], pattern: Pattern): [string, number][] {
    const matcher = this.#matcher(pattern, pattern.flags.includes("g"));
    const entries = new Map<string, [string, number]>();
    let characters = 0;
    const add = (match: RegExpExecArray): void => {
      const key = match.length > 2 ? joined(match) : (match[match.length - 1] ?? "");
      const entry = entries.get(key);
      if (entry) return void entry[1]++;
      characters += key.length;
      if (entries.size >= MOST_KEYS || characters > MOST_KEY_CHARACTERS) {
        throw new RangeError(
          `tally stopped at ${entries.size} different keys. Capture less, or tally in turns, by the key's first character.`,
        );
      }
      const own = detached(key);
      entries.set(own, [own, 1]);
    };
    for (const window of this.windows(spans)) matcher.matches(window, add);
    return [...entries.values()].sort((a, b) => b[1] - a[1]);
  }

  *windows(spans: readonly Span[]): Generator<Window> {
    for (const window of windows(this.#corpus, spans)) {
      this.#onRead([window.start, window.start + window.bytes.length]);
      yield window;
    }
  }

  sample(lowerCase: boolean): Sample {
    const known = this.#samples.get(lowerCase);
    if (known) return known;
    const corpus = this.#corpus;
    const places = Array.from({ length: SAMPLE.places }, (_, place): Span => {
      const start = Math.floor((corpus.size * place) / SAMPLE.places);
      return [start, Math.min(corpus.size, start + SAMPLE.bytes)];
    });
    const read = [...corpus.pieces(merged(places))].map(({ file, start, end }) => corpus.read(file, start, end));
    const text = Buffer.concat(read).toString("latin1");
    const sample = new Sample(lowerCase ? text.toLowerCase() : text);
    this.#samples.set(lowerCase, sample);
    return sample;
  }

  #matcher(pattern: Pattern, every: boolean): LineMatcher {
    const key = `${pattern.flags}/${pattern.source}`;
    const ready = this.#patterns.get(key) ?? new LinePattern(pattern, (lowerCase) => this.sample(lowerCase));
    if (this.#patterns.size >= MOST_PATTERNS_KEPT) this.#patterns.clear();
    this.#patterns.set(key, ready);
    return new LineMatcher(ready, every);
  }
}

function joined(match: RegExpExecArray): string {
  let key: string | undefined;
  for (let index = 1; index < match.length; index++) {
    const group = match[index];
    if (group !== undefined) key = key === undefined ? group : `${key} ${group}`;
  }
  return key ?? "";
}

function excerpt({ input, index }: RegExpExecArray, longest: number): string {
  if (input.length <= longest) return input;
  const start = index < longest * 0.8 ? 0 : index - Math.floor(longest / 4);
  return `${start > 0 ? "…" : ""}${input.slice(start, start + longest)}${start + longest < input.length ? "…" : ""}`;
}

/** A slice keeps its whole window alive. A copy does not. */
export function detached<Value>(value: Value): Value {
  return JSON.parse(JSON.stringify(value));
}

import { type Corpus, endOf, type InputFile, NEWLINE, type Piece } from "./corpus.ts";
import type { LineQueries } from "./line-queries.ts";
import { asBytes, Needle } from "./needles.ts";
import type { Span } from "./spans.ts";

const PASSAGE_BYTES = 1024;
/** A passage grows by up to this much on each side, to hold whole lines. */
const MOST_GROWTH = 400;
const MOST_TERMS = 24;
/** BM25's k1. Passages are all one length, so there is no b. */
const SATURATION = 1.2;
const MOST_COUNTED = 4;
const FILLER = new Set(
  "a an and are at by did do does for from how in is it of on or that the this to was what when where which who why with".split(
    " ",
  ),
);

export interface Passage extends Piece {
  score: number;
}

/**
 * The passages that best match some words, by BM25, in one pass and with no index. A score depends only on how often
 * each term occurs, so of the passages with the same counts only the first `limit` need be kept.
 */
export function searchKeywords(
  corpus: Corpus,
  queries: LineQueries,
  { spans, query, limit }: { spans: readonly Span[]; query: string; limit: number },
): Passage[] {
  const terms = termsOf(query);
  const needles = terms.map((forms) => forms.map((form) => new Needle(form, queries.sample(true))));
  const byCounts = new Map<string, Piece[]>();
  const passagesWith = terms.map(() => 0);
  let passages = 0;

  for (const { file, start, bytes, stretch } of queries.windows(spans)) {
    const text = bytes.toString("latin1");
    const lower = text.toLowerCase();
    const [from, to] = [stretch?.from ?? 0, stretch?.to ?? text.length];
    const slots = Math.ceil((to - from) / PASSAGE_BYTES);
    const counts = Buffer.alloc(slots * terms.length);
    const matched = new Set<number>();
    for (const [term, forms] of needles.entries()) {
      for (const needle of forms) {
        for (let at = needle.find(lower, from); at < to; at = needle.find(lower, at + needle.literal.length)) {
          if (!startsWord(text, at)) continue;
          const slot = Math.floor((at - from) / PASSAGE_BYTES);
          const count = counts[slot * terms.length + term] ?? 0;
          if (count === 0) passagesWith[term] = (passagesWith[term] ?? 0) + 1;
          if (count < MOST_COUNTED) counts[slot * terms.length + term] = count + 1;
          matched.add(slot);
        }
      }
    }
    passages += slots;
    for (const slot of matched) {
      const key = counts.toString("latin1", slot * terms.length, (slot + 1) * terms.length);
      const alike = byCounts.get(key) ?? [];
      const first = from + slot * PASSAGE_BYTES;
      if (alike.length < limit) {
        alike.push({ file, start: start + first, end: start + Math.min(to, first + PASSAGE_BYTES) });
      }
      byCounts.set(key, alike);
    }
  }

  const weights = passagesWith.map((count) => Math.log(1 + (passages - count + 0.5) / (count + 0.5)));
  const scoreOf = (counts: string): number =>
    weights.reduce((sum, weight, term) => {
      const count = counts.charCodeAt(term);
      return sum + (weight * count * (SATURATION + 1)) / (count + SATURATION);
    }, 0);
  return [...byCounts]
    .map(([counts, pieces]) => ({ pieces, score: Number(scoreOf(counts).toFixed(2)) }))
    .sort((a, b) => b.score - a.score)
    .slice(0, limit)
    .flatMap(({ pieces, score }) => pieces.map((piece) => ({ ...piece, score })))
    .slice(0, limit)
    .map((passage) => ({ ...passage, ...inWholeLines(corpus, passage.file, passage) }));
}

/** Each word's spellings as lowered bytes. A word matches the start of a word, so only its ending need be dropped. */
function termsOf(query: string): string[][] {
  const words = query.toLowerCase().match(/[\p{L}\p{N}\p{M}]+/gu) ?? [];
  const telling = words.filter((word) => !FILLER.has(word));
  const stems = (telling.length > 0 ? telling : words).map((word) => word.replace(/(?<=.{4})(ing|ed|es|s)$/, ""));
  if (stems.length === 0) throw new Error("search takes words. For punctuation, use grep.");
  return [...new Set(stems)].slice(0, MOST_TERMS).map((stem) => {
    const spellings = [stem, stem.toUpperCase(), stem.replace(/^./u, (letter) => letter.toUpperCase())];
    return [...new Set(spellings.map((spelling) => asBytes(spelling).toLowerCase()))];
  });
}

/** After anything but an ASCII letter, or at the hump of a camelCase name. */
function startsWord(text: string, at: number): boolean {
  const [before, first] = [text.charCodeAt(at - 1), text.charCodeAt(at)];
  const isLower = (code: number): boolean => code >= 97 && code <= 122;
  return !isLower(before | 32) || !isLower(first | 32) || (isLower(before) && !isLower(first));
}

function inWholeLines(corpus: Corpus, file: InputFile, { start, end }: Piece): { start: number; end: number } {
  const before = corpus.read(file, Math.max(file.start, start - MOST_GROWTH), start);
  const after = corpus.read(file, end - 1, Math.min(endOf(file), end + MOST_GROWTH));
  return {
    start: start - before.length + before.lastIndexOf(NEWLINE) + 1,
    end: end - 1 + (after.indexOf(NEWLINE) + 1 || after.length),
  };
}

import { countNewlines } from "./corpus.ts";
import type { Requirement } from "./required-literals.ts";

/** V8 finds a string this short with memchr on its first byte, which is quickest when that byte is rare. */
const PROBE_LENGTH = 6;
const LONGEST_NEEDLE = 32;

/** Rough costs in nanoseconds, to choose between ways of searching. */
const COST = { byte: 0.02, rareByte: 8, probeHit: 60, candidate: 350, line: 60, byteTried: 0.5 };

/** A literal to look for, in bytes or in text that has one character for each byte. */
export class Needle {
  readonly literal: string;
  /** What searching the sample for it would cost. */
  readonly cost: number;
  readonly #probe: string;
  readonly #probeBytes: Buffer;
  readonly #lead: number;

  constructor(literal: string, sample: Sample) {
    this.literal = literal;
    const leads = Array.from(literal, (_, lead) => lead);
    const rarest = leads.sort((a, b) => sample.frequency(literal, a) - sample.frequency(literal, b)).slice(0, 3);
    const options = rarest.map((lead) => {
      const probe = literal.slice(lead, lead + PROBE_LENGTH);
      const cost = sample.frequency(literal, lead) * COST.rareByte + sample.occurrences(probe) * COST.probeHit;
      return { lead, probe, cost };
    });
    const best = options.reduce((a, b) => (b.cost < a.cost ? b : a));
    this.#probe = best.probe;
    this.#probeBytes = Buffer.from(best.probe, "latin1");
    this.#lead = best.lead;
    this.cost = best.cost + sample.text.length * COST.byte + sample.occurrences(literal) * COST.candidate;
  }

  /** Where it next begins, or the text's length. */
  find(text: string | Buffer, from: number): number {
    if (typeof text !== "string") return this.#findInBytes(text, from);
    for (let at = text.indexOf(this.#probe, from + this.#lead); at >= 0; at = text.indexOf(this.#probe, at + 1)) {
      if (text.startsWith(this.literal, at - this.#lead)) return at - this.#lead;
    }
    return text.length;
  }

  #findInBytes(bytes: Buffer, from: number): number {
    const { literal } = this;
    const [probe, lead] = [this.#probeBytes, this.#lead];
    for (let at = bytes.indexOf(probe, from + lead); at >= 0; at = bytes.indexOf(probe, at + 1)) {
      let same = 0;
      while (same < literal.length && bytes[at - lead + same] === literal.charCodeAt(same)) same++;
      if (same === literal.length) return at - lead;
    }
    return bytes.length;
  }
}

/** Some of the input, to learn which bytes are rare in it. */
export class Sample {
  readonly text: string;
  readonly #frequencies = new Uint32Array(256);

  constructor(text: string) {
    this.text = text;
    for (const byte of Buffer.from(text, "latin1")) this.#frequencies[byte] = (this.#frequencies[byte] ?? 0) + 1;
  }

  frequency(literal: string, index: number): number {
    return this.#frequencies[literal.charCodeAt(index)] ?? 0;
  }

  occurrences(literal: string): number {
    return this.text.split(literal).length - 1;
  }
}

/** The UTF-8 of `text`, with one character for each byte. */
export function asBytes(text: string): string {
  return Buffer.from(text).toString("latin1");
}

/** The cheapest requirement to search for, or none where trying the pattern on every line would be as quick. */
export function chooseNeedles(requirements: Requirement[], sample: Sample): Needle[] {
  let best = {
    needles: [] as Needle[],
    cost: countNewlines(sample.text) * COST.line + sample.text.length * COST.byteTried,
  };
  for (const requirement of requirements) {
    const needles = requirement.map((literal) => new Needle(asBytes(literal).slice(0, LONGEST_NEEDLE), sample));
    const cost = needles.reduce((sum, needle) => sum + needle.cost, 0);
    if (cost < best.cost) best = { needles, cost };
  }
  return best.needles;
}

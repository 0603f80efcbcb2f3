import { hash } from "node:crypto";
import type { CodeSignature } from "../pattern.ts";
import { rounded } from "../quality.ts";
import { overlap, wordsOf } from "../words.ts";

const BANDS = 4;
const MOST_NAME_WORDS = 3;
const MOST_TEXT_WORDS = 24;

/** A signature in the form that is compared. */
export interface Features {
  name: string;
  words: string[];
  parameters: string[];
  types: string[];
  returns: string;
  calls: string[];
  cyclomatic: number;
  cognitive: number;
  hash?: string | undefined;
  sketch?: number[] | undefined;
}

export function featuresOf(signature: CodeSignature): Features {
  const { functionName = "", parameters, returnType = "", dependencies, complexity } = signature;
  return {
    name: functionName,
    words: wordsOf(functionName),
    parameters: [...new Set(parameters.map(({ name }) => name))],
    types: parameters.map(({ type, optional }) => `${type.replace(/\s+/g, "")}${optional ? "?" : ""}`),
    returns: returnType.replace(/\s+/g, ""),
    calls: [...new Set(dependencies)].sort(),
    cyclomatic: complexity.cyclomaticComplexity,
    cognitive: complexity.cognitiveComplexity,
    hash: signature.hash,
    sketch: signature.sketch,
  };
}

const nearness = (a: number, b: number): number => (Math.min(a, b) + 1) / (Math.max(a, b) + 1);

function agreement<Item>(these: readonly Item[], those: readonly Item[], otherwise = 0): number {
  let same = 0;
  for (let index = 0; index < Math.min(these.length, those.length); index++)
    same += these[index] === those[index] ? 1 : otherwise;
  return these.length + those.length === 0 ? 1 : same / Math.max(these.length, those.length);
}

/** From 0 to 1. Names count for 0.15, so a renamed function still scores 0.85. */
export function similarityOf(a: Features, b: Features): number {
  const outside = 0.7 * agreement(a.types, b.types, 0.3) + 0.3 * Number(a.returns === b.returns);
  const complexity = (nearness(a.cyclomatic, b.cyclomatic) + nearness(a.cognitive, b.cognitive)) / 2;
  const calls = overlap(a.calls, b.calls);
  const stated = 0.25 * outside + 0.1 * complexity + 0.2 * calls;
  const body =
    a.sketch && b.sketch ? 0.9 * agreement(a.sketch, b.sketch) + 0.1 * Number(a.hash === b.hash) : stated / 0.55;
  const names =
    0.04 * Number(a.name === b.name) + 0.08 * overlap(a.words, b.words) + 0.03 * overlap(a.parameters, b.parameters);
  return rounded(stated + 0.3 * body + names);
}

/** What prose says of functions: the names and the words in it. */
export interface Mentions {
  names: string[];
  words: string[];
}

export function mentionsIn(text: string): Mentions {
  const looksLikeCode = (name: string): number =>
    Number(/.[A-Z_]/.test(name) || text.includes(`${name}(`) || text.includes(`\`${name}\``));
  const names = [...new Set(text.match(/[A-Za-z_$][\w$]{2,}/g))].slice(0, 500);
  return {
    names: names.sort((a, b) => looksLikeCode(b) - looksLikeCode(a)).slice(0, MOST_TEXT_WORDS),
    words: wordsOf(text).slice(0, MOST_TEXT_WORDS),
  };
}

/** How far the prose names the function. A longer name is less likely to be there by chance. */
export function relevanceOf({ names, words }: Mentions, { name, words: own }: Features): number {
  const shared = own.filter((word) => words.includes(word)).length;
  return rounded(0.4 * Number(names.includes(name)) + (0.6 * shared) / (own.length + 1));
}

/** 48 bits, which both databases hold exactly and JavaScript can count to. */
export const indexKey = (bank: string, term: string): number =>
  Number.parseInt(hash("sha1", `${bank}\n${term}`).slice(0, 12), 16);

/** What the index files a function under, from the most telling to the least. */
export function termsOf({ name, words, types, returns, calls, cyclomatic, cognitive, sketch }: Features): string[] {
  const outside = `${types.join()}>${returns}`;
  const bands = sketch
    ? Array.from({ length: BANDS }, (_, band) => `band ${band} ${sketch.slice(band * 2, band * 2 + 2)}`)
    : [];
  return [
    `name ${name}`,
    ...(sketch ? [`body ${sketch}`] : []),
    `stated ${outside} ${cyclomatic} ${cognitive} ${calls}`,
    ...bands,
    ...words.slice(0, MOST_NAME_WORDS).map((word) => `word ${word}`),
    `outside ${outside}`,
    `size ${types.length} ${cyclomatic}`,
  ];
}

/** Every function is also filed under this, so that a bank that has patterns always offers some. */
export const ANY_TERM = "any";

export const termsIn = ({ names, words }: Mentions): string[] => [
  ...names.map((name) => `name ${name}`),
  ...words.map((word) => `word ${word}`),
];

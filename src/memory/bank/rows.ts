import type { Redactor } from "../../base/redactor.ts";
import type { StoredPattern } from "../../store/pattern-queries.ts";
import type { PatternEntry } from "../../store/pattern-writes.ts";
import { digest, type TestPattern } from "../pattern.ts";
import type { Fingerprints } from "../syntax/fingerprints.ts";
import { ANY_TERM, featuresOf, indexKey, termsOf } from "./similarity.ts";
import { recordFor, standingOf, type UsageRecord } from "./usage.ts";

/** Runners join a suite's title to a test's in different ways. */
const plainTitle = (title: string): string => title.replace(/\s+(?:[>›]\s+)?/g, " ").trim();

export const titleTerm = (title: string, file = ""): string => `title ${file} ${plainTitle(title)}`;

export const uidOf = (bank: string, id: string): string => digest(bank, id);

export function entryOf(
  bank: string,
  pattern: TestPattern,
  fingerprints: Fingerprints | undefined,
  redactor: Redactor,
): PatternEntry {
  const { id, framework, patternType, codeSignature, metadata } = pattern;
  const features = featuresOf(codeSignature);
  const body = redactor.stringify(features);
  const { file, titles = [[metadata.name]] } = metadata.source ?? {};
  const names = titles.flatMap((path) => [path.join(" "), path.at(-1) ?? ""]);
  const aliases = [
    ...[...new Set(names)].flatMap((name) => [titleTerm(name), titleTerm(name, file)]),
    ...(fingerprints ? [`code ${fingerprints.code}`, `shape ${fingerprints.shape}`] : []),
  ];
  const group_id = digest(bank, framework, patternType, body);
  return {
    uid: uidOf(bank, id),
    group_id,
    file: file ?? null,
    framework,
    type: patternType,
    body: redactor.stringify(pattern),
    standing: (before) => standingOf(recordFor(pattern, before === undefined ? undefined : JSON.parse(before))),
    group: { body, keys: [...termsOf(features), ANY_TERM].map((term) => indexKey(bank, term)) },
    aliases: aliases.map((term) => indexKey(bank, term)),
  };
}

export function patternOf({ body, record }: Pick<StoredPattern, "body" | "record">): TestPattern {
  const pattern: TestPattern = JSON.parse(body);
  const { quality, usage }: UsageRecord = JSON.parse(record);
  return { ...pattern, metadata: { ...pattern.metadata, quality, usage } };
}

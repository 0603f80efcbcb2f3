const COMMON = new Set(
  "a an and are as at be by for from has have if in is it its must not of on or should so that the then this to was when will with".split(
    " ",
  ),
);

/** The distinct words of prose or of identifiers, in lower case and without plural endings. */
export function wordsOf(text: string): string[] {
  const words = text.match(/\p{Lu}?\p{Ll}+|\p{Lu}+(?!\p{Ll})|\p{Lo}{1,2}/gu) ?? [];
  const plain = words.map((word) => word.toLowerCase()).filter((word) => !COMMON.has(word));
  return [...new Set(plain.map((word) => word.replace(/(?<=..[^s])s$/, "")))];
}

/** The share of their distinct items that two lists have in common. Two empty lists are alike. */
export function overlap(these: readonly string[], those: readonly string[]): number {
  if (these.length + those.length === 0) return 1;
  let shared = 0;
  for (const item of these) if (those.includes(item)) shared++;
  return shared / (these.length + those.length - shared);
}

import { type AST, parseRegExpLiteral } from "@eslint-community/regexpp";

/** At least one of these strings is in every line that the pattern matches. */
export type Requirement = string[];

const MOST_ALTERNATIVES = 16;

/** What a line must hold to match, each requirement enough to rule lines out. Lower case if the pattern ignores case. */
export function requiredLiterals(regex: RegExp): Requirement[] {
  const { ignoreCase, flags, source } = regex;
  const unicode = /[uv]/.test(flags);
  const literalOf = (value: number): string | undefined => {
    // These stand for half a character or for invalid bytes, so their UTF-8 is not in the file.
    if ((value >= 0xd800 && value <= 0xdfff) || value === 0xfffd) return undefined;
    const character = String.fromCodePoint(value);
    if (!ignoreCase) return character;
    // Under Unicode folding, k and s also match the Kelvin sign and the long s.
    return value > 0x7f || (unicode && /[ks]/i.test(character)) ? undefined : character.toLowerCase();
  };

  function ofSequence(elements: AST.Element[]): Requirement[] {
    const found: Requirement[] = [];
    let run = "";
    for (const element of elements) {
      const literal = element.type === "Character" ? literalOf(element.value) : undefined;
      if (literal === undefined) found.push(...(run ? [[run]] : []), ...ofElement(element));
      run = literal === undefined ? "" : run + literal;
    }
    return run ? [...found, [run]] : found;
  }

  function ofElement(element: AST.Element): Requirement[] {
    if (element.type === "Quantifier") return element.min > 0 ? ofSequence([element.element]) : [];
    const plainGroup = element.type === "CapturingGroup" || (element.type === "Group" && !element.modifiers);
    return plainGroup ? ofAlternatives(element.alternatives) : [];
  }

  function ofAlternatives(alternatives: AST.Alternative[]): Requirement[] {
    const each = alternatives.map(({ elements }) => ofSequence(elements));
    if (each.length === 1) return each.flat();
    if (each.some((requirements) => requirements.length === 0)) return [];
    const either = each.flatMap((requirements) => requirements.toSorted((a, b) => shortest(b) - shortest(a))[0] ?? []);
    return either.length <= MOST_ALTERNATIVES ? [either] : [];
  }

  return ofAlternatives(parseRegExpLiteral(`/${source}/${flags}`).pattern.alternatives);
}

function shortest(requirement: Requirement): number {
  return Math.min(...requirement.map(({ length }) => length));
}

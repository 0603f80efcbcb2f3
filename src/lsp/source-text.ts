import { escapeRegExp } from "../base/escape-regexp.ts";
import { type Document, type Spot, WORD_CHARACTER } from "./document.ts";
import type { Syntax } from "./server-spec.ts";

export const LINE_COMMENT = String.raw`//[^\r\n]*`;
export const BLOCK_COMMENT = String.raw`/\*[\s\S]*?(?:\*/|$)`;
/** A repeated group would overflow the stack on a generated file's string of a million escapes. */
export const UNESCAPED = String.raw`(?<!\\)(?:\\\\)*`;
export const quoted = (quote: string): string => String.raw`${quote}[^\r\n]*?${UNESCAPED}${quote}`;
/** Words that stand for a symbol without naming it. */
export const NOT_NAMES = new Set(["", "this", "super", "self", "Self", "default", "constructor"]);
export const blanked = (text: string): string => " ".repeat(text.length);

/** Blanks out whatever one of the patterns matches. */
export function blanking(...patterns: string[]): Syntax["withoutProse"] {
  const pattern = new RegExp(patterns.join("|"), "g");
  return (text) => text.replace(pattern, blanked);
}

/** What stands before a name that is being used, and never before one that is being declared. */
const USE =
  /(?:(?<!\b(?:self|this|cls|exports|prototype)|\.\.)\.|[=![+/|?<-]|\b(?:new|extends|implements|return|await|typeof|raise))[ \t]*$/;

interface Views {
  /** The text with comments and strings blanked out. */
  code: string;
  /** The same, less the imports. */
  body: string;
}

const viewsByDocument = new WeakMap<Document, Views>();

function viewsOf(document: Document, syntax: Syntax): Views {
  let views = viewsByDocument.get(document);
  if (!views) {
    const code = syntax.withoutProse(document.text);
    views = { code, body: syntax.imports ? code.replace(syntax.imports, blanked) : code };
    viewsByDocument.set(document, views);
  }
  return views;
}

export function wholeWord(word: string): RegExp {
  // A pattern that starts with plain text is searched for many times faster.
  const text = escapeRegExp(word);
  return new RegExp(`${text}(?<!${WORD_CHARACTER}${text})(?!${WORD_CHARACTER})`, "gu");
}

/** Where the pattern matches outside comments and strings. */
export function mentionsIn(document: Document, syntax: Syntax, pattern: RegExp): Spot[] {
  return matchesIn(document, pattern).filter((spot) => !isInProse(spot, syntax));
}

export function matchesIn(document: Document, pattern: RegExp): Spot[] {
  return Array.from(document.text.matchAll(pattern), ({ index }) => ({ document, offset: index }));
}

export function isInProse({ document, offset }: Spot, syntax: Syntax): boolean {
  return viewsOf(document, syntax).code[offset] !== document.text[offset];
}

export function isInImport({ document, offset }: Spot, syntax: Syntax): boolean {
  const { code, body } = viewsOf(document, syntax);
  return code[offset] !== body[offset];
}

export function mayDeclare(spot: Spot, syntax: Syntax): boolean {
  return !isInImport(spot, syntax) && !USE.test(spot.document.text.slice(Math.max(0, spot.offset - 20), spot.offset));
}

/** As in `value.name` or `pointer->name`. */
export function isAfterDot({ document, offset }: Spot): boolean {
  return /(?:(?<!\.)\.|->)$/.test(document.text.slice(Math.max(0, offset - 2), offset));
}

/** The name before the spot and its separator, as `os` is before `path` in `os.path`. Empty where there is none. */
export function qualifierOf({ document, offset }: Spot, separator: string): string {
  return document.text.endsWith(separator, offset) ? document.wordAt(offset - separator.length).word : "";
}

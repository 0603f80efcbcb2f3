import type { DocumentSymbol, Range, SymbolInformation } from "vscode-languageserver-protocol";
import type { Document, Spot } from "./document.ts";
import type { Inquiry } from "./inquiry.ts";
import type { Place } from "./questions.ts";
import type { Session } from "./session.ts";
import { isInImport, isInProse, wholeWord } from "./source-text.ts";
import { uriOf } from "./uris.ts";

const KINDS = (
  "file module namespace package class method property field constructor enum interface function variable " +
  "constant string number boolean array object key null enum-member struct event operator type-parameter"
).split(" ");
/** What is declared inside one of these is a detail of it, and a name means that only if it fits nothing else. */
const BODIES = new Set(["function", "method", "constructor", "variable", "constant", "property"]);

export const kindName = (kind: number): string => KINDS[kind - 1] ?? "symbol";

export interface Declared {
  /** Its own name last, after those of what holds it. */
  path: string[];
  kind: string;
  isLocal: boolean;
  spot: Spot;
  /** Where its body ends, if that is known. */
  end?: number;
}

export function placeOfDeclared(inquiry: Inquiry, { spot, path, kind }: Declared): Place {
  return { ...inquiry.place(spot), name: path.join("."), kind };
}

/** `Parser.parse`, `Parser::parse`, `(*Parser[T]).parse` and `Parser#parse()` all give the same two names. */
export function namesIn(qualified: string): string[] {
  let plain = qualified.trim().replace(/(?<=[^\s.:])\(.*\)$/, "");
  for (let depth = 0; depth < 5; depth++) plain = plain.replace(/<[^<>]*>|\[[^[\]]*\]/g, "");
  return plain
    .replace(/[()*&!]/g, "")
    .split(/::|[./#]/)
    .map((name) => name.trim())
    .filter(Boolean);
}

/** Everything that a file declares, in the order of the file. */
export function outlineOf(inquiry: Inquiry, session: Session, document: Document): Promise<Declared[]> {
  return inquiry.remember(session, `outline ${document.path}`, async () => {
    if (session.spec.findsNames !== "outlines") session.files.open(document.path);
    const symbols = await inquiry.request<(DocumentSymbol | SymbolInformation)[] | null>(
      session,
      "textDocument/documentSymbol",
      { textDocument: { uri: uriOf(document.path) } },
    );
    const declared: Declared[] = [];
    const visit = (symbol: DocumentSymbol, outer: string[], isLocal: boolean): void => {
      const implemented = /^impl\b(?:.* for )?(.*)$/.exec(symbol.name)?.[1];
      // Such as a callback, which a server names after the call that it is passed to.
      const isAnonymous = !implemented && /^<|["'`]|\) callback$/.test(symbol.name);
      const names = isAnonymous ? [] : namesIn(implemented ?? symbol.name);
      const path = [...outer, ...(implemented ? names.slice(-1) : names)];
      const kind = kindName(symbol.kind);
      const spot = nameWithin(session, document, names.at(-1) ?? "", symbol.selectionRange);
      if (names.length > 0 && !implemented && !isInImport(spot, session.spec.syntax)) {
        declared.push({ path, kind, isLocal, spot, end: session.offsetOf(document, symbol.range.end) });
      }
      for (const child of symbol.children ?? []) visit(child, path, isLocal || BODIES.has(kind));
    };
    for (const symbol of asTree(symbols ?? [])) visit(symbol, [], false);
    return declared.sort((a, b) => a.spot.offset - b.spot.offset);
  });
}

/** Some servers give the range of a whole declaration in place of its name's. */
function nameWithin(session: Session, document: Document, name: string, range: Range): Spot {
  const [start, end] = [session.offsetOf(document, range.start), session.offsetOf(document, range.end)];
  if (document.text.startsWith(name, start) && end - start === name.length) return { document, offset: start };
  for (const { index } of document.text.slice(start, end).matchAll(wholeWord(name))) {
    const spot = { document, offset: start + index };
    const isDecorator = /^\s*@/.test(document.lineText(document.positionAt(spot.offset, "utf-16").line));
    if (!isInProse(spot, session.spec.syntax) && !isDecorator) return spot;
  }
  return { document, offset: start };
}

/** Nests a flat list by its ranges. */
function asTree(symbols: (DocumentSymbol | SymbolInformation)[]): DocumentSymbol[] {
  const top: DocumentSymbol[] = [];
  const open: DocumentSymbol[] = [];
  const flat = symbols.flatMap((symbol) => ("location" in symbol ? [symbol] : []));
  const compare = (a: Range["start"], b: Range["start"]): number => a.line - b.line || a.character - b.character;
  for (const { name, kind, location } of flat.sort((a, b) => compare(a.location.range.start, b.location.range.start))) {
    const { range } = location;
    const symbol: DocumentSymbol = { name, kind, range, selectionRange: range, children: [] };
    const holds = (outer: Range): boolean =>
      compare(outer.start, range.start) < 0 && compare(outer.end, range.end) >= 0;
    open.length = open.findLastIndex((outer) => holds(outer.range)) + 1;
    (open.at(-1)?.children ?? top).push(symbol);
    open.push(symbol);
  }
  return flat.length > 0 ? top : (symbols as DocumentSymbol[]);
}

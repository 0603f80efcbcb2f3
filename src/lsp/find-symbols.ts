import { extname, sep } from "node:path";
import type { SymbolInformation } from "vscode-languageserver-protocol";
import { InputError } from "../base/errors.ts";
import { escapeRegExp } from "../base/escape-regexp.ts";
import { NoServer } from "./catalog.ts";
import { type Document, type Spot, spotKey, WORD_CHARACTER } from "./document.ts";
import { compileAhead } from "./early.ts";
import type { Inquiry } from "./inquiry.ts";
import { type Declared, kindName, namesIn, outlineOf } from "./outline.ts";
import { NoRoom } from "./server-pool.ts";
import type { Session } from "./session.ts";
import { mayDeclare, mentionsIn, wholeWord } from "./source-text.ts";

const MAX_OUTLINES = 400;
/** Past this many candidates a name is ambiguous whichever of them are the same symbol. */
const MAX_COMPARED = 40;

interface Mentioned {
  document: Document;
  mentions: Spot[];
}

/** The symbols that a name fits. One, unless it is ambiguous. */
export async function symbolsNamed(inquiry: Inquiry, symbol: string, within?: Document): Promise<Declared[]> {
  const names = namesIn(symbol);
  const name = names.at(-1);
  if (!name) throw new InputError(`symbol: "${symbol}" is not a name. Give one such as Parser.parse.`);
  const files = within ? [within.path] : await inquiry.filesWith(name, "word");
  const mentioned = mentionedIn(inquiry, files, wholeWord(name));

  const declaring = (some: Mentioned[]): Promise<Declared[]> =>
    declaredIn(inquiry, some, name, (found) => found === name);
  const holder = names.slice(0, -1).findLast((qualifier) => qualifier !== "crate") ?? "";
  const near = mentioned.filter(({ document }) => document.path.includes(holder) || document.text.includes(holder));
  const fitting = (await declaring(near)).filter((declared) => fits(inquiry, declared, names));
  const exact = within ? fitting.filter(({ path }) => path.length === names.length) : [];
  const best = [exact, fitting.filter(({ isLocal }) => !isLocal), fitting].find((tier) => tier.length > 0);
  const found = await distinct(inquiry, best ?? usesOf(mentioned, names));
  if (found.length > 0) return found;

  const others = [...new Set((await declaring(mentioned)).map(({ path }) => path.join(".")))].slice(0, 10);
  const where = within ? inquiry.sources.nameOf(within.path) : "the workspace";
  const searched = `Names are case-sensitive, and files that git ignores or that no server takes are not searched`;
  const hint = others.length > 0 ? `Did you mean ${others.join(", ")}?` : `${searched}. Try "workspace-symbols".`;
  throw new InputError(inquiry.verdict().reason ?? `No symbol "${symbol}" was found in ${where}. ${hint}`);
}

/** The symbols whose names hold the query, in any case. */
export async function symbolsLike(inquiry: Inquiry, query: string): Promise<Declared[]> {
  const names = namesIn(query);
  const part = names.at(-1);
  if (!part) throw new InputError(`query: "${query}" is not part of a name.`);
  const pattern = new RegExp(`(?<!${WORD_CHARACTER})${WORD_CHARACTER}*?${escapeRegExp(part)}`, "giu");
  const mentioned = mentionedIn(inquiry, await inquiry.filesWith(part, "part"), pattern);
  const found = await declaredIn(inquiry, mentioned, part, (name) => name.toLowerCase().includes(part.toLowerCase()));
  return found.filter((declared) => !declared.isLocal && fits(inquiry, declared, names));
}

function mentionedIn({ sources, catalog }: Inquiry, files: string[], pattern: RegExp): Mentioned[] {
  return files.flatMap((path) => {
    const syntax = catalog.languageOf(path)?.syntax;
    const document = syntax && sources.read(path);
    const mentions = document ? sources.derived(`${pattern} ${path}`, () => mentionsIn(document, syntax, pattern)) : [];
    return document && mentions.length > 0 ? [{ document, mentions }] : [];
  });
}

/** Asks only about the files whose text could be declaring such a name. */
async function declaredIn(
  inquiry: Inquiry,
  mentioned: Mentioned[],
  query: string,
  isWanted: (name: string) => boolean,
): Promise<Declared[]> {
  const likely = mentioned.filter(({ document, mentions }) => {
    const syntax = inquiry.catalog.languageOf(document.path)?.syntax;
    return syntax && mentions.some((spot) => mayDeclare(spot, syntax));
  });
  const bySession = new Map<Session, Document[]>();
  const sessions = await Promise.all(likely.map(({ document }) => sessionOrGap(inquiry, document.path)));
  for (const [index, { document }] of likely.entries()) {
    const session = sessions[index];
    if (session) bySession.set(session, [...(bySession.get(session) ?? []), document]);
  }
  const found = await Promise.all(
    [...bySession].map(async ([session, documents]) => {
      const { findsNames } = session.spec;
      const indexed =
        findsNames === "index" && !session.launch.gap ? await fromIndex(inquiry, session, documents, query) : [];
      if (indexed.some(({ path }) => isWanted(path.at(-1) ?? ""))) return indexed;
      if (findsNames !== "outlines" && documents.length > MAX_OUTLINES) {
        inquiry.addGap(`"${query}" is in more than ${MAX_OUTLINES} files, and only those were read. Narrow it down`);
        documents.length = MAX_OUTLINES;
      }
      return (await Promise.all(documents.map((document) => outlineOf(inquiry, session, document)))).flat();
    }),
  );
  return found.flat().filter(({ path }) => isWanted(path.at(-1) ?? ""));
}

async function fromIndex(
  inquiry: Inquiry,
  session: Session,
  documents: Document[],
  query: string,
): Promise<Declared[]> {
  // Indexing starts with the first open file.
  const first = documents.find(({ path }) => session.launch.compiled?.has(path)) ?? documents[0];
  if (first && !session.state.isReady) session.files.open(first.path);
  const paths = new Set(documents.map(({ path }) => path));
  if (inquiry.asksEarly(session)) compileAhead(session, [...paths]);
  const symbols = await inquiry.remember(session, `index ${query}`, () =>
    inquiry.request<SymbolInformation[] | null>(session, "workspace/symbol", { query }),
  );
  return (symbols ?? []).flatMap(({ name, containerName = "", kind, location }) => {
    const spot = session.spotAt(location.uri, location.range.start);
    const path = [...namesIn(containerName), ...namesIn(name)];
    return spot && paths.has(spot.document.path) ? [{ path, kind: kindName(kind), isLocal: false, spot }] : [];
  });
}

/** The file's server. Without one the rest of the search goes on, and the answer says what was left out. */
export async function sessionOrGap(inquiry: Inquiry, path: string): Promise<Session | undefined> {
  try {
    return await inquiry.sessionFor(path);
  } catch (error) {
    if (error instanceof NoServer) inquiry.addGap(error.message);
    else if (error instanceof NoRoom) inquiry.addGap(`Some projects were not loaded: ${error.message}`);
    else throw error;
    return undefined;
  }
}

/** A name may be qualified by what holds it, and then by its file or folders, which is how modules are named. */
function fits({ sources }: Inquiry, { path, spot }: Declared, names: string[]): boolean {
  const file = sources.nameOf(spot.document.path);
  const folders = file.slice(0, -extname(file).length).split(sep);
  const qualifiers = names.slice(0, -1).filter((name, index) => index > 0 || name !== "crate");
  return [folders, folders.slice(0, -1)].some((module) => {
    const holders = [...module, ...path.slice(0, -1)];
    return qualifiers.every((name, index) => holders.at(index - qualifiers.length) === name);
  });
}

/** For a name that no outline has, such as a library's or a parameter's: the places where it is written that way. */
function usesOf(mentioned: Mentioned[], names: string[]): Declared[] {
  const qualifier = names.at(-2);
  const isQualified = ({ document, offset }: Spot): boolean =>
    !qualifier || [".", "::"].some((dot) => document.text.endsWith(qualifier + dot, offset));
  return mentioned
    .flatMap(({ mentions }) => mentions.filter(isQualified).slice(0, mentioned.length > 1 ? 1 : MAX_COMPARED))
    .slice(0, MAX_COMPARED)
    .map((spot) => ({ path: names, kind: "use", isLocal: true, spot }));
}

/** Merges overloads, re-exports, and a prototype with its body: whatever the server takes to the same definition. */
async function distinct(inquiry: Inquiry, candidates: Declared[]): Promise<Declared[]> {
  if (candidates.length > MAX_COMPARED || (candidates.length === 1 && candidates[0]?.kind !== "use")) return candidates;
  const resolved = await Promise.all(
    candidates.map(async (declared) => {
      const session = await sessionOrGap(inquiry, declared.spot.document.path);
      const definitions = session ? await inquiry.definitionsOf(session, declared.spot) : [];
      return { declared, own: spotKey(declared.spot), keys: definitions.map(spotKey) };
    }),
  );
  const groups: { declared: Declared; keys: Set<string> }[] = [];
  // What is its own definition stands for its group.
  const rank = ({ own, keys }: (typeof resolved)[number]): number => (keys.includes(own) ? 0 : 1);
  for (const { declared, own, keys } of resolved.sort((a, b) => rank(a) - rank(b))) {
    if (keys.length === 0 && declared.kind === "use") continue;
    const all = [own, ...keys];
    const last = (path: string[]): string | undefined => path.at(-2);
    const group = groups.find(
      (other) =>
        all.some((key) => other.keys.has(key)) &&
        // An override leads to what it overrides, and is still a symbol of its own.
        (declared.kind !== "method" || last(declared.path) === last(other.declared.path)),
    );
    if (group) for (const key of all) group.keys.add(key);
    else groups.push({ declared, keys: new Set(all) });
  }
  return groups.map(({ declared }) => declared);
}

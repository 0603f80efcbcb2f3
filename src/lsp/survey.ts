import { extname } from "node:path";
import { type Document, type Spot, spotKey } from "./document.ts";
import { sessionOrGap } from "./find-symbols.ts";
import { type Inquiry, type Locations, unlessRefused } from "./inquiry.ts";
import type { Session } from "./session.ts";
import { isInImport, mentionsIn, wholeWord } from "./source-text.ts";

const MAX_OPENED = 500;
const MAX_CHECKED = 500;
/** clangd compiles each file that it is asked about. */
const MAX_COMPILED = 30;
const NOT_NAMES = new Set(["", "this", "super", "self", "Self", "default", "constructor", "new"]);

/** A spot from which one server sees the symbol. */
export interface Origin {
  session: Session;
  spot: Spot;
}

export interface Survey {
  references: Spot[];
  /** Between them, these see every reference. */
  origins: Origin[];
}

/**
 * Finds every reference, and doesn't take one server's word for it. A server searches what it has loaded and says
 * nothing of the rest, so the text of the workspace is searched too, and each mention that the server may have
 * overlooked is followed to its definition. What can be neither confirmed nor ruled out makes the answer partial.
 */
export async function survey(inquiry: Inquiry, home: Origin): Promise<Survey> {
  const { session, spot } = home;
  const found = new Map<string, Spot>();
  const origins = [home];
  const search = async ({ session, spot }: Origin): Promise<void> => {
    const context = { includeDeclaration: true };
    const locations = await inquiry.requestAt<Locations>(session, "references", spot, { context });
    for (const hit of inquiry.spots(session, locations)) found.set(spotKey(nameStart(hit)), hit);
    inquiry.addGapsOf(session);
  };

  const name = spot.document.wordAt(spot.offset).word;
  const [definitions] = await Promise.all([
    inquiry.definitionsOf(session, spot),
    search(home),
    name && inquiry.sources.filesWith(name, "word"),
  ]);
  if (found.size === 0 && definitions.length === 0) return { references: [], origins };
  const declaration = definitions[0] ?? spot;

  if (session.spec.searchesOpenProjects) {
    const searched = new Set<string>();
    // An alias that turns up among the references is another name to look for.
    for (let names = [name, ...(session.spec.aliases?.(declaration) ?? [])]; names.length > 0; ) {
      for (const word of names) searched.add(word);
      if (await openSilentFiles(inquiry, session, names, found)) await search(home);
      const words = [...found.values()].map(({ document, offset }) => document.wordAt(offset).word);
      names = [...new Set(words)].filter((word) => !searched.has(word) && !NOT_NAMES.has(word));
    }
  }

  const targets = new Set(definitions.map((definition) => spotKey(nameStart(definition))));
  const isOurs = (definition: Spot): boolean =>
    [targets, found].some((keys) => keys.has(spotKey(nameStart(definition))));
  const doubtful = NOT_NAMES.has(name) ? [] : await doubtfulMentions(inquiry, home, declaration, found);
  const unresolved: Spot[] = [];
  for (const mention of doubtful) {
    if (found.has(spotKey(mention))) continue;
    const other = await sessionOrGap(inquiry, mention.document.path);
    const leadsTo = other ? await inquiry.definitionsOf(other, mention) : [];
    if (other && leadsTo.some(isOurs) && !leadsTo.every((to) => spotKey(to) === spotKey(mention))) {
      const origin = { session: other, spot: mention };
      origins.push(origin);
      found.set(spotKey(mention), mention);
      await search(origin).catch(unlessRefused);
    } else if (leadsTo.every((definition) => isDeadEnd(inquiry, session, definition, declaration))) {
      unresolved.push(mention);
    }
  }
  const open = unresolved.filter((mention) => !found.has(spotKey(mention)));
  if (open.length > 0) inquiry.addGap(unresolvedReason(inquiry, session, name, open), open);
  return { references: [...found.values()], origins };
}

/** A private name's reference may start at its `#`. */
function nameStart(spot: Spot): Spot {
  return spot.document.text[spot.offset] === "#" ? { ...spot, offset: spot.offset + 1 } : spot;
}

const filesOf = (found: Map<string, Spot>): Set<string> =>
  new Set([...found.values()].map(({ document }) => document.path));

/** Opening a file loads its project. Returns whether that may have added to what the server knows. */
async function openSilentFiles(
  inquiry: Inquiry,
  session: Session,
  names: string[],
  found: Map<string, Spot>,
): Promise<boolean> {
  const files = await Promise.all(names.filter(Boolean).map((name) => inquiry.sources.filesWith(name, "word")));
  const listed = filesOf(found);
  const silent = [...new Set(files.flat())].filter(
    (path) => !listed.has(path) && extname(path) in session.spec.languages,
  );
  if (silent.length > MAX_OPENED) {
    inquiry.addGap(
      `${silent.length} other files have "${names[0]}", and only the projects of ${MAX_OPENED} were loaded`,
    );
  }
  const opened = silent.slice(0, MAX_OPENED).filter((path) => session.open(path));
  return opened.length > 0;
}

async function doubtfulMentions(
  inquiry: Inquiry,
  { session, spot }: Origin,
  declaration: Spot,
  found: Map<string, Spot>,
): Promise<Spot[]> {
  const { spec, root, launch } = session;
  const { sources } = inquiry;
  const name = spot.document.wordAt(spot.offset).word;
  const listed = filesOf(found);
  const project = inquiry.projectOf(spec, spot.document.path);
  const doubtful: Spot[] = [];
  const documents = new Set<Document>();
  const skipped: Spot[] = [];
  for (const path of await sources.filesWith(name, "word")) {
    const isEmbedded = spec.embeddedIn?.includes(extname(path));
    const document = (isEmbedded || extname(path) in spec.languages) && sources.read(path);
    if (!document) continue;
    const syntax = isEmbedded ? { prose: /^$/g } : spec.syntax;
    const all = sources.derived(`${wholeWord(name)} ${path}`, () => mentionsIn(document, syntax, wholeWord(name)));
    const mentions = all.filter((mention) => !found.has(spotKey(mention)));
    if (mentions.length === 0) continue;
    if (isEmbedded) {
      inquiry.addGap(`${extname(path)} files have "${name}", and ${spec.name} does not read them`, mentions);
      continue;
    }
    const isSilent = !listed.has(path);
    const isElsewhere = isSilent && inquiry.projectOf(spec, path) !== project;
    const unlisted = { document, mentions, isSilent, declaration, root, compiled: launch.compiled };
    for (const mention of isElsewhere ? mentions : spec.blindSpots(unlisted)) {
      const isTooMany = spec.indexesWithDiagnostics && documents.add(document).size > MAX_COMPILED;
      (isTooMany || doubtful.length >= MAX_CHECKED ? skipped : doubtful).push(mention);
    }
  }
  if (skipped.length > 0) inquiry.addGap(`"${name}" is too common for every other use of it to be checked`, skipped);
  return doubtful;
}

/** An import that leads nowhere, or only to the built declarations of the symbol's own package. */
function isDeadEnd(inquiry: Inquiry, { spec }: Session, definition: Spot, declaration: Spot): boolean {
  if (isInImport(definition, spec.syntax)) return true;
  const [built, source] = [definition.document.path, declaration.document.path];
  const isOwnBuild = /\.d\.[cm]?ts$/.test(built) && built !== source && inquiry.sources.owns(built);
  return isOwnBuild && inquiry.projectOf(spec, built) === inquiry.projectOf(spec, source);
}

function unresolvedReason(inquiry: Inquiry, { spec }: Session, name: string, mentions: Spot[]): string {
  const files = [...new Set(mentions.map(({ document }) => inquiry.sources.nameOf(document.path)))];
  const where = files.length > 3 ? `${files.slice(0, 3).join(", ")} and ${files.length - 3} more` : files.join(", ");
  const why =
    "A value there may have no known type, or an import may not lead to the source, or the code may not be part of the build";
  return `${spec.name} can't tell what "${name}" means in ${where}. ${why}`;
}

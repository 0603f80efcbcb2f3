import { extname } from "node:path";
import { type Spot, spotKey } from "./document.ts";
import { doubtfulMentions, filesOf, reachOf, type Sought } from "./doubts.ts";
import { compileAhead, needsProof, requireProvable } from "./early.ts";
import { sessionOrGap } from "./find-symbols.ts";
import { type Inquiry, type Locations, TooEarly, unlessRefused } from "./inquiry.ts";
import type { Session } from "./session.ts";
import { isInImport, NOT_NAMES } from "./source-text.ts";

const MAX_OPENED = 500;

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
  const name = spot.document.wordAt(spot.offset).word;
  if (name && needsProof(inquiry, session)) compileAhead(session, await inquiry.filesWith(name, "word"));
  const [definitions, listed] = await Promise.all([
    inquiry.definitionsOf(session, spot),
    referencesFrom(inquiry, home),
    name && inquiry.filesWith(name, "word"),
  ]);
  if (listed.length === 0 && definitions.length === 0) return { references: [], origins: [home] };

  if (needsProof(inquiry, session)) await requireProvable(inquiry, session, name, listed);
  const project = inquiry.projectOf(session.spec, spot.document.path);
  const sought: Sought = { session, name, declaration: definitions[0] ?? spot, project, found: new Map() };
  add(sought, listed);
  inquiry.addGapsOf(session);
  const origins = [home];
  const reach = await reachOf(inquiry, sought);
  if (reach === "local" && inquiry.isEarly) throw new TooEarly();
  if (reach !== "local") {
    if (session.spec.searchesOpenProjects) await searchOtherProjects(inquiry, home, sought);
    const doubtful = NOT_NAMES.has(name) ? [] : await doubtfulMentions(inquiry, sought, reach);
    origins.push(...(await follow(inquiry, sought, definitions, doubtful)));
  }
  return { references: [...sought.found.values()], origins };
}

/** A private name's reference may start at its `#`. */
function keyOf(spot: Spot): string {
  return spotKey(spot.document.text[spot.offset] === "#" ? { ...spot, offset: spot.offset + 1 } : spot);
}

function add({ found }: Sought, references: Spot[]): void {
  for (const reference of references) found.set(keyOf(reference), reference);
}

async function referencesFrom(inquiry: Inquiry, { session, spot }: Origin): Promise<Spot[]> {
  const context = { includeDeclaration: true };
  return inquiry.spots(session, await inquiry.requestAt<Locations>(session, "references", spot, { context }));
}

/** Opening a file loads its project, so each file that has the name and no listed reference is opened. */
async function searchOtherProjects(inquiry: Inquiry, home: Origin, sought: Sought): Promise<void> {
  const { session, name, declaration, found } = sought;
  const searched = new Set<string>();
  // An alias that turns up among the references is another name to look for.
  for (let names = [name, ...(session.spec.aliases?.(declaration) ?? [])]; names.length > 0; ) {
    for (const word of names) searched.add(word);
    const files = await Promise.all(names.filter(Boolean).map((word) => inquiry.filesWith(word, "word")));
    const listed = filesOf(found);
    const silent = [...new Set(files.flat())].filter(
      (path) => !listed.has(path) && extname(path) in session.spec.languages,
    );
    if (silent.length > MAX_OPENED) {
      inquiry.addGap(
        `${silent.length} other files have "${names[0]}", and only the projects of ${MAX_OPENED} were loaded`,
      );
    }
    const opened = silent.slice(0, MAX_OPENED).filter((path) => session.files.open(path));
    if (opened.length > 0) add(sought, await referencesFrom(inquiry, home));
    const words = [...found.values()].map(({ document, offset }) => document.wordAt(offset).word);
    names = [...new Set(words)].filter((word) => !searched.has(word) && !NOT_NAMES.has(word));
  }
}

/** Adds the mentions that lead to the symbol, with whatever is seen from them, and notes those that lead nowhere. */
async function follow(inquiry: Inquiry, sought: Sought, definitions: Spot[], mentions: Spot[]): Promise<Origin[]> {
  const { found } = sought;
  const targets = new Set(definitions.map(keyOf));
  const isOurs = (spot: Spot): boolean => targets.has(keyOf(spot)) || found.has(keyOf(spot));
  const origins: Origin[] = [];
  const unresolved: Spot[] = [];
  const leaveToIndex = (spot: Spot): void => {
    if (inquiry.isEarly && sought.session.willIndex(spot.document.path)) throw new TooEarly();
  };
  const leaveOpen = (spot: Spot): void => {
    leaveToIndex(spot);
    unresolved.push(spot);
  };
  if (sought.session.spec.compilesOpenFiles) {
    // Opened together, they are compiled side by side.
    for (const { document } of mentions) (await sessionOrGap(inquiry, document.path))?.files.open(document.path);
  }
  for (const spot of mentions) {
    if (found.has(keyOf(spot))) continue;
    const session = await sessionOrGap(inquiry, spot.document.path);
    const leadsTo = session ? await inquiry.definitionsOf(session, spot) : [];
    if (!session || leadsTo.every((definition) => !isOurs(definition) && isDeadEnd(inquiry, sought, definition))) {
      leaveOpen(spot);
      continue;
    }
    const leadsHome = leadsTo.some(isOurs);
    if (!leadsHome && !session.spec.guessesDefinitions) continue;
    const seen = await inquiry.remember(session, `references ${spotKey(spot)}`, async () =>
      referencesFrom(inquiry, { session, spot }).catch((error) => unlessRefused(error) ?? []),
    );
    if (session.spec.guessesDefinitions && !seen.some((other) => keyOf(other) === keyOf(spot))) {
      leaveOpen(spot);
    } else if (leadsHome) {
      leaveToIndex(spot);
      origins.push({ session, spot });
      add(sought, [spot, ...seen]);
      inquiry.addGapsOf(session);
    }
  }
  const open = unresolved.filter((spot) => !found.has(keyOf(spot)));
  if (open.length > 0) inquiry.addGap(unresolvedReason(inquiry, sought, open), open);
  return origins;
}

/** An import that leads nowhere, or only to the built declarations of the symbol's own package. */
function isDeadEnd(inquiry: Inquiry, { session: { spec }, declaration }: Sought, definition: Spot): boolean {
  if (isInImport(definition, spec.syntax)) return true;
  const [built, source] = [definition.document.path, declaration.document.path];
  const isOwnBuild = /\.d\.[cm]?ts$/.test(built) && built !== source && inquiry.sources.owns(built);
  return isOwnBuild && inquiry.projectOf(spec, built) === inquiry.projectOf(spec, source);
}

function unresolvedReason(inquiry: Inquiry, { session: { spec }, name }: Sought, mentions: Spot[]): string {
  const files = [...new Set(mentions.map(({ document }) => inquiry.sources.nameOf(document.path)))];
  const where = files.length > 3 ? `${files.slice(0, 3).join(", ")} and ${files.length - 3} more` : files.join(", ");
  const why =
    spec.whyUnresolved ??
    "A value there may have no known type, or an import may not lead to the source, or the code may not be part of the build";
  return `${spec.name} can't tell what "${name}" means in ${where}. ${why}`;
}

import { basename, extname } from "node:path";
import { type Document, type Spot, spotKey } from "./document.ts";
import { type Inquiry, TooEarly, unlessRefused } from "./inquiry.ts";
import { outlineOf } from "./outline.ts";
import type { Unlisted } from "./server-spec.ts";
import type { Session } from "./session.ts";
import { isAfterDot, isInProse, matchesIn, wholeWord } from "./source-text.ts";

const MAX_CHECKED = 2000;
/** clangd compiles each file that it is asked about. */
export const MAX_COMPILED = 30;
const MEMBERS = new Set(["method", "property", "field", "enum-member"]);
const FUNCTIONS = new Set(["function", "method", "constructor", "variable", "constant"]);

/** A symbol, and what one server has said of it so far. */
export interface Sought {
  session: Session;
  name: string;
  declaration: Spot;
  /** The project from which it was asked about. */
  project: string;
  found: Map<string, Spot>;
}

export const filesOf = (found: Sought["found"]): Set<string> =>
  new Set([...found.values()].map(({ document }) => document.path));

/** Whether other code could name the symbol: not at all, as a member of a value, or on its own. */
export async function reachOf(inquiry: Inquiry, sought: Sought): Promise<Unlisted["reach"] | "local"> {
  const { session, declaration, found } = sought;
  const { document, offset } = declaration;
  const isDotted = [...found.values()].some(isAfterDot);
  const isConfined = [...filesOf(found)].every((path) => path === document.path);
  const isCheap = inquiry.sources.owns(document.path) && (isConfined || !session.spec.compilesOpenFiles);
  const outline = (isCheap && (await outlineOf(inquiry, session, document).catch(unlessRefused))) || [];
  const own = outline.find(({ spot }) => spot.offset === offset);
  if (own && (MEMBERS.has(own.kind) || (own.path.length > 1 && !own.isLocal))) return "member";
  if (!own && isDotted) return "member";
  const isInBody = own
    ? own.isLocal
    : outline.some(({ kind, spot, end = 0 }) => FUNCTIONS.has(kind) && spot.offset < offset && offset < end);
  return isInBody && isConfined && !isDotted ? "local" : "global";
}

/** The mentions of the name that the server did not list, and may have overlooked as opposed to ruled out. */
export async function doubtfulMentions(inquiry: Inquiry, sought: Sought, reach: Unlisted["reach"]): Promise<Spot[]> {
  const { session, name, declaration, project, found } = sought;
  const { spec, root, launch } = session;
  const { sources } = inquiry;
  const listed = filesOf(found);
  const pattern = wholeWord(name);
  const fileNames = (): Set<string> => new Set(sources.filesLike(/./).map((path) => basename(path)));
  const hasFile = (file: string): boolean => sources.derived("file names", fileNames).has(file);
  const doubtful: Spot[] = [];
  const documents = new Set<Document>();
  const skipped: Spot[] = [];
  for (const path of await inquiry.filesWith(name, "word")) {
    const isEmbedded = spec.embeddedIn?.includes(extname(path));
    const document = (isEmbedded || extname(path) in spec.languages) && sources.read(path);
    if (!document) continue;
    const all = sources.derived(`word ${name} ${path}`, () => matchesIn(document, pattern));
    // The markup around embedded code could pass for a comment or a string, so all of it counts.
    const mentions = all.filter((spot) => !found.has(spotKey(spot)) && (isEmbedded || !isInProse(spot, spec.syntax)));
    if (mentions.length === 0) continue;
    if (isEmbedded) {
      inquiry.addGap(`${extname(path)} files have "${name}", and ${spec.name} does not read them`, mentions);
      continue;
    }
    const isSilent = !listed.has(path);
    const isElsewhere = isSilent && !spec.searchesOpenProjects && inquiry.projectOf(spec, path) !== project;
    const unlisted = { document, mentions, isSilent, declaration, reach, root, compiled: launch.compiled, hasFile };
    const isUnsearched = isElsewhere || (inquiry.isEarly && session.willIndex(path));
    for (const mention of isUnsearched ? mentions : spec.blindSpots(unlisted)) {
      const isTooMany = spec.compilesOpenFiles && documents.add(document).size > MAX_COMPILED;
      (isTooMany || doubtful.length >= MAX_CHECKED ? skipped : doubtful).push(mention);
    }
  }
  if (skipped.length > 0) {
    if (inquiry.isEarly) throw new TooEarly();
    inquiry.addGap(`${spec.name} left out more mentions of "${name}" than can be checked one by one`, skipped);
  }
  return doubtful;
}

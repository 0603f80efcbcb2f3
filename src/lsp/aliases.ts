import { extname } from "node:path";
import { type Spot, spotKey } from "./document.ts";
import { sessionOrGap } from "./find-symbols.ts";
import { type Inquiry, TooEarly } from "./inquiry.ts";
import type { Syntax } from "./server-spec.ts";
import { isInImport, mentionsIn, wholeWord } from "./source-text.ts";
import type { Survey } from "./survey.ts";

const MAX_CHECKED = 2000;

/** The `b` of an import's `a as b`. */
function aliasAfter(spot: Spot, syntax: Syntax): Spot | undefined {
  const { document } = spot;
  const { word, start } = document.wordAt(spot.offset);
  const end = start + word.length;
  const keyword = /^\s+as\s+(?!_(?!\w))/.exec(document.text.slice(end, end + 200))?.[0];
  return keyword && isInImport(spot, syntax) ? { document, offset: end + keyword.length } : undefined;
}

/** The uses under the names that imports give the symbol, where the server has not listed them. */
export async function usesUnderAliases(inquiry: Inquiry, { origins, references }: Survey): Promise<Spot[]> {
  const spec = origins[0]?.session.spec;
  if (!spec?.omitsAliases) return [];
  const known = new Map(references.map((spot) => [spotKey(spot), spot]));
  const listed = known.size;
  const searched = new Set<string>();
  const aliases: Spot[] = [];
  const addAliasOf = (spot: Spot): void => {
    const alias = aliasAfter(spot, spec.syntax);
    if (!alias) return;
    known.set(spotKey(alias), alias);
    aliases.push(alias);
  };
  references.forEach(addAliasOf);
  // The list grows, as an alias may be imported under yet another name.
  for (const alias of aliases) {
    if (inquiry.isEarly) throw new TooEarly();
    const name = alias.document.wordAt(alias.offset).word;
    if (!name || searched.has(name)) continue;
    searched.add(name);
    const mentions = (await inquiry.filesWith(name, "word"))
      .flatMap((path) => (extname(path) in spec.languages && inquiry.sources.read(path)) || [])
      .flatMap((document) => mentionsIn(document, spec.syntax, wholeWord(name)))
      .filter((spot) => !known.has(spotKey(spot)));
    const open = mentions.slice(MAX_CHECKED);
    for (const spot of mentions.slice(0, MAX_CHECKED)) {
      const session = await sessionOrGap(inquiry, spot.document.path);
      const leadsTo = session ? await inquiry.definitionsOf(session, spot) : [];
      if (leadsTo.some((definition) => known.has(spotKey(definition)))) {
        known.set(spotKey(spot), spot);
        addAliasOf(spot);
      } else if (leadsTo.length === 0 && aliases.some(({ document }) => document.path === spot.document.path)) {
        open.push(spot);
      }
    }
    if (open.length > 0)
      inquiry.addGap(`It is also imported as "${name}", which ${spec.name} can't always place`, open);
  }
  return [...known.values()].slice(listed);
}

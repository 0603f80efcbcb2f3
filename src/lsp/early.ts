// An index that is unfinished, or older than a header, may be asked for references, and believed where the text proves
// its answer complete.
import { extname } from "node:path";
import { ServerLost } from "./connection.ts";
import type { Document, Spot } from "./document.ts";
import { MAX_COMPILED } from "./doubts.ts";
import { type Inquiry, TooEarly } from "./inquiry.ts";
import type { Session } from "./session.ts";
import { NOT_NAMES } from "./source-text.ts";

export const needsProof = (inquiry: Inquiry, session: Session): boolean =>
  inquiry.asksEarly(session) || inquiry.isEarly || session.launch.index?.isStale === true;

/** Has the server compile these files ahead of its index, which may still hold their old meaning. */
export function compileAhead(session: Session, paths: string[]): void {
  if (!session.spec.compilesOpenFiles) return;
  const indexed = paths.filter((path) => extname(path) in session.spec.languages && session.willIndex(path));
  if (indexed.length > MAX_COMPILED) awaitIndex(session);
  for (const path of indexed) session.files.open(path);
}

/** Throws unless the listed references are current, and any other would show as the name in the searched code. */
export async function requireProvable(inquiry: Inquiry, session: Session, name: string, listed: Spot[]): Promise<void> {
  const { spec, files } = session;
  const { sources } = inquiry;
  const mayBeStale = spec.compilesOpenFiles && listed.some(({ document }) => !files.isCurrent(document.path));
  if (mayBeStale || NOT_NAMES.has(name) || !spec.early) return awaitIndex(session);

  const documentsWith = async (text: string): Promise<Document[]> => {
    const paths = (await inquiry.filesWith(text, "part")).filter((path) => extname(path) in spec.languages);
    return paths.flatMap((path) => sources.read(path) ?? []);
  };
  const [mayHideUses, searched, all] = await Promise.all([
    spec.early.mayHideUses(name, documentsWith),
    inquiry.filesWith(name, "word"),
    sources.anyFilesWith(name, [...Object.keys(spec.languages), ...(spec.early.alsoCompiles ?? [])]),
  ]);
  if (mayHideUses || all.some((path) => !searched.includes(path))) awaitIndex(session);
}

/** Has the question asked again of a finished index. A stale one never mends itself, so it is built afresh. */
function awaitIndex({ launch: { index }, connection }: Session): never {
  if (!index?.isStale) throw new TooEarly();
  index.discard();
  void connection.stop();
  throw new ServerLost("Headers kept changing while the index was rebuilt", false);
}

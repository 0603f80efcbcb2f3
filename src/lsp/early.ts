// A server that is still loading may be asked for references, and believed where the text proves its answer complete.
import { extname } from "node:path";
import type { Document, Spot } from "./document.ts";
import { MAX_COMPILED } from "./doubts.ts";
import { type Inquiry, TooEarly } from "./inquiry.ts";
import type { Session } from "./session.ts";
import { NOT_NAMES } from "./source-text.ts";

/** Has the server compile these files ahead of its index, which may still hold their old contents. */
export function compileAhead(inquiry: Inquiry, session: Session, paths: string[]): void {
  if (!session.spec.compilesOpenFiles || !inquiry.asksEarly(session)) return;
  const indexed = paths.filter((path) => extname(path) in session.spec.languages && session.willIndex(path));
  if (indexed.length > MAX_COMPILED) throw new TooEarly();
  for (const path of indexed) session.files.open(path);
}

/** Throws unless the listed references are current, and any other would show as the name in the code. */
export async function requireProvable(inquiry: Inquiry, session: Session, name: string, listed: Spot[]): Promise<void> {
  const { spec, files } = session;
  const documentsWith = async (text: string): Promise<Document[]> => {
    const paths = (await inquiry.filesWith(text, "part")).filter((path) => extname(path) in spec.languages);
    return paths.flatMap((path) => inquiry.sources.read(path) ?? []);
  };
  const mayBeStale = spec.compilesOpenFiles && listed.some(({ document }) => !files.has(document.path));
  if (mayBeStale || NOT_NAMES.has(name) || (await spec.early?.mayHideUses(name, documentsWith))) throw new TooEarly();
}

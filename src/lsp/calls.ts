import type {
  CallHierarchyIncomingCall,
  CallHierarchyItem,
  CallHierarchyOutgoingCall,
  Position,
} from "vscode-languageserver-protocol";
import { InputError } from "../base/errors.ts";
import { usesUnderAliases } from "./aliases.ts";
import { Refused } from "./connection.ts";
import { spotKey } from "./document.ts";
import { type Inquiry, unlessRefused } from "./inquiry.ts";
import { kindName } from "./outline.ts";
import type { Place } from "./questions.ts";
import { isInImport } from "./source-text.ts";
import type { Origin, Survey } from "./survey.ts";
import { uriOf } from "./uris.ts";

const METHOD_NOT_FOUND = -32601;

async function callsOf<Call>(inquiry: Inquiry, { session, spot }: Origin, method: string): Promise<Call[] | undefined> {
  const items = await inquiry
    .requestAt<CallHierarchyItem[] | null>(session, "prepareCallHierarchy", spot)
    .catch(unlessRefused);
  if (!items?.length) return undefined;
  const calls = await Promise.all(items.map((item) => inquiry.request<Call[] | null>(session, method, { item })));
  return calls.flatMap((list) => list ?? []);
}

function placeOf(inquiry: Inquiry, { session }: Origin, item: CallHierarchyItem, position: Position): Place[] {
  const spot = inquiry.spotAt(session, item.uri, position);
  // Code at the top of a file is named after the file.
  const name = item.name.startsWith("/") ? "(top level)" : item.name;
  return spot ? [{ ...inquiry.place(spot), name, kind: kindName(item.kind) }] : [];
}

const notCallable = (): InputError =>
  new InputError('That is not a function or a method. For its uses, ask for "references".');

/** Each call of the symbol, named after the function that makes it. */
export async function callers(inquiry: Inquiry, survey: Survey): Promise<Place[]> {
  const { origins, references } = survey;
  const known = new Set(references.map(spotKey));
  const places = await Promise.all(
    origins.map(async (origin) => {
      const { session } = origin;
      // clangd names the file of any function that is called like the caller, such as its twin for another platform.
      const fileOf = ({ uri }: CallHierarchyItem, start: Position): string => {
        const claimed = session.spotAt(uri, start);
        if (!session.spec.guessesDefinitions || (claimed && known.has(spotKey(claimed)))) return uri;
        const real = references.find(({ document, offset }) => session.offsetOf(document, start) === offset);
        return real ? uriOf(real.document.path) : uri;
      };
      const calls = await callsOf<CallHierarchyIncomingCall>(inquiry, origin, "callHierarchy/incomingCalls");
      return calls?.flatMap(({ from, fromRanges }) =>
        fromRanges.flatMap(({ start }) => placeOf(inquiry, origin, { ...from, uri: fileOf(from, start) }, start)),
      );
    }),
  );
  if (places.every((list) => !list)) throw notCallable();
  const calls = places.flatMap((list) => list ?? []);
  const keyOf = ({ file, line, column }: Place): string => `${file}:${line}:${column}`;
  const listed = new Set(calls.map(keyOf));
  const syntax = origins[0]?.session.spec.syntax;
  const unlisted = (await usesUnderAliases(inquiry, survey)).filter(
    (spot) => syntax && !isInImport(spot, syntax) && !listed.has(keyOf(inquiry.place(spot))),
  );
  if (unlisted.length > 0) inquiry.addGap("The server leaves out calls under a name that an import gives it", unlisted);
  return calls;
}

/** The declaration of each function that the symbol calls. */
export async function callees(inquiry: Inquiry, origin: Origin): Promise<Place[]> {
  const calls = await callsOf<CallHierarchyOutgoingCall>(inquiry, origin, "callHierarchy/outgoingCalls").catch(
    (error) => {
      const isMissing = error instanceof Refused && error.code === METHOD_NOT_FOUND;
      throw isMissing ? new InputError(`${origin.session.spec.name} does not support callees in this version.`) : error;
    },
  );
  if (!calls) throw notCallable();
  return calls.flatMap(({ to }) => placeOf(inquiry, origin, to, to.selectionRange.start));
}

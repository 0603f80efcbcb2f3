import { resolve } from "node:path";
import type { ServerCapabilities } from "vscode-languageserver-protocol";
import { containedPath } from "../base/contained-path.ts";
import { counted } from "../base/counted.ts";
import { InputError } from "../base/errors.ts";
import { usesUnderAliases } from "./aliases.ts";
import { callees, callers } from "./calls.ts";
import { problemsIn } from "./diagnostics.ts";
import type { Document, Spot } from "./document.ts";
import { symbolsLike, symbolsNamed } from "./find-symbols.ts";
import { type Inquiry, inOrder, type Locations, unlessRefused } from "./inquiry.ts";
import { namesIn, outlineOf, placeOfDeclared } from "./outline.ts";
import type { Answer, Findings, Operation, Place, Question } from "./questions.ts";
import { completion, hover, signatureHelp } from "./readings.ts";
import { rename } from "./rename.ts";
import { isInImport, isInProse, wholeWord } from "./source-text.ts";
import { type Origin, survey } from "./survey.ts";

type Found = Findings & Pick<Answer, "target">;

interface SpotOperation {
  needs: keyof ServerCapabilities;
  run(inquiry: Inquiry, origin: Origin, question: Question): Promise<Findings>;
}

const located = (places: Place[]): Findings => ({ locations: inOrder(places) });

async function placesFrom(inquiry: Inquiry, method: string, origins: Origin[]): Promise<Findings> {
  const spots = await Promise.all(
    origins.map(async ({ session, spot }) =>
      inquiry.spots(session, await inquiry.requestAt<Locations>(session, method, spot)),
    ),
  );
  return located(spots.flat().map((spot) => inquiry.place(spot)));
}

async function definition(inquiry: Inquiry, { session, spot }: Origin): Promise<Findings> {
  const spots = inquiry.spots(
    session,
    await inquiry.requestAt<Locations>(session, "definition", spot).catch(unlessRefused),
  );
  if (spots.length > 0 && spots.every((found) => isInImport(found, session.spec.syntax))) {
    inquiry.addGap("The import that brings this name in does not resolve. Install the project's dependencies");
  }
  return located(spots.map((found) => inquiry.place(found)));
}

const AT_A_SPOT: Record<Exclude<Operation, "document-symbols" | "workspace-symbols" | "diagnostics">, SpotOperation> = {
  definition: { needs: "definitionProvider", run: definition },
  "type-definition": {
    needs: "typeDefinitionProvider",
    run: (inquiry, origin) => placesFrom(inquiry, "typeDefinition", [origin]),
  },
  implementations: {
    needs: "implementationProvider",
    run: async (inquiry, origin) => placesFrom(inquiry, "implementation", (await survey(inquiry, origin)).origins),
  },
  references: {
    needs: "referencesProvider",
    run: async (inquiry, origin) => {
      const found = await survey(inquiry, origin);
      const spots = [...found.references, ...(await usesUnderAliases(inquiry, found))];
      return located(spots.map((spot) => inquiry.place(spot)));
    },
  },
  hover: { needs: "hoverProvider", run: hover },
  completion: { needs: "completionProvider", run: completion },
  "signature-help": { needs: "signatureHelpProvider", run: signatureHelp },
  callers: {
    needs: "callHierarchyProvider",
    run: async (inquiry, origin) => located(await callers(inquiry, await survey(inquiry, origin))),
  },
  callees: { needs: "callHierarchyProvider", run: async (inquiry, origin) => located(await callees(inquiry, origin)) },
  rename: {
    needs: "renameProvider",
    run: async (inquiry, origin, question) => rename(inquiry, await survey(inquiry, origin), question),
  },
};

export async function answer(inquiry: Inquiry, question: Question): Promise<Found> {
  const { operation, symbol, file, line, column, query } = question;
  if (question.apply && !inquiry.workspace.repository) {
    throw new InputError(
      "apply: a rename is written only in a task's worktree. Leave it out, and apply the diff yourself.",
    );
  }
  if (operation === "workspace-symbols") {
    const found = await symbolsLike(inquiry, query ?? symbol ?? "");
    return located(found.map((declared) => placeOfDeclared(inquiry, declared)));
  }
  const document = file === undefined ? undefined : await documentNamed(inquiry, file);
  if (operation === "diagnostics" || operation === "document-symbols") {
    if (!document) throw new InputError(`file: ${operation} needs one.`);
    if (operation === "diagnostics") return { diagnostics: await problemsIn(inquiry, document) };
    const outline = await outlineOf(inquiry, await inquiry.sessionFor(document.path), document);
    return located(outline.filter(({ isLocal }) => !isLocal).map((declared) => placeOfDeclared(inquiry, declared)));
  }

  let spot: Spot;
  let target: Place;
  let isDeclaration = false;
  if (document && line !== undefined) {
    spot = await spotOnLine(inquiry, document, { line, column, symbol });
    target = { ...inquiry.place(spot), name: document.wordAt(spot.offset).word || undefined };
  } else {
    const [first, ...others] = await symbolsNamed(inquiry, symbol ?? "", document);
    if (!first || others.length > 0) {
      const candidates = inOrder([first ?? [], others].flat().map((declared) => placeOfDeclared(inquiry, declared)));
      const how = "Ask again with a longer name, with its file, or with its file, line and column";
      inquiry.addGap(`"${symbol}" fits ${candidates.length} symbols. ${how}`);
      return { candidates };
    }
    spot = first.spot;
    isDeclaration = first.kind !== "use";
    target = { ...placeOfDeclared(inquiry, first), ...(!isDeclaration && { kind: undefined }) };
  }

  const session = await inquiry.sessionFor(spot.document.path);
  const { needs, run } = AT_A_SPOT[operation];
  inquiry.require(session, needs, operation);
  // From a definition, clangd leads back to the prototype.
  const isOwnDefinition = operation === "definition" && isDeclaration && session.spec.findsNames === "index";
  const found = isOwnDefinition ? located([inquiry.place(spot)]) : await run(inquiry, { session, spot }, question);
  if (isNothing(found)) inquiry.addGapsOf(session);
  else if (session.launch.gap) inquiry.addGap(session.launch.gap);
  if (isNothing(found)) await explainNothing(inquiry, { session, spot });
  return { target, ...found };
}

function isNothing({ locations, hover, completions, signatures }: Findings): boolean {
  return (locations ?? hover ?? completions ?? signatures)?.length === 0;
}

/** "No results" must not stand for "the server doesn't know this name". */
async function explainNothing(inquiry: Inquiry, { session, spot }: Origin): Promise<void> {
  const { word, start } = spot.document.wordAt(spot.offset);
  if (!word || /^\d/.test(word) || isInProse({ ...spot, offset: start }, session.spec.syntax)) return;
  if ((await inquiry.definitionsOf(session, spot)).length > 0) return;
  const why =
    "It may be a keyword, be undeclared, come from a dependency that is not installed, or lie outside the build";
  inquiry.addGap(`${session.spec.name} can't resolve "${word}" here. ${why}`);
}

async function documentNamed({ sources, catalog }: Inquiry, file: string): Promise<Document> {
  const document = sources.read(resolve(sources.root, file));
  // Errors quote the file, so one that is not source code, such as `.env`, is refused first.
  if (document && catalog.serverFor(document.path)) return document;
  await containedPath(sources.root, file);
  throw new InputError(
    `file: there is no source file ${file} in the workspace. Give its path from the workspace's root.`,
  );
}

/** Without a column, the symbol's place on the line serves, or else what the line declares. */
async function spotOnLine(
  inquiry: Inquiry,
  document: Document,
  { line, column, symbol }: Omit<Question, "operation"> & { line: number },
): Promise<Spot> {
  const file = inquiry.sources.nameOf(document.path);
  if (line > document.lineCount) {
    const lines = document.lineCount - (document.lineText(document.lineCount - 1) === "" ? 1 : 0);
    throw new InputError(`line: ${line} is outside ${file}, which has ${counted(lines, "line")}.`);
  }
  const text = document.lineText(line - 1);
  if (column === undefined && symbol === undefined) {
    const outline = await outlineOf(inquiry, await inquiry.sessionFor(document.path), document);
    const declared = outline.find(({ spot }) => document.positionAt(spot.offset, "utf-16").line === line - 1);
    if (declared) return declared.spot;
    throw new InputError(
      `column: line ${line} of ${file} declares nothing, so give a column or a symbol on it: ${text.slice(0, 200)}`,
    );
  }
  if (column === undefined) {
    const index = text.search(wholeWord(namesIn(symbol ?? "").at(-1) ?? ""));
    if (index < 0)
      throw new InputError(`symbol: "${symbol}" is not on line ${line} of ${file}, which reads: ${text.slice(0, 200)}`);
    return { document, offset: document.offsetAt({ line: line - 1, character: index }, "utf-16") };
  }
  const length = [...text].length;
  if (column > length + 1) {
    throw new InputError(`column: ${column} is outside line ${line} of ${file}, which has ${length} characters.`);
  }
  return { document, offset: document.offsetAt({ line: line - 1, character: column - 1 }, "code-points") };
}

import { isUtf8 } from "node:buffer";
import { constants, readFileSync, realpathSync, writeFileSync } from "node:fs";
import type { TextEdit, WorkspaceEdit } from "vscode-languageserver-protocol";
import { InputError } from "../base/errors.ts";
import { Refused, ServerLost } from "./connection.ts";
import { BOM, type Document, WORD_CHARACTER } from "./document.ts";
import type { Inquiry } from "./inquiry.ts";
import type { Findings, Question } from "./questions.ts";
import type { Session } from "./session.ts";
import type { Origin, Survey } from "./survey.ts";

const WORDS = new RegExp(`(${WORD_CHARACTER}+)`, "u");

interface Replacement {
  start: number;
  end: number;
  text: string;
}

/** Gives the rename as a diff. It is written only when asked, only in a worktree, and only if nothing is in doubt. */
export async function rename(
  inquiry: Inquiry,
  { origins }: Survey,
  { newName = "", apply }: Question,
): Promise<Findings> {
  const edits = new Map<Document, Replacement[]>();
  const isRenamed = ({ spot: { document, offset } }: Origin): boolean =>
    edits.get(document)?.some(({ start, end }) => start <= offset && offset <= end) ?? false;
  for (const [index, origin] of origins.entries()) {
    if (isRenamed(origin)) continue;
    const found = await editsFrom(inquiry, origin, newName).catch((error: unknown) => {
      // Another module's server may refuse to rename what it only depends on.
      if (index > 0 && error instanceof InputError) return [];
      throw error;
    });
    for (const [document, list] of found) addEdits(edits, document, list);
  }
  const missed = origins.slice(1).flatMap((origin) => (isRenamed(origin) ? [] : origin.spot));
  if (missed.length > 0) inquiry.addGap("The server did not rename every reference. Change the rest by hand", missed);
  const changes = [...edits]
    .map(([document, list]) => ({
      document,
      file: inquiry.sources.nameOf(document.path),
      content: edited(document, list),
    }))
    .filter(({ document, content }) => content !== document.content)
    .sort((a, b) => (a.file < b.file ? -1 : 1));
  if (changes.length === 0)
    throw new InputError("There is nothing here that can be renamed. Point at a symbol's name.");
  for (const { document, file } of changes) {
    if (!inquiry.sources.owns(document.path) || inquiry.sources.isExternal(document.path)) {
      throw new InputError(`The rename would change ${file}, which is not the workspace's own. Nothing was changed.`);
    }
    if (!isUtf8(readFileSync(document.path))) throw new InputError(`${file} is not UTF-8. Convert it, then rename.`);
  }

  const { createTwoFilesPatch, FILE_HEADERS_ONLY } = await import("diff");
  const diff = changes
    .map(({ document, file, content }) =>
      createTwoFilesPatch(`a/${file}`, `b/${file}`, document.content, content, undefined, undefined, {
        context: 2,
        headerOptions: FILE_HEADERS_ONLY,
      }),
    )
    .join("");
  const files = changes.map(({ file }) => file);
  if (!apply || inquiry.hasGaps) return { diff, files };

  if (await inquiry.isOutdated()) throw new ServerLost("Files kept changing during the rename", false);
  for (const { document, content } of changes) {
    // The model's commands run meanwhile, and could have put a link in the file's place.
    if (realpathSync(document.path) !== document.path) throw new Error(`${document.path} has become a link.`);
    writeFileSync(document.path, content, {
      flag: (constants.O_WRONLY | constants.O_TRUNC | constants.O_NOFOLLOW) as never,
    });
  }
  return { diff, files, applied: files };
}

async function editsFrom(
  inquiry: Inquiry,
  { session, spot }: Origin,
  newName: string,
): Promise<[Document, Replacement[]][]> {
  const edit = await inquiry.requestAt<WorkspaceEdit | null>(session, "rename", spot, { newName }).catch((error) => {
    throw error instanceof Refused && !error.isPassing ? new InputError(error.message) : error;
  });
  const byUri = edit?.documentChanges?.map((change): [string, TextEdit[]] => {
    if ("edits" in change) return [change.textDocument.uri, change.edits as TextEdit[]];
    throw new InputError("This rename would move files, which is not supported. Move them, then mend the imports.");
  });
  return (byUri ?? Object.entries(edit?.changes ?? {})).map(([uri, list]) => {
    const document = session.documentAt(uri);
    if (!document) throw new InputError("The rename would change a file outside the workspace. Nothing was changed.");
    return [document, list.flatMap((textEdit) => narrowed(document, replacement(session, document, textEdit)))];
  });
}

function replacement(session: Session, document: Document, { range, newText }: TextEdit): Replacement {
  const [start, end] = [session.offsetOf(document, range.start), session.offsetOf(document, range.end)];
  // Some servers send the whole file back, with line endings of their own.
  const text = newText.replace(BOM, "").replace(/\r?\n/g, document.text.includes("\r\n") ? "\r\n" : "\n");
  return { start, end, text };
}

/** A replacement of many lines as just the words that differ, so that it can be merged with others. */
function narrowed(document: Document, whole: Replacement): Replacement[] {
  const [before = [], after = []] = [document.text.slice(whole.start, whole.end), whole.text].map((text) =>
    text.split(WORDS),
  );
  if (!whole.text.includes("\n") || before.length !== after.length) return [whole];
  let end = whole.start;
  return before.flatMap((word, index) => {
    end += word.length;
    const text = after[index] ?? word;
    return text === word ? [] : { start: end - word.length, end, text };
  });
}

/** Two servers, or two projects of one, may each rename the same place. */
function addEdits(edits: Map<Document, Replacement[]>, document: Document, list: Replacement[]): void {
  const all = [...(edits.get(document) ?? []), ...list];
  edits.set(document, [...new Map(all.map((edit) => [`${edit.start} ${edit.end} ${edit.text}`, edit])).values()]);
}

function edited(document: Document, replacements: Replacement[]): string {
  let content = document.hasBom ? BOM : "";
  let from = 0;
  for (const { start, end, text } of replacements.toSorted((a, b) => a.start - b.start)) {
    if (start < from) throw new Error(`The server's edits to ${document.path} overlap. Nothing was changed.`);
    content += document.text.slice(from, start) + text;
    from = end;
  }
  return content + document.text.slice(from);
}

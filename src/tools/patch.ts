import { type EditedText, findLines, reindenter } from "./text-edit.ts";

interface Hunk {
  /** Each begins with a space, `-` or `+`. */
  lines: string[];
  /** From a unified diff's header, counted from 0. */
  near?: number;
  /** A line that comes before the hunk, from `@@ line`. */
  anchor?: string;
  atEnd?: boolean;
}

export interface FilePatch {
  /** Nothing for a new file. */
  from: string | undefined;
  /** Nothing for a deleted file. */
  to: string | undefined;
  hunks: Hunk[];
  finalNewline?: boolean;
}

/** Reads a unified diff, or the `*** Begin Patch` form. Models miscount, so a hunk's line counts are not used. */
export function parsePatch(patch: string): FilePatch[] {
  const lines = patch.replace(/(\r?\n)+$/, "").split(/\r?\n/);
  const enveloped = lines.some((line) => /^\*\*\* (Add|Update|Delete) File: /.test(line));
  const files: FilePatch[] = [];
  let hunk: Hunk | undefined;
  const begin = (from: string | undefined, to: string | undefined): void => {
    files.push({ from, to, hunks: [] });
    hunk = undefined;
  };
  const beginHunk = (header: Omit<Hunk, "lines">): Hunk => {
    const begun = { ...header, lines: [] };
    files.at(-1)?.hunks.push(begun);
    return begun;
  };

  for (let index = 0; index < lines.length; index++) {
    const [line = "", next = "", third = "@@"] = lines.slice(index, index + 3);
    const file = files.at(-1);
    const [, verb, path = ""] = /^\*\*\* (Add File|Update File|Delete File|Move to): (.+)/.exec(line) ?? [];
    if (verb === "Move to" && file) file.to = path.trim();
    else if (verb)
      begin(verb === "Add File" ? undefined : path.trim(), verb === "Delete File" ? undefined : path.trim());
    else if (!enveloped && third.startsWith("@@") && isFileHeader(line, next, hunk)) {
      const [from, to] = [pathIn(line, "a/"), pathIn(next, "b/")];
      if (file?.hunks.length !== 0 || file.to !== to) begin(from, to);
      index++;
    } else if (line.startsWith("rename from "))
      begin(line.slice("rename from ".length), next.slice("rename to ".length));
    else if (/^(GIT binary patch|Binary files |(old|new) mode |new file mode (?!100644)|copy from )/.test(line)) {
      throw new Error(`"${line}": apply_patch changes text only. Use git apply for this patch.`);
    } else if (!file) continue;
    else if (line.startsWith("@@")) hunk = beginHunk(hunkHeader(line));
    else if (line === "*** End of File" && hunk) hunk.atEnd = true;
    else if (line.startsWith("\\")) file.finalNewline = hunk?.lines.at(-1)?.[0] === "-";
    else if (/^(diff |Index: |\*\*\* (Begin|End) Patch|```)/.test(line)) hunk = undefined;
    else if (/^[ +-]|^$/.test(line) && (hunk || (enveloped && line))) {
      hunk ??= beginHunk({});
      hunk.lines.push(line || " ");
    } else if (hunk) throw new Error(`Line ${index + 1} of the patch must begin with a space, - or +: ${line}`);
  }
  if (files.length === 0) throw new Error("The patch names no file. Begin each with --- a/PATH and +++ b/PATH.");
  return files;
}

/** A hunk's last lines look the same where they turn `-- a` into `++ b`. */
function isFileHeader(line: string, next: string, open: Hunk | undefined): boolean {
  if (!line.startsWith("--- ") || !next.startsWith("+++ ")) return false;
  const [from, to] = [pathIn(line, "a/"), pathIn(next, "b/")];
  return !open || !from || !to || from === to || next.startsWith("+++ b/");
}

function pathIn(header: string, prefix: string): string | undefined {
  const path = header.slice(4).split("\t")[0]?.trim() ?? "";
  return path === "/dev/null" ? undefined : path.slice(path.startsWith(prefix) ? prefix.length : 0);
}

function hunkHeader(line: string): Omit<Hunk, "lines"> {
  const [, start, count] = /^@@ -(\d+)(?:,(\d+))? \+/.exec(line) ?? [];
  // A hunk that removes nothing names the line before it.
  if (start) return { near: Math.max(0, Number(start) - (count === "0" ? 0 : 1)) };
  return { anchor: line.replace(/^@@|@@$/g, "").trim() || undefined };
}

export function applyHunks(text: EditedText, { hunks, finalNewline }: FilePatch): void {
  const { lines } = text;
  const changes: Parameters<EditedText["replaceLines"]>[0] = [];
  let cursor = 0;
  for (const [index, hunk] of hunks.entries()) {
    const old = hunk.lines.filter((line) => line[0] !== "+").map((line) => line.slice(1).replace(/^\uFEFF/, ""));
    cursor = placeOf(hunk, old, lines, cursor, index + 1);
    const indent = reindenter(old, lines.slice(cursor, cursor + old.length));
    for (const line of hunk.lines) {
      if (line[0] === "+") changes.push({ line: cursor, remove: 0, insert: [indent(line.slice(1))] });
      if (line[0] === "-") changes.push({ line: cursor, remove: 1, insert: [] });
      if (line[0] !== "+") cursor++;
    }
  }
  text.replaceLines(changes, finalNewline);
}

function placeOf(
  { near, anchor, atEnd }: Hunk,
  old: string[],
  lines: string[],
  cursor: number,
  number: number,
): number {
  const anchored = anchor ? lines.findIndex((line, index) => index >= cursor && line.includes(anchor)) : -1;
  if (old.length === 0) return Math.max(cursor, Math.min(lines.length, near ?? (anchored + 1 || lines.length)));
  if (near !== undefined && near >= cursor && old.every((line, index) => lines[near + index] === line)) return near;

  const from = Math.max(cursor, anchored);
  const find = (loosely: boolean): number[] =>
    findLines(lines.slice(from), old, { loosely })
      .map((line) => line + from)
      .filter((line) => !atEnd || line + old.length === lines.length);
  const exact = find(false);
  const [place, ...others] = exact.length > 0 ? exact : find(true);
  if (place === undefined)
    throw new Error(`Hunk ${number} does not match the file. Read it again, and keep the hunks in order.`);
  if (others.length > 0 && anchored < 0)
    throw new Error(`Hunk ${number} fits in several places. Give it more context.`);
  return place;
}

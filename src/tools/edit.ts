import { lstat } from "node:fs/promises";
import * as z from "zod";
import { defineTool, type ToolContext } from "../agent/tool.ts";
import { messageOf } from "../base/errors.ts";
import { changeFiles, type FileChange, UndoSteps } from "./file-changes.ts";
import { applyHunks, parsePatch } from "./patch.ts";
import { notText } from "./read.ts";
import { EditedText } from "./text-edit.ts";
import { about, locate, locateEntry, pinned, readBytes } from "./workspace-files.ts";

const replacement = { old_text: z.string(), new_text: z.string(), replace_all: z.boolean().optional() };
type Replacement = z.infer<z.ZodObject<typeof replacement>>;

/** The file as it is, as a change that does nothing yet. */
async function openFile(context: ToolContext, path: string, find = locate): Promise<FileChange> {
  const real = await find(context, path, "write").catch(about(path));
  const before = await readBytes(real).catch(about(path));
  return { path, real, before, after: before };
}

function textOf({ path, after }: FileChange): EditedText {
  if (!after) return about(path)({ code: "ENOENT" });
  if (after.includes(0)) throw notText(path);
  return new EditedText(after);
}

function within<T>(where: string, work: () => T): T {
  try {
    return work();
  } catch (error) {
    throw new Error(`Nothing was changed. ${where}: ${messageOf(error)}`);
  }
}

async function replaceIn(context: ToolContext, path: string, edits: readonly Replacement[]): Promise<string> {
  const file = await openFile(context, path);
  const text = textOf(file);
  const lines = edits.flatMap(({ old_text, new_text, replace_all }, index) =>
    within(edits.length > 1 ? `Edit ${index + 1}` : path, () => text.replace(old_text, new_text, replace_all)),
  );
  const diagnostics = await changeFiles(context, [{ ...file, after: text.bytes }]);
  const where = lines.length > 10 ? `in ${lines.length} places` : `at line ${lines.sort((a, b) => a - b).join(", ")}`;
  return `Edited ${path} ${where}.${diagnostics}`;
}

export const write = defineTool({
  name: "write",
  description: "Create a file, with its folders, or replace all of it.",
  input: z.strictObject({ path: z.string(), content: z.string() }),
  repeatable: true,
  async run({ path, content }, context) {
    const file = await openFile(context, path);
    const text = new EditedText(file.before ?? Buffer.alloc(0));
    text.overwrite(content);
    const diagnostics = await changeFiles(context, [{ ...file, after: text.bytes }]);
    return `${file.before ? "Replaced" : "Created"} ${path}.${diagnostics}`;
  },
});

export const edit = defineTool({
  name: "edit",
  description: "Replace old_text, which must match one place in the file, with new_text.",
  input: z.strictObject({ path: z.string(), ...replacement }),
  run: ({ path, ...one }, context) => replaceIn(context, path, [one]),
});

export const multiEdit = defineTool({
  name: "multi_edit",
  description: "Several edits to one file, in order: all of them or none.",
  input: z.strictObject({ path: z.string(), edits: z.array(z.strictObject(replacement)).min(1).max(100) }),
  run: ({ path, edits }, context) => replaceIn(context, path, edits),
});

export const applyPatch = defineTool({
  name: "apply_patch",
  description: "Apply a unified diff, or a *** Begin Patch block, to any number of files: all of it or none.",
  input: z.strictObject({ patch: z.string() }),
  async run({ patch }, context) {
    const files = new Map<string, FileChange>();
    const staged = async (path: string, find = locate): Promise<FileChange> => {
      const opened = await openFile(context, path, find);
      if (!files.has(opened.real)) files.set(opened.real, opened);
      return files.get(opened.real) ?? opened;
    };
    for (const part of parsePatch(patch)) {
      // Removing a link must not remove what it leads to.
      const from =
        part.from === undefined ? undefined : await staged(part.from, part.to === part.from ? locate : locateEntry);
      const to = part.to === undefined ? undefined : await staged(part.to);
      if (to?.after && to !== from) throw new Error(`Nothing was changed. ${to.path} already exists.`);
      const text = from ? textOf(from) : new EditedText(Buffer.alloc(0));
      if (from) from.after = undefined;
      if (from?.before && from !== to) from.mode ??= (await pinned(from.real, (held) => lstat(held))).mode & 0o777;
      if (!to) continue;
      to.mode = from?.mode;
      within(to.path, () => applyHunks(text, part));
      to.after = text.bytes;
    }
    const changes = [...files.values()].filter(({ before, after }) => before || after);
    const verbs = changes.map(
      ({ path, before, after }) => `${!before ? "Created" : after ? "Edited" : "Deleted"} ${path}.`,
    );
    return verbs.join("\n") + (await changeFiles(context, changes));
  },
});

export const undo = defineTool({
  name: "undo",
  description: "Take back the last write, edit, patch, move or delete.",
  input: z.strictObject({}),
  polls: true,
  run: (_input, context) => context.state(UndoSteps).undo(),
});

import { randomUUID } from "node:crypto";
import { lstat, rename } from "node:fs/promises";
import { join } from "node:path";
import * as z from "zod";
import { defineTool } from "../agent/tool.ts";
import { UndoSteps } from "./file-changes.ts";
import { about, locateEntry, pinned } from "./workspace-files.ts";

/** Never overwrites. `name` is what the model calls the destination. */
function moveEntry(from: string, to: string, name: string): Promise<void> {
  return pinned(from, async (source) => {
    await lstat(source);
    const put = async (target: string): Promise<void> => {
      if (await lstat(target).catch(() => undefined)) throw new Error(`${name} already exists.`);
      await rename(source, target);
    };
    await pinned(to, put, { makeFolders: true });
  });
}

export const move = defineTool({
  name: "move",
  description: "Move or rename a file or folder.",
  input: z.strictObject({ from: z.string(), to: z.string() }),
  async run({ from, to }, context) {
    const [source, target] = [await locateEntry(context, from, "write"), await locateEntry(context, to, "write")];
    await moveEntry(source, target, to).catch(about(from));
    context.state(UndoSteps).add(`the move of ${from}`, () => moveEntry(target, source, from).catch(about(to)));
    return `Moved ${from} to ${to}.`;
  },
});

export const remove = defineTool({
  name: "delete",
  description: "Delete a file or folder.",
  input: z.strictObject({ path: z.string() }),
  async run({ path }, context) {
    const source = await locateEntry(context, path, "write");
    const kept = join(await context.task.folder(), "deleted", randomUUID());
    await moveEntry(source, kept, path).catch(about(path));
    context.state(UndoSteps).add(`the deletion of ${path}`, () => moveEntry(kept, source, path));
    return `Deleted ${path}.`;
  },
});

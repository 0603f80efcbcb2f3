import { unlink } from "node:fs/promises";
import { FILE_HEADERS_ONLY, formatPatch, structuredPatch } from "diff";
import { clip } from "../agent/clip.ts";
import type { ToolContext } from "../agent/tool.ts";
import { useLanguageServers } from "./language-servers.ts";
import { about, pinned, readBytes, workspaceOf, writeBytes } from "./workspace-files.ts";

const MOST_UNDO_STEPS = 20;
const MOST_FILES_CHECKED = 10;
const MOST_LINES_SHOWN = 400;

/** Nothing, before or after, stands for no file. */
export interface FileChange {
  /** As the model named it. */
  path: string;
  real: string;
  before: Buffer | undefined;
  after: Buffer | undefined;
  /** The permissions to make it with, if it has to be made. */
  mode?: number | undefined;
}

/** The run's latest file changes, each with the way to take it back. */
export class UndoSteps {
  readonly #steps: { what: string; revert(): Promise<void> }[] = [];

  add(what: string, revert: () => Promise<void>): void {
    this.#steps.push({ what, revert });
    if (this.#steps.length > MOST_UNDO_STEPS) this.#steps.shift();
  }

  async undo(): Promise<string> {
    const step = this.#steps.pop();
    if (!step) throw new Error("There is nothing to undo. What commands changed can be restored with git.");
    await step.revert();
    return `Undid ${step.what}.`;
  }
}

/** Makes all the changes or none, and gives the new diagnostics that they caused. */
export async function changeFiles(context: ToolContext, changes: readonly FileChange[]): Promise<string> {
  const servers = useLanguageServers(context);
  const checked = changes.filter(({ after }) => after).slice(0, MOST_FILES_CHECKED);
  const checks = await Promise.all(
    checked.map(({ real }) => servers.beforeEdit(workspaceOf(context), real, context.signal)),
  );
  context.signal.throwIfAborted();
  await putAll(changes);
  for (const change of changes) reportDiff(context, change);
  context.state(UndoSteps).add(`the change to ${changes.map(({ path }) => path).join(", ")}`, async () => {
    for (const { path, real, after } of changes) {
      const now = await readBytes(real);
      if (now && after ? !now.equals(after) : now !== after)
        throw new Error(`${path} has changed since. Edit it instead.`);
    }
    await putAll(changes.map((change) => ({ ...change, before: change.after, after: change.before })));
  });
  const problems = await Promise.all(checks.map((check) => check()));
  return problems.map((text) => (text ? `\n\n${text}` : "")).join("");
}

/** For whoever is watching. A change too large to follow by eye is left to the task's result. */
function reportDiff({ report }: ToolContext, { path, before, after }: FileChange): void {
  const limits = { maxEditLength: MOST_LINES_SHOWN, timeout: 20, context: 3 };
  const [from, to] = [before ? `a/${path}` : "/dev/null", after ? `b/${path}` : "/dev/null"];
  const patch = structuredPatch(from, to, String(before ?? ""), String(after ?? ""), undefined, undefined, limits);
  if (!patch) return;
  const lines = patch.hunks.flatMap((hunk) => hunk.lines);
  const count = (mark: string): string => mark + lines.filter((line) => line[0] === mark).length;
  const diff = clip(formatPatch(patch, FILE_HEADERS_ONLY), { characters: 20_000, lines: Infinity });
  report(`${path} ${count("+")} ${count("-")}`, { file: path, diff });
}

async function putAll(changes: readonly FileChange[]): Promise<void> {
  for (const [index, change] of changes.entries()) {
    await put(change, change.after).catch(async (error: unknown) => {
      for (const made of changes.slice(0, index)) await put(made, made.before);
      about(change.path)(error);
    });
  }
}

function put({ real, mode }: FileChange, bytes: Buffer | undefined): Promise<void> {
  return bytes ? writeBytes(real, bytes, mode) : pinned(real, (held) => unlink(held));
}

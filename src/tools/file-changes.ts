import { unlink } from "node:fs/promises";
import type { ToolContext } from "../agent/tool.ts";
import { about, pinned, readBytes, writeBytes } from "./workspace-files.ts";

const MOST_UNDO_STEPS = 20;

/** Nothing, before or after, stands for no file. */
export interface FileChange {
  /** As the model named it. */
  path: string;
  real: string;
  before: Buffer | undefined;
  after: Buffer | undefined;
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
  await putAll(changes);
  context.state(UndoSteps).add(`the change to ${changes.map(({ path }) => path).join(", ")}`, async () => {
    for (const { path, real, after } of changes) {
      const now = await readBytes(real);
      if (now && after ? !now.equals(after) : now !== after)
        throw new Error(`${path} has changed since. Edit it instead.`);
    }
    await putAll(changes.map((change) => ({ ...change, before: change.after, after: change.before })));
  });
  return "";
}

async function putAll(changes: readonly FileChange[]): Promise<void> {
  for (const [index, { path, real, after }] of changes.entries()) {
    await put(real, after).catch(async (error: unknown) => {
      for (const made of changes.slice(0, index)) await put(made.real, made.before);
      about(path)(error);
    });
  }
}

function put(real: string, bytes: Buffer | undefined): Promise<void> {
  return bytes ? writeBytes(real, bytes) : pinned(real, (held) => unlink(held));
}

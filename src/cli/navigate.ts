import { existsSync, realpathSync } from "node:fs";
import { isWithin } from "../base/contained-path.ts";
import { InputError } from "../base/errors.ts";
import type { Connection } from "./connect.ts";
import { addressOf } from "./nav-target.ts";
import type { CommonOptions } from "./options.ts";
import { runTask } from "./run-task.ts";
import { note, print } from "./terminal.ts";

interface Arguments {
  operation: string;
  target: string;
  newName: string | undefined;
}

interface NavigateOptions extends CommonOptions {
  file?: string;
  offset?: number;
  limit?: number;
}

export function navigate({ operation, target, newName }: Arguments, options: NavigateOptions): Promise<void> {
  if (newName && operation !== "rename") throw new InputError(`${operation} takes one target. Quote one with spaces.`);
  const { offset, limit } = options;
  const { file = options.file, ...place } = addressOf(operation, target);
  return runTask(options, async (connection) => ({
    skill: "navigate-code",
    input: { operation, ...place, file: file && fromHere(file, connection), newName, offset, limit },
    show,
  }));
}

/** A path that leads from the current folder into the workspace is taken so. Any other starts at the workspace's root. */
export function fromHere(file: string, { worker, workspace = "" }: Connection): string {
  const root = worker?.services.settings.workspaces[workspace]?.path;
  if (!root || !existsSync(root) || !existsSync(file)) return file;
  const real = realpathSync(file);
  return isWithin(realpathSync(root), real) ? real : file;
}

/** Only a rename's diff goes to stdout, so that a warning is still seen when the diff is piped. */
function show(text: string, { diff }: Record<string, unknown>): void {
  if (typeof diff === "string") note(text.replace(`\n\n${diff.slice(0, -1)}`, ""));
  print(typeof diff === "string" ? diff : text);
}

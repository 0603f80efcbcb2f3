import { realpath } from "node:fs/promises";
import { type Caller, mayUse } from "../base/caller.ts";
import { InputError } from "../base/errors.ts";
import type { Settings } from "../config/settings.ts";

/** A folder that tasks work on: the user's checkout, or a task's worktree of it. */
export interface Workspace {
  name: string;
  /** A real, absolute path. */
  root: string;
  settings: Settings["workspaces"][string];
}

/** The part of a task that decides which workspace it gets. */
interface WorkspaceRequest {
  caller: Caller;
  input: { workspace?: string | undefined };
  calledFrom?: { workspace: Workspace | undefined };
}

export class Workspaces {
  readonly #configured: Settings["workspaces"];

  constructor({ settings }: { settings: Settings }) {
    this.#configured = settings.workspaces;
  }

  namesFor(caller: Caller): string[] {
    return Object.keys(this.#configured).filter((name) => mayUse(caller.workspaces, name));
  }

  async forTask({ caller, input, calledFrom }: WorkspaceRequest): Promise<Workspace> {
    if (calledFrom?.workspace) return calledFrom.workspace;
    const names = calledFrom ? [] : this.namesFor(caller);
    if (names.length === 0) throw new InputError("This task may not use any workspace.");
    const name = input.workspace ?? (names.length === 1 ? names[0] : undefined);
    const settings = name !== undefined && names.includes(name) ? this.#configured[name] : undefined;
    if (name === undefined || !settings) throw new InputError(`workspace: choose one of ${names.join(", ")}.`);
    const root = await realpath(settings.path).catch(() => {
      throw new InputError(`The folder of workspace "${name}" does not exist: ${settings.path}`);
    });
    return { name, root, settings };
  }
}

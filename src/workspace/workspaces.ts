import { realpath } from "node:fs/promises";
import { resolve } from "node:path";
import { type Caller, mayUse } from "../base/caller.ts";
import { containedPath, isWithin } from "../base/contained-path.ts";
import { InputError } from "../base/errors.ts";
import type { Settings } from "../config/settings.ts";
import type { Access, Sandbox, SandboxOptions } from "../sandbox/sandbox.ts";
import type { Repository } from "./repository.ts";

/** A folder that tasks work on: the user's checkout, or a task's worktree of it. */
export interface Workspace {
  name: string;
  /** A real, absolute path. */
  root: string;
  settings: Settings["workspaces"][string];
  /** Set on a worktree only: what its commands may touch. */
  readonly access?: Access;
  /** Set on a worktree only. */
  readonly repository?: Repository;
}

/** The part of a task that decides which workspace it gets. */
interface WorkspaceRequest {
  caller: Caller;
  input: { workspace?: string | undefined };
  calledFrom?: { workspace: Workspace | undefined };
}

const CLONE_FRESH_MS = 60_000;
const SECRETS_FRESH_MS = 2000;

export class Workspaces {
  readonly #options: SandboxOptions & { sandbox: Sandbox };
  readonly #recent = new Map<string, { until: number; value: Promise<unknown> }>();

  constructor(options: SandboxOptions & { sandbox: Sandbox }) {
    this.#options = options;
  }

  namesFor(caller: Caller): string[] {
    return Object.keys(this.#options.settings.workspaces).filter((name) => mayUse(caller.workspaces, name));
  }

  async forTask({ caller, input, calledFrom }: WorkspaceRequest): Promise<Workspace> {
    if (calledFrom?.workspace) return calledFrom.workspace;
    const names = calledFrom ? [] : this.namesFor(caller);
    if (names.length === 0) throw new InputError("This task may not use any workspace.");
    const name = input.workspace ?? ((caller.workspaces ?? names).length === 1 ? names[0] : undefined);
    const settings = name !== undefined && names.includes(name) ? this.#options.settings.workspaces[name] : undefined;
    if (name === undefined || !settings)
      throw new InputError(`workspace: choose one of ${(caller.workspaces ?? names).join(", ")}.`);
    const folder = settings.path ?? (await this.#clone(settings.url ?? ""));
    const root = await realpath(folder).catch(() => {
      throw new InputError(`The folder of workspace "${name}" does not exist: ${folder}`);
    });
    return { name, root, settings };
  }

  /** The workspace's repository, for making worktrees and commits in `folder`. A worktree gives the one it came from. */
  async repository(workspace: Workspace, folder: string): Promise<Repository> {
    if (workspace.repository) return workspace.repository;
    const { settings, env, sandbox } = this.#options;
    const { Repository } = await import("./repository.ts");
    return Repository.open({ workspace, folder, dataDir: settings.data_dir, env, sandbox });
  }

  /** What a process that works on the workspace may touch. A checkout is read-only, with its secrets out of sight. */
  async accessTo(workspace: Workspace): Promise<Access> {
    if (workspace.access) return workspace.access;
    const hidden = await this.#remember(`secrets ${workspace.root}`, SECRETS_FRESH_MS, async () =>
      (await import("./checkout-secrets.ts")).secretsIn(workspace.root, this.#options.env),
    );
    return { readable: [workspace.root], hidden };
  }

  /**
   * Where a path that a model or a caller named really leads, through every symlink. It is refused unless a command in
   * that workspace could do the same with it, and unless it is the workspace's own, its scratch space or lent to it.
   */
  async locate(workspace: Workspace, path: string, need: "read" | "write" = "read"): Promise<string> {
    const [real, access] = await Promise.all([
      containedPath("/", resolve(workspace.root, path)),
      this.accessTo(workspace),
    ]);
    const given = [...(access.readable ?? []), ...(access.writable ?? []), ...(access.scratch ? [access.scratch] : [])];
    if (!given.some((folder) => isWithin(folder, real))) {
      throw new InputError(`${path} is outside the workspace. Use a path inside it.`);
    }
    const permission = await this.#options.sandbox.permission(access, real);
    if (permission === "none") throw new InputError(`${path} may hold secrets, and is kept out of sight.`);
    if (need === "write" && permission !== "write") throw new InputError(`${path} is read-only.`);
    return real;
  }

  #clone(url: string): Promise<string> {
    const { settings, env, log } = this.#options;
    return this.#remember(`clone ${url}`, CLONE_FRESH_MS, async () =>
      (await import("./clones.ts")).freshClone(url, settings.data_dir, env, log),
    );
  }

  /** Shares work while it runs, and its result for a while after. A failure is not kept. */
  #remember<T>(key: string, freshMs: number, load: () => Promise<T>): Promise<T> {
    const known = this.#recent.get(key);
    if (known && known.until > performance.now()) return known.value as Promise<T>;
    const entry = { until: Number.POSITIVE_INFINITY, value: load() };
    this.#recent.set(key, entry);
    entry.value.then(
      () => Object.assign(entry, { until: performance.now() + freshMs }),
      () => this.#recent.delete(key),
    );
    return entry.value;
  }
}

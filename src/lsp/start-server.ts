import { createHash } from "node:crypto";
import { lstatSync, mkdirSync, readlinkSync, realpathSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { isWithin } from "../base/contained-path.ts";
import { Bounds } from "../sandbox/bounds.ts";
import type { Access } from "../sandbox/sandbox.ts";
import { installationOf, realOrNothing } from "../sandbox/toolchains.ts";
import { type Workspace, Workspaces } from "../workspace/workspaces.ts";
import { NoServer } from "./catalog.ts";
import { Checker } from "./checker.ts";
import type { LanguageServerOptions } from "./language-servers.ts";
import type { ServerSpec } from "./server-spec.ts";
import type { Started } from "./session.ts";
import type { Sources } from "./sources.ts";

export interface ServerPlace {
  spec: ServerSpec;
  program: string;
  workspace: Workspace;
  /** The project's root. */
  root: string;
  sources: Sources;
}

/** Starts a server's process. It can read the workspace but never write to it, and it gets none of the worker's keys. */
export async function startServer(place: ServerPlace, options: LanguageServerOptions): Promise<Started> {
  const { spec, program, workspace, root, sources } = place;
  const { settings, env, sandbox } = options;
  const trusted = spec.onlyReads === true && !workspace.repository;
  const unconfined = trusted ? undefined : await sandbox.missing();
  if (unconfined) throw new NoServer(`${spec.name} may run code from the workspace. ${unconfined}`);

  const given: Access = trusted ? {} : await new Workspaces(options).accessTo(workspace);
  // A worktree's scratch folder goes when the worktree does.
  const folder = join(given.scratch ?? settings.data_dir, "navigation", `${spec.name}-${digest(root)}`);
  const [cache, setup] = [madeFolder(folder, "cache"), madeFolder(folder, "setup")];
  const launch = await spec.launch({
    workspaceRoot: workspace.root,
    root,
    program: realOrNothing(program) ?? program,
    cache,
    setup,
    env,
    projects: () => sources.foldersWith(spec.rootMarkers),
    filesLike: (name) => sources.filesLike(name),
    outputOf: async (command) => {
      const access = { readable: [workspace.root], hidden: given.hidden };
      const { exitCode, output } = await sandbox.run(command, { cwd: root, access, timeoutMs: 10_000 });
      return exitCode === 0 ? output.trim() : undefined;
    },
  });

  const holdsWorkspace = (path: string): boolean => isWithin(path, workspace.root);
  const needed = [installationOf(program, env), ...(launch.readable ?? [])].flatMap(
    (path) => realOrNothing(path) ?? [],
  );
  const access: Access = {
    ...given,
    readable: [
      workspace.root,
      setup,
      ...needed,
      ...(given.readable ?? []),
      ...(given.writable ?? []).filter(holdsWorkspace),
    ],
    writable: [cache, ...(given.writable ?? []).filter((path) => !holdsWorkspace(path))],
    env: { ...launch.env, ...given.env },
  };
  const child = await sandbox.spawn([pastLinks(program), ...launch.args], {
    cwd: root,
    access,
    trusted,
    languageServer: spec.name,
  });

  const seen = new Map<string, boolean>();
  let bounds: Bounds | undefined;
  const canSee = (path: string): boolean => {
    if (sources.owns(path)) return true;
    if (isWithin(workspace.root, path)) return false;
    bounds ??= new Bounds(settings, env);
    if (!seen.has(path)) seen.set(path, bounds.permission(access, path) !== "none");
    return seen.get(path) === true;
  };
  const checker = new Checker((signal) => sandbox.spawn(launch.checker ?? [], { cwd: root, access, signal }));
  return {
    launch,
    canSee,
    checker,
    process: { ...child, ended: child.exited.then((code) => `exited with code ${code}`) },
  };
}

/** The links on the way may be out of the sandbox's sight. One that changes the name stays: a proxy goes by its name. */
function pastLinks(program: string): string {
  const path = join(realpathSync(dirname(program)), basename(program));
  const target = lstatSync(path).isSymbolicLink() ? resolve(dirname(path), readlinkSync(path)) : undefined;
  return target && basename(target) === basename(path) ? pastLinks(target) : path;
}

const digest = (text: string): string => createHash("sha256").update(text).digest("hex").slice(0, 16);

function madeFolder(parent: string, name: string): string {
  mkdirSync(join(parent, name), { recursive: true, mode: 0o700 });
  return realpathSync(join(parent, name));
}

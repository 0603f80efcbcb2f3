import { closeSync, constants, fstatSync, openSync, readFileSync, readlinkSync } from "node:fs";
import { stat } from "node:fs/promises";
import { InputError } from "../base/errors.ts";
import type { Sandbox } from "../sandbox/sandbox.ts";
import { filesIn } from "../workspace/file-listing.ts";
import type { Workspace, Workspaces } from "../workspace/workspaces.ts";

const { O_RDONLY, O_NOFOLLOW, O_NONBLOCK } = constants;
const LARGEST_SOURCE_MB = 2;
const LARGEST_REPORT_MB = 200;

/** The files of a workspace, as they are now. Paths are relative to `root`. */
export interface SourceTree {
  root: string;
  /** No links, no secrets and nothing that git ignores. */
  paths: ReadonlySet<string>;
  /** One of `paths`. */
  read(path: string): Promise<string>;
  /** Any file that a command in the workspace could read. */
  readReport(path: string): Promise<string>;
}

export async function treeOf(
  services: { workspaces: Workspaces; sandbox: Sandbox },
  workspace: Workspace,
): Promise<SourceTree> {
  const { workspaces, sandbox } = services;
  const { root } = workspace;
  const files = await filesIn(root, "The workspace", await sandbox.hiddenPaths(await workspaces.accessTo(workspace)));
  const paths = new Set(files.filter((file) => !/(^|\/)node_modules\//.test(file)));
  return {
    root,
    paths,
    read: async (path) => readText(`${root}/${path}`, LARGEST_SOURCE_MB),
    async readReport(path): Promise<string> {
      const real = await workspaces.locate(workspace, path);
      if (!(await stat(real).catch(() => undefined))?.isFile())
        throw new InputError(`There is no file ${path} in the workspace.`);
      return readText(real, LARGEST_REPORT_MB);
    },
  };
}

/** Synchronous, as the thread pool would take longer than the reading. Callers yield between files. */
function readText(real: string, mostMb: number): string {
  const file = openSync(real, O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
  try {
    // A command in a worktree could swap a folder for a link after the listing. Only Linux can say what was opened.
    if (process.platform === "linux" && readlinkSync(`/proc/self/fd/${file}`) !== real)
      throw new InputError("The file moved while it was being opened.");
    if (fstatSync(file).size > mostMb * 2 ** 20) throw new InputError(`The file is over the limit of ${mostMb} MB.`);
    return new TextDecoder().decode(readFileSync(file)).replaceAll("\r\n", "\n");
  } finally {
    closeSync(file);
  }
}

import { constants } from "node:fs";
import { type FileHandle, mkdir, open, readlink } from "node:fs/promises";
import { basename, dirname, join, resolve } from "node:path";
import type { ToolContext } from "../agent/tool.ts";
import { readableFolder } from "../agent/tool-output.ts";
import { isWithin } from "../base/contained-path.ts";
import { codeOf } from "../base/errors.ts";
import { JAIL_TMPDIR } from "../sandbox/jail.ts";
import type { Access } from "../sandbox/sandbox.ts";
import type { Workspace } from "../workspace/workspaces.ts";

const { O_RDONLY, O_WRONLY, O_CREAT, O_DIRECTORY, O_NOFOLLOW, O_NONBLOCK } = constants;
const LARGEST_EDITED_BYTES = 16 * 1024 * 1024;

export function workspaceOf({ workspace }: ToolContext): Workspace {
  if (!workspace) throw new Error("This task has no workspace.");
  return workspace;
}

/** What the agent's commands and file tools may touch. */
export async function accessOf(context: ToolContext): Promise<Access> {
  const access = await context.services.workspaces.accessTo(workspaceOf(context));
  return { ...access, readable: [...(access.readable ?? []), await readableFolder(context.task)] };
}

/** Where a path that the model named really leads, if a command could do the same with it. */
export async function locate(context: ToolContext, path: string, need: "read" | "write" = "read"): Promise<string> {
  const { name, root, settings } = workspaceOf(context);
  return context.services.workspaces.locate(
    { name, root, settings, access: await accessOf(context) },
    outsideJail(context, path),
    need,
  );
}

/** Commands know the scratch space by other names. */
function outsideJail(context: ToolContext, path: string): string {
  const { root, access } = workspaceOf(context);
  const jailed = process.platform === "linux" && context.services.settings.sandbox !== "none";
  const ownTmp = jailed && ![root, ...(access?.readable ?? [])].some((given) => isWithin("/tmp", given));
  const names = ["$TMPDIR", ...(jailed ? [JAIL_TMPDIR] : []), ...(ownTmp ? ["/tmp"] : [])];
  const name = names.find((known) => path === known || path.startsWith(`${known}/`));
  return name && access?.scratch ? join(access.scratch, "tmp", path.slice(name.length)) : path;
}

/** Like `locate`, but a link at the end of the path stands for itself. */
export async function locateEntry(
  context: ToolContext,
  path: string,
  need: "read" | "write" = "read",
): Promise<string> {
  const whole = resolve(workspaceOf(context).root, outsideJail(context, path));
  return join(await locate(context, dirname(whole), need), basename(whole));
}

/**
 * Gives `use` a path to the same entry that no link can divert. A background job could otherwise swap a folder for a
 * link between the check and the use. Only Linux can name an open folder; elsewhere this is the plain path.
 */
export async function pinned<T>(
  real: string,
  use: (path: string) => Promise<T>,
  { makeFolders = false } = {},
): Promise<T> {
  const parent = dirname(real);
  const openParent = (): Promise<FileHandle> => open(parent, O_RDONLY | O_DIRECTORY);
  const folder = await openParent().catch(async (error: unknown) => {
    if (!makeFolders || codeOf(error) !== "ENOENT") throw error;
    await pinned(parent, (path) => mkdir(path), { makeFolders });
    return openParent();
  });
  try {
    if (process.platform !== "linux") return await use(real);
    const held = `/proc/self/fd/${folder.fd}`;
    if ((await readlink(held)) !== parent) throw new Error("The path changed while it was in use. Try again.");
    return await use(join(held, basename(real)));
  } finally {
    await folder.close();
  }
}

/** Opens an ordinary file: never a link, and never a pipe, which could block for ever. */
export async function withFile<T>(
  real: string,
  mode: "read" | "write",
  use: (file: FileHandle, size: number) => Promise<T>,
): Promise<T> {
  const flags = (mode === "read" ? O_RDONLY : O_WRONLY | O_CREAT) | O_NOFOLLOW | O_NONBLOCK;
  const file = await pinned(real, (path) => open(path, flags), { makeFolders: mode === "write" });
  try {
    const info = await file.stat();
    if (!info.isFile()) throw Object.assign(new Error(), { code: info.isDirectory() ? "EISDIR" : "ENXIO" });
    return await use(file, info.size);
  } finally {
    await file.close();
  }
}

/** Nothing, if there is no such file. */
export async function readBytes(real: string): Promise<Buffer | undefined> {
  const read = (file: FileHandle, size: number): Promise<Buffer> => {
    if (size > LARGEST_EDITED_BYTES) throw new Error("The file is over 16 MB. Change it with a command.");
    return file.readFile();
  };
  return withFile(real, "read", read).catch((error: unknown) => {
    if (codeOf(error) === "ENOENT") return undefined;
    throw error;
  });
}

export function writeBytes(real: string, bytes: Buffer, permissions?: number): Promise<void> {
  return withFile(real, "write", async (file) => {
    await file.writeFile(bytes);
    await file.truncate(bytes.length);
    if (permissions !== undefined) await file.chmod(permissions);
  });
}

const PROBLEMS: Record<string, string> = {
  ENOENT: "does not exist. Find the right path with glob or list",
  EISDIR: "is a folder",
  ENOTDIR: "is not a folder, or lies under something that is not",
  ENXIO: "is not an ordinary file",
  ELOOP: "is a link that leads nowhere",
  EACCES: "may not be opened: its permissions forbid it",
};

/** Restates a system error in terms of the path that the model gave. */
export function about(path: string): (error: unknown) => never {
  return (error) => {
    const problem = PROBLEMS[codeOf(error) ?? ""];
    throw problem ? new Error(`${path} ${problem}.`) : error;
  };
}

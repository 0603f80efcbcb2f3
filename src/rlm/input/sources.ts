import { createWriteStream } from "node:fs";
import { realpath, stat, writeFile } from "node:fs/promises";
import { basename, isAbsolute, join, relative, resolve } from "node:path";
import { pipeline } from "node:stream/promises";
import { fileURLToPath } from "node:url";
import type { AgentServices } from "../../agent/role.ts";
import { readableFolder } from "../../agent/tool-output.ts";
import { isWithin } from "../../base/contained-path.ts";
import { InputError, messageOf } from "../../base/errors.ts";
import type { Access } from "../../sandbox/sandbox.ts";
import type { SkillTask, TaskPart } from "../../tasks/skill.ts";
import type { Workspace } from "../../workspace/workspaces.ts";
import { atMost, tooLarge } from "./limits.ts";
import type { Source } from "./listing.ts";

type Services = Pick<AgentServices, "settings" | "workspaces" | "sandbox">;
type Task = SkillTask<{ question: string; paths?: string[] | undefined; workspace?: string | undefined }>;

/** Everything that the message offers, as files on disk. A message that offers nothing asks about its workspace. */
export async function sourcesOf(services: Services, task: Task, folder: string): Promise<Source[]> {
  const { question, paths } = task.input;
  const isQuestion = (part: TaskPart): boolean => "text" in part && !part.filename && part.text.trim() === question;
  const earlier = (task.calledFrom ? [] : await task.references()).flatMap(({ taskId, artifacts }) =>
    artifacts.flatMap(({ name, parts }) => joinedText(parts).map((part) => labelled(part, `${taskId}/${name}`))),
  );
  const parts = [...task.parts.filter((part) => !isQuestion(part)), ...earlier];
  const sources = await namedSources(services, task, paths?.length ? paths : parts.length > 0 ? [] : ["."]);
  const names = new Set(sources.map(({ name }) => name));
  for (const [index, part] of parts.entries()) {
    const wanted = part.filename || ("url" in part && nameInUrl(part.url)) || `part-${index + 1}`;
    const name = names.has(wanted) ? `${wanted} (${index + 1})` : wanted;
    names.add(name);
    sources.push({ name, path: await onDisk(services, task, part, join(folder, `part-${index + 1}`)) });
  }
  return sources;
}

/** An artifact that was streamed is one text, in however many parts it came. */
function joinedText(parts: TaskPart[]): TaskPart[] {
  const isPlain = (part: TaskPart): part is TaskPart & { text: string } => "text" in part && !part.filename;
  const text = parts.filter(isPlain).map((part) => part.text);
  return [...(text.length > 0 ? [{ text: text.join("") }] : []), ...parts.filter((part) => !isPlain(part))];
}

function labelled(part: TaskPart, artifact: string): TaskPart {
  const filename = part.filename ? `${artifact}/${part.filename}` : artifact + ("data" in part ? ".json" : "");
  return { ...part, filename };
}

function nameInUrl(url: string): string {
  return URL.canParse(url) ? basename(new URL(url).pathname) : "";
}

async function onDisk({ settings }: Services, task: Task, part: TaskPart, path: string): Promise<string> {
  if ("path" in part) return part.path;
  // The operator's own command hands over its standard input this way.
  if ("url" in part && task.caller.local && part.url.startsWith("file:")) return fileURLToPath(part.url);
  if ("url" in part) await download(settings, part.url, path, task.signal);
  else
    await writeFile(
      path,
      "text" in part ? part.text : "bytes" in part ? part.bytes : JSON.stringify(part.data, null, 1),
    );
  return path;
}

async function download(settings: Services["settings"], url: string, path: string, signal: AbortSignal): Promise<void> {
  const { createGuardedFetch } = await import("../../base/guarded-fetch.ts");
  const mostBytes = settings.rlm.max_input_mb * 2 ** 20;
  // A signed URL's query is a secret.
  const shown = url.replace(/[?#].*/s, "");
  try {
    const response = await createGuardedFetch(settings.fetch.allow, "[fetch] allow")(url, { signal });
    const tooLong = Number(response.headers.get("content-length")) > mostBytes;
    if (response.ok && response.body && !tooLong)
      return await pipeline(response.body, atMost(shown, mostBytes), createWriteStream(path));
    await response.body?.cancel();
    throw tooLong ? tooLarge(shown, mostBytes) : new Error(`the server answered ${response.status}`);
  } catch (error) {
    signal.throwIfAborted();
    throw error instanceof InputError ? error : new InputError(`${shown} can't be fetched: ${messageOf(error)}.`);
  }
}

async function namedSources(services: Services, task: Task, paths: string[]): Promise<Source[]> {
  if (paths.length === 0) return [];
  const anywhere = task.caller.local === true;
  const needsWorkspace = !anywhere || !paths.every((path) => isAbsolute(path));
  const workspace = await services.workspaces.forTask(task).catch((error: unknown) => {
    if (needsWorkspace) throw error;
  });
  const sources: Source[] = [];
  for (const path of paths) sources.push(await namedSource(services, task, workspace ?? undefined, path));
  return sources;
}

async function namedSource(
  services: Services,
  task: Task,
  home: Workspace | undefined,
  asked: string,
): Promise<Source> {
  const { workspaces, sandbox } = services;
  const root = home?.root ?? "/";
  const isGlob = /[*?[{]/.test(asked) && !(await stat(resolve(root, asked)).catch(() => undefined));
  const { base, glob } = isGlob ? (await import("picomatch")).default.scan(asked) : { base: asked, glob: "" };
  const written = resolve(root, base);
  const real = await realpath(written).catch(() => written);

  // The operator's own command may name any file, and a folder elsewhere is treated as a workspace would be.
  const elsewhere = task.caller.local && (!home || !isWithin(root, real));
  const workspace = { ...(home as Workspace), root: elsewhere ? real : root };
  const info = await stat(real).catch(() => undefined);
  const given = elsewhere && !info?.isDirectory() ? { readable: [real] } : await workspaces.accessTo(workspace);
  const lent = task.calledFrom ? [await readableFolder(task.calledFrom.task)] : [];
  const access: Access = { ...given, readable: [...(given.readable ?? []), ...lent] };
  const path = await workspaces.locate({ ...workspace, access }, elsewhere ? written : base || ".");
  if (!info) throw new InputError(`${base} does not exist${elsewhere ? "" : ` in the workspace "${home?.name}"`}.`);

  const name = home && isWithin(root, written) ? relative(root, written) : written;
  const source = { name, path, guarded: home?.access !== undefined };
  if (!info.isDirectory()) return source;
  const hidden = (await sandbox.hiddenPaths(access)).filter((secret) => isWithin(path, secret));
  return { ...source, folder: { asked: asked === "." ? "The workspace" : asked, glob, hidden } };
}

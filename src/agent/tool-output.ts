import { randomBytes } from "node:crypto";
import { mkdir, realpath, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { SkillTask } from "../tasks/skill.ts";
import { type ClipLimits, clip } from "./clip.ts";
import type { ToolScope } from "./tool.ts";

const MOST_CHARACTERS = 50_000;
const MOST_LINES = 2000;

const folders = new WeakMap<SkillTask, string>();

/** No one result may take more than about a sixth of the window. */
export function outputLimits(contextTokens: number): ClipLimits {
  return { characters: Math.min(MOST_CHARACTERS, Math.floor(contextTokens / 2)), lines: MOST_LINES };
}

/** Holds attachments and the whole of long outputs. Tools and commands can read it; only the worker writes to it. */
export async function readableFolder(task: SkillTask): Promise<string> {
  const known = folders.get(task);
  if (known) return known;
  const folder = join(await task.folder(), "readable");
  await mkdir(folder, { recursive: true });
  folders.set(task, await realpath(folder));
  return readableFolder(task);
}

/** A tool's output as the model gets it: free of secrets, and cut to its head and tail if it is long. */
export async function presentOutput(output: string, scope: ToolScope): Promise<string> {
  const text = scope.services.redactor.scrub(output) || "(no output)";
  if (clip(text, scope.limits) === text) return text;
  if (!scope.workspace) return clip(text, scope.limits);
  const file = join(await readableFolder(scope.task), `output-${randomBytes(4).toString("hex")}.txt`);
  await writeFile(file, text);
  return clip(text, scope.limits, `; read or grep ${file} for all of it`);
}

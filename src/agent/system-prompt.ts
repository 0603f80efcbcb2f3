import { readdir, readFile, stat } from "node:fs/promises";
import { containedPath } from "../base/contained-path.ts";
import type { Workspace } from "../workspace/workspaces.ts";
import { clip } from "./clip.ts";

const CONVENTIONS_FILES = ["agents.md", "claude.md", "qwen.md"];
const LARGEST_FILE_BYTES = 1_000_000;
const MOST_CHARACTERS = 32_000;

/** Holds no path, date or id, so that every task in a repository shares one cached prefix. */
export async function systemPrompt(
  prompt: string,
  workspace: Workspace | undefined,
  contextTokens: number,
): Promise<string> {
  if (!workspace) return prompt.trim();
  const present = await readdir(workspace.root);
  const names = CONVENTIONS_FILES.flatMap((wanted) => present.filter((name) => name.toLowerCase() === wanted));
  const texts = await Promise.all(names.map((name) => readConventions(workspace.root, name)));
  const index = texts.findIndex(Boolean);
  const name = names[index];
  if (!name) return prompt.trim();
  const limits = { characters: Math.min(MOST_CHARACTERS, contextTokens / 2), lines: Infinity };
  const conventions = clip(texts[index] ?? "", limits, `; read ${name} for the rest`);
  return `${prompt.trim()}\n\nThe repository's conventions, from its ${name}:\n\n<conventions>\n${conventions}\n</conventions>`;
}

/** Nothing, if the file is missing or is a link that leads out of the workspace. */
async function readConventions(root: string, name: string): Promise<string | undefined> {
  try {
    const file = await containedPath(root, name);
    const info = await stat(file);
    if (!info.isFile() || info.size > LARGEST_FILE_BYTES) return undefined;
    return new TextDecoder()
      .decode(await readFile(file))
      .replaceAll("\r\n", "\n")
      .trim();
  } catch {
    return undefined;
  }
}

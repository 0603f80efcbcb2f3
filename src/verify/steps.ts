import { existsSync } from "node:fs";
import { readdir } from "node:fs/promises";
import { join } from "node:path";
import { containedPath } from "../base/contained-path.ts";
import { messageOf } from "../base/errors.ts";
import type { GuardedFetch } from "../base/guarded-fetch.ts";
import { shellWord } from "../base/shell-word.ts";
import { withDeadline } from "../base/signals.ts";
import type { Step } from "./checks.ts";
import { globToRegExp } from "./glob.ts";

type UrlStep = Extract<Step, { type: "url" }>;

const MAX_BODY_BYTES = 8 * 1024 * 1024;

/** Says which of the paths or globs matches nothing under `root`; empty if all do. */
export async function filesMissing(root: string, patterns: readonly string[], areGlobs: boolean): Promise<string> {
  for (const pattern of patterns) {
    const exact = await containedPath(root, pattern).then(existsSync, () => false);
    if (!exact && !(areGlobs && (await anyMatch(root, "", globToRegExp(pattern)))))
      return `Nothing matches ${pattern}.`;
  }
  return "";
}

async function anyMatch(root: string, folder: string, glob: RegExp): Promise<boolean> {
  const entries = await readdir(join(root, folder), { withFileTypes: true }).catch(() => []);
  if (entries.some(({ name }) => glob.test(join(folder, name)))) return true;
  for (const entry of entries.filter((each) => each.isDirectory() && !/^(\.git|node_modules)$/.test(each.name))) {
    if (await anyMatch(root, join(folder, entry.name), glob)) return true;
  }
  return false;
}

/** For a URL that something else serves. Gives what is wrong with its answer; empty if nothing is. */
export async function probeFromWorker(step: UrlStep, fetch: GuardedFetch, outer: AbortSignal): Promise<string> {
  const probe = async (signal: AbortSignal): Promise<string> => {
    const response = await fetch(step.url, { method: step.method, signal });
    const chunks: Uint8Array[] = [];
    let size = 0;
    for await (const chunk of response.body ?? []) {
      chunks.push(chunk);
      size += chunk.length;
      if (size > MAX_BODY_BYTES) break;
    }
    if (response.status !== step.status) return `It answered ${response.status}.`;
    const body = Buffer.concat(chunks).toString();
    const lacking = step.bodyContains.find((text) => !body.includes(text));
    return lacking === undefined ? "" : `Its body lacks ${JSON.stringify(lacking)}.`;
  };
  return withDeadline(outer, step.seconds, probe).catch((error: unknown) => {
    outer.throwIfAborted();
    return `${messageOf(error)} To check the project's own server, give the step a "start" command.`;
  });
}

const PROBE = `
const step = JSON.parse(process.argv[1]);
const signal = AbortSignal.timeout(step.seconds * 1000);
const get = () => fetch(step.url, { method: step.method, signal }).catch(async (error) => {
  if (signal.aborted) throw new Error("Nothing answered at " + step.url);
  await new Promise((resolve) => setTimeout(resolve, 100));
  return get();
});
get().then(async (response) => {
  const body = await response.text();
  if (response.status !== step.status) throw new Error("It answered " + response.status);
  for (const text of step.bodyContains) if (!body.includes(text)) throw new Error("Its body lacks " + text);
}).catch((error) => { console.log(error.message); process.exitCode = 1; });`;

/** Starts the project's server and asks it, in one command, since each command has a loopback of its own. */
export function probeCommand(step: UrlStep): string {
  return `(\n${step.start}\n) &\n${[process.execPath, "-e", PROBE, JSON.stringify(step)].map(shellWord).join(" ")}`;
}

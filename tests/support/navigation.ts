import { readdirSync, readFileSync, readlinkSync } from "node:fs";
import { onTestFinished } from "vitest";
import type { SettingsInput } from "../../src/config/settings.ts";
import { createLanguageServers } from "../../src/lsp/language-servers.ts";
import { navigateCode } from "../../src/skills/navigate-code/skill.ts";
import { workspaceServices } from "./git-repo.ts";

/** The navigation skill over a folder, with real servers and no worker. `ask` gives its data, with its `text`. */
export async function navigationIn(root: string, settings: SettingsInput = {}, env = process.env) {
  const services = await workspaceServices(root, settings, env);
  const languageServers = createLanguageServers(services);
  onTestFinished(() => languageServers.close());
  const skill = navigateCode({ ...services, languageServers });
  const ask = async (input: object, more: object = {}) => {
    const task = { input: skill.input.parse(input), caller: { name: "test" }, progress: async () => {}, ...more };
    const { text, data } = await skill.run(task);
    return { ...data, text };
  };
  return { ...services, languageServers, ask };
}

export const positions = (places) => places?.map(({ file, line, column }) => `${file}:${line}:${column}`);

/** Takes marks such as `«tag»` out of the files. `at(tag)` gives the places that had that mark, in the answers' order. */
export function marked(withMarks: Record<string, string>) {
  const marks = [];
  const files = {};
  for (const file of Object.keys(withMarks).sort()) {
    const unmarked = (text: string) => text.replace(/«[\w ]+»/g, "");
    files[file] = unmarked(withMarks[file]);
    for (const [index, text] of withMarks[file].replace("\uFEFF", "").split("\n").entries()) {
      for (const mark of text.matchAll(/«([\w ]+)»/g)) {
        const column = [...unmarked(text.slice(0, mark.index))].length + 1;
        marks.push({ tags: mark[1].split(" "), place: { file, line: index + 1, column } });
      }
    }
  }
  const at = (tag: string) => marks.filter(({ tags }) => tags.includes(tag)).map(({ place }) => place);
  return { files, at };
}

/** The ids of the processes that work in a folder. Each test has a folder of its own, so they are its servers. */
export function processesIn(folder: string): number[] {
  return readdirSync("/proc")
    .filter((name) => /^\d+$/.test(name))
    .filter((pid) => {
      try {
        const isZombie = /\) Z /.test(readFileSync(`/proc/${pid}/stat`, "utf8"));
        return !isZombie && `${readlinkSync(`/proc/${pid}/cwd`)}/`.startsWith(`${folder}/`);
      } catch {
        return false;
      }
    })
    .map(Number);
}

export function signalAll(pids: number[], signal: NodeJS.Signals) {
  for (const pid of pids) {
    try {
      process.kill(pid, signal);
    } catch {
      // It ended with its parent.
    }
  }
}

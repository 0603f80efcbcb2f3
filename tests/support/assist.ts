import { readdirSync, readFileSync } from "node:fs";
import { onTestFinished } from "vitest";
import type { SettingsInput } from "../../src/config/settings.ts";
import { gitRepo } from "./git-repo.ts";
import { type Script, type ScriptedReply, type ScriptOptions, scriptedModel } from "./scripted-model.ts";
import { startWorker } from "./worker.ts";

type Given = ScriptOptions & Parameters<typeof startWorker>[0] & { files?: Parameters<typeof gitRepo>[0] };

/** A repository and a scripted model, with the settings for a worker on both. */
export async function scene(script: Script, { files = { "a.txt": "one\n" }, api, settings, ...rest }: Given = {}) {
  const model = await scriptedModel(script, { api });
  onTestFinished(model.close);
  const repo = gitRepo(files);
  return {
    model,
    repo,
    setup: { root: repo.root, ...rest, settings: { ...model.settings, ...settings } as SettingsInput },
  };
}

/** The same, with the worker running. */
export async function assistRig(script: Script, given: Given = {}) {
  const made = await scene(script, given);
  return { ...made, ...(await startWorker(made.setup)) };
}

/** Has `assist` make these calls, one reply each, and gives what the model was told for each. */
export async function play(replies: ScriptedReply[], given: Given = {}) {
  const rig = await assistRig([...replies, "Done."], given);
  const task = await rig.send("Go.");
  return { ...rig, task, told: rig.model.requests.slice(1).map(({ last }) => last) };
}

/** How many processes have this text in their command line. */
export function processesWith(text: string) {
  const commandOf = (pid: string) => {
    try {
      return readFileSync(`/proc/${pid}/cmdline`, "utf8");
    } catch {
      return "";
    }
  };
  return readdirSync("/proc").filter((pid) => /^\d+$/.test(pid) && commandOf(pid).includes(text)).length;
}

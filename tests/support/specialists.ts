import { resolve } from "node:path";
import { expect, onTestFinished } from "vitest";
import type { SettingsInput } from "../../src/config/settings.ts";
import { gitRepo } from "./git-repo.ts";
import { call, type Script, type SeenRequest, scriptedModel } from "./scripted-model.ts";
import { startWorker } from "./worker.ts";

/** What a model does in one attempt: it writes files, runs a command, and then submits or stops. */
export interface Attempt {
  files?: Record<string, string>;
  command?: string;
  submit?: object;
}

const writing = (files = {}) =>
  Object.entries(files).map(
    ([path, text]) => `mkdir -p "$(dirname ${path})"; base64 -d > ${path} <<< '${btoa(String(text))}'`,
  );

/** Plays one attempt for each turn of a conversation, and the last one again for any further turn. */
export function attempts(...list: Attempt[]) {
  return ({ messages }: SeenRequest) => {
    const turn = messages.filter(({ role }) => role === "user").length - 1;
    const { files, command, submit } = list[Math.min(turn, list.length - 1)];
    const commands = [...writing(files), ...(command ? [command] : [])];
    if (messages.at(-1)?.role === "user" && commands.length > 0) return call("bash", { command: commands.join("\n") });
    return submit ? call("submit", submit) : "Done.";
  };
}

/** A real worker on a committed project. No scanner gets the network unless a test says so. */
export async function specialistRig(
  files: Record<string, string>,
  script: Script,
  settings: SettingsInput = {},
  env = {},
) {
  const repo = gitRepo(files);
  const model = await scriptedModel(script);
  onTestFinished(model.close);
  const setup = {
    root: repo.root,
    env,
    settings: {
      ...model.settings,
      ...settings,
      sandbox_read: [resolve(".tools"), resolve("node_modules"), ...(settings.sandbox_read ?? [])],
      implement: { review: false, ...settings.implement },
      specialists: { scanner_network: false, mutants: 3, ...settings.specialists },
    },
  };
  const worker = await startWorker(setup);
  /** What the worker's check told the model, each time that it refused the work. */
  const refusals = () =>
    model.requests.map(({ last }) => last).filter((text) => text.includes("The worker's check refused"));
  async function passing(input: object) {
    const task = await worker.send(input);
    expect(task.state, `${task.reason}\n${task.text}\n${refusals().join("\n")}`).toBe("COMPLETED");
    return task;
  }
  return { ...repo, ...worker, model, setup, refusals, passing };
}

export const containing = (...texts: string[]) => texts.map((text) => expect.stringContaining(text));

export const planStep = (id: string, files: Record<string, string>, more = {}) => ({
  id,
  title: `Add ${id}`,
  description: `It adds ${id}.`,
  files: Object.entries(files).map(([path, action]) => ({ path, action })),
  criteria: [`${id} works`],
  estimate_minutes: 5,
  ...more,
});

export const planOf = (...steps: object[]) => ({ title: "Demo", summary: "A demonstration.", steps });

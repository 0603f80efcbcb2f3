import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { isAbsolute, join, resolve } from "node:path";
import { loadSettings } from "../config/load-settings.ts";
import type { Board, StoryStanding } from "../stories/board.ts";
import { textIn } from "../tasks/follow-task.ts";
import type { TaskJson } from "../tasks/task-json.ts";
import { sourcesOf } from "./connect.ts";
import type { CommonOptions } from "./options.ts";
import { runTask } from "./run-task.ts";
import { resultOf } from "./task-reading.ts";
import { note } from "./terminal.ts";

interface RalphOptions extends CommonOptions {
  story?: string[];
  check?: boolean;
}

export function ralph(given: string | undefined, options: RalphOptions): Promise<void> {
  return runTask(options, async ({ worker }) => ({
    skill: "implement-story",
    input: {
      prd: await locate(given ?? "prd.json", worker !== undefined),
      stories: options.story,
      check: options.check,
    },
    onEnd(task): void {
      keepPatches(task, options);
      if (!resultOf(task).exists) sayWhatLanded(task);
    },
  }));
}

/** A path as the user typed it, else one in the workspace. A running worker is sent a file that is not the workspace's. */
async function locate(path: string, inProcess: boolean): Promise<string | object> {
  if (!existsSync(path)) return path;
  if (inProcess) return resolve(path);
  if (!isAbsolute(path) && !path.startsWith("../")) {
    note(`Using the ${path} in the worker's workspace. To send this folder's instead, give its full path.`);
    return path;
  }
  const [{ getNodeValue }, { PrdText }] = await Promise.all([import("jsonc-parser"), import("../stories/prd-text.ts")]);
  return getNodeValue(new PrdText(readFileSync(path, "utf8"), path).root);
}

/** A run that was cut short has no report. */
function sayWhatLanded({ metadata }: TaskJson): void {
  const board = metadata.board as Board | undefined;
  const standingOf = (id: string): StoryStanding | undefined => metadata[`story:${id}`] as StoryStanding | undefined;
  const landed = board?.stories.flatMap(({ id }) => (standingOf(id)?.event === "passed" ? id : [])) ?? [];
  if (landed.length > 0) note(`Kept on ${board?.branch}: ${landed.join(", ")}. The same command goes on from there.`);
}

/** The work of a story that did not land is on no branch, so it is put where `git apply` can get at it. */
function keepPatches({ id, artifacts }: TaskJson, options: CommonOptions): void {
  for (const { name, parts } of artifacts.filter((artifact) => artifact.name.startsWith("patch-"))) {
    const folder = join(
      loadSettings(sourcesOf(options)).data_dir,
      "patches",
      encodeURIComponent(id).replaceAll(".", "_"),
    );
    const file = join(folder, `${encodeURIComponent(name)}.diff`);
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    writeFileSync(file, textIn(parts));
    note(`The work on ${name.slice("patch-".length)} is in ${file}`);
  }
}

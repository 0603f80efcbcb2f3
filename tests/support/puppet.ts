import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { tempFolder } from "./temp-folder.ts";

const path = (file: string) => fileURLToPath(new URL(file, import.meta.url));

/** Settings that add the skills `puppet` and `echo`. */
export const withPuppet = (more = {}) => ({
  skill_modules: [path("../fixtures/puppet.mjs"), path("../../examples/echo.mjs")],
  ...more,
});

export const puppet = (...steps) => ({ skill: "puppet", steps });

export const logOf = (task) => (task.artifact("log") ?? []).map(({ text }) => text).join("");

/** A step that waits until `open` is called. */
export function gate() {
  const file = join(tempFolder(), "open");
  return { wait: ["waitFor", file], open: () => writeFileSync(file, "") };
}

/** The `log` artifact as a subscriber would put it together from a stream's events. */
export function logSeenIn(events) {
  let parts = [];
  for (const { task, artifactUpdate } of events) {
    if (task) parts = task.artifacts?.find(({ name }) => name === "log")?.parts ?? [];
    if (artifactUpdate?.artifact.name === "log")
      parts = [...(artifactUpdate.append ? parts : []), ...artifactUpdate.artifact.parts];
  }
  return parts.map(({ text }) => text).join("");
}

import { text as readText } from "node:stream/consumers";
import { InputError, messageOf } from "../base/errors.ts";
import { inputSchemaOf } from "../tasks/skill-set.ts";
import type { CommonOptions } from "./options.ts";
import { runTask } from "./run-task.ts";

export async function send(skill: string, given: string | undefined, options: CommonOptions): Promise<void> {
  const text = given === "-" ? await readText(process.stdin) : given;
  const input = text?.trimStart().startsWith("{") ? parseInput(text) : undefined;
  await runTask(options, async ({ worker }) => {
    const known = worker?.services.skillsFor({ name: "" }).find(({ id }) => id === skill);
    const fields = known && inputSchemaOf(known)?.properties;
    const needsNoWorkspace = !options.workspace && !(fields && Object.hasOwn(fields, "workspace"));
    return { skill, input, parts: text && !input ? [{ text }] : [], needsNoWorkspace };
  });
}

function parseInput(text: string): Record<string, unknown> {
  try {
    return JSON.parse(text.trim());
  } catch (error) {
    throw new InputError(`The input starts like JSON, but is not: ${messageOf(error)}`);
  }
}

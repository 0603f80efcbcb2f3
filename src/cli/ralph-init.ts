import { writeFile } from "node:fs/promises";
import { basename } from "node:path";
import { codeOf, InputError, messageOf } from "../base/errors.ts";
import type { CommonOptions } from "./options.ts";
import { print, printJson } from "./terminal.ts";

const starter = (project: string): object => ({
  project,
  feature: "Name the feature",
  technical_requirements: [],
  quality_checks: {},
  user_stories: [
    {
      id: "US-001",
      title: "Say what to build, in one line",
      description: "Say what should change, where and why. Keep a story to what one commit should hold.",
      acceptance_criteria: ["State something that a test can check, with an example of input and output"],
      verification_steps: [],
      priority: 1,
      depends_on: [],
      passes: false,
    },
  ],
});

export async function initPrd(given: string | undefined, { json }: CommonOptions): Promise<void> {
  const file = given ?? "prd.json";
  const text = `${JSON.stringify(starter(basename(process.cwd())), null, 2)}\n`;
  await writeFile(file, text, { flag: "wx" }).catch((error: unknown) => {
    const exists = codeOf(error) === "EEXIST";
    throw new InputError(
      exists ? `${file} exists already. Edit it, or name another file.` : `Can't write ${file}: ${messageOf(error)}`,
    );
  });
  if (json) return printJson({ file });
  print(
    `Wrote ${file}. Put your stories in it. With quality_checks empty, the gates are the project's own.\n` +
      `Then see the plan with: codetether ralph ${given ? `${given} ` : ""}--check`,
  );
}

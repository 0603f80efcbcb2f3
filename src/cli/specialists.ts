import { accessSync, constants, readFileSync, statSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { text as readText } from "node:stream/consumers";
import { InputError, messageOf } from "../base/errors.ts";
import { textIn } from "../tasks/follow-task.ts";
import type { CommonOptions } from "./options.ts";
import { runTask } from "./run-task.ts";
import { note, print } from "./terminal.ts";

interface SpecialistOptions extends CommonOptions {
  approvePlan?: boolean;
  finishWith?: string[];
  criterion?: string[];
  ahead?: boolean;
  metric?: string;
  threatModel?: string;
  patch?: boolean;
  checksOnly?: boolean;
  failOn?: string;
  goal?: string;
  history?: string;
  audience?: string;
  since?: string;
  prd?: string;
  sarif?: string;
  diff?: string;
}

function usingFile<Value>(file: string, use: () => Value): Value {
  try {
    return use();
  } catch (error) {
    throw new InputError(`Can't use ${file}: ${messageOf(error)}`);
  }
}

function demandWritable(file: string): void {
  const found = statSync(file, { throwIfNoEntry: false });
  if (found?.isDirectory()) throw new Error("it is a folder. Name a file.");
  accessSync(found ? file : dirname(file), constants.W_OK);
}

const textOf = (file: string): string => new TextDecoder().decode(readFileSync(file));

export async function runSpecialistCommand(skill: string, words: string[], options: SpecialistOptions): Promise<void> {
  const { threatModel, history, ahead, metric, patch, goal, audience, since } = options;
  const outputs = Object.entries({ prd: options.prd, sarif: options.sarif, patch: options.diff });
  // Known before the work is paid for.
  for (const [, file] of outputs) if (file) usingFile(file, () => demandWritable(file));
  const piped = words.includes("-") ? await readText(process.stdin) : "";
  const input = {
    text: words.map((word) => (word === "-" ? `\n\n${piped}\n\n` : word)).join(" "),
    ...{ ahead, metric, patch, goal, audience, since },
    approve_plan: options.approvePlan,
    finish_with: options.finishWith,
    criteria: options.criterion,
    checks_only: options.checksOnly,
    fail_on: options.failOn,
    threat_model: threatModel && usingFile(threatModel, () => textOf(threatModel)),
    history: history && usingFile(history, () => JSON.parse(textOf(history))),
  };
  await runTask(options, {
    skill,
    input: Object.fromEntries(Object.entries(input).filter(([, value]) => value !== undefined)),
    onEnd({ artifacts }) {
      for (const [name, file] of outputs) {
        const parts = artifacts.find((artifact) => artifact.name === name)?.parts;
        if (file && parts) writeFileSync(file, textIn(parts));
        else if (file) note(`There is no ${name} to save in ${file}.`);
      }
    },
    show: (text, { diff }) => print(typeof diff === "string" ? `${text}\n\n${diff}` : text),
  });
}

import { type Command, InvalidArgumentError } from "commander";

/** The flags that every command takes. */
export interface CommonOptions {
  config?: string;
  dataDir?: string;
  json?: boolean;
  url?: string;
  workspace?: string[];
}

/** For a flag that may be given many times. */
export function collect(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

export function wholeNumber(value: string): number {
  if (!/^\d{1,15}$/.test(value)) throw new InvalidArgumentError("Expected a whole number.");
  return Number(value);
}

/** The end of a command's help. Each example is a command line, less the program's name unless it is a pipeline's. */
export function examplesOf(examples: string[]): string {
  const lines = examples.map((line) => (line.includes("| codetether ") ? line : `codetether ${line}`));
  return `\nExamples:\n  ${lines.join("\n  ")}`;
}

/** A command that only holds others. */
export function addGroup(parent: Command, name: string, description: string, examples: string[]): Command {
  return parent.command(name).description(description).addHelpText("after", examplesOf(examples));
}

/** A command that reads the settings. One called `list` is its group's default. */
export function addCommand(parent: Command, usage: string, description: string, examples: string[]): Command {
  return parent
    .command(usage, { isDefault: usage === "list" })
    .description(description)
    .option("--config <file>", "the settings file")
    .option("--data-dir <dir>", "where tasks and the token are kept")
    .option("--json", "print the result's data on stdout, and nothing else")
    .addHelpText("after", examplesOf(examples));
}

/** A command that works on a worker in this process, or with --url on a running one. */
export function addClientCommand(parent: Command, usage: string, description: string, examples: string[]): Command {
  return addCommand(parent, usage, description, examples).option(
    "--url <url>",
    "use the worker that is running there, with its workspaces",
  );
}

/** A command that runs one task. Its action calls `runTask` (run-task.ts). */
export function addSkillCommand(parent: Command, usage: string, description: string, examples: string[]): Command {
  return addClientCommand(parent, usage, description, examples).option(
    "--workspace <name|dir>",
    "a workspace's name, or a folder (default: the one you are in)",
    collect,
  );
}

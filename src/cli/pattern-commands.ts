import { type Command, InvalidArgumentError } from "commander";
import { FRAMEWORKS, PATTERN_TYPES } from "../memory/vocabulary.ts";
import { addSkillCommand, wholeNumber } from "./options.ts";

function share(value: string): number {
  if (!/^(0?\.\d+|[01](\.0*)?)$/.test(value)) throw new InvalidArgumentError("Expected a number from 0 to 1.");
  return Number(value);
}

export function addPatternCommands(program: Command): void {
  addSkillCommand(program, "patterns", "extract, find and render test patterns; list and delete lessons", [
    "patterns extract 'tests/**/*.test.ts'",
    "patterns find src/parse.ts --function parse",
    "patterns render ID --function format --module ../src/format.ts --framework node:test",
    "patterns gaps coverage/lcov.info",
    "patterns record junit.xml",
    "patterns lessons",
  ])
    .argument(
      "[operation]",
      "list, stats, extract, find, show, render, delete, gaps, record, lessons, delete-lesson",
      "list",
    )
    .argument(
      "[targets...]",
      "globs for extract; a source file or words for find; a report for gaps and record; or an id",
    )
    .option("--function <name>", "the function to find or render patterns for")
    .option("--module <path>", "for render: where to import the function from")
    .option("--framework <name>", FRAMEWORKS.join(", "))
    .option("--type <type>", PATTERN_TYPES.join(", "))
    .option("--min-quality <share>", "leave out patterns below it", share)
    .option("--coverage <report>", "for extract: an lcov or Istanbul JSON report")
    .option("--limit <count>", "how many to show", wholeNumber)
    .action(async (operation, targets, options) =>
      (await import("./patterns.ts")).patterns(operation, targets, options),
    );
}

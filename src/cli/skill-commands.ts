import { type Command, InvalidArgumentError } from "commander";
import { FRAMEWORKS, PATTERN_TYPES } from "../memory/vocabulary.ts";
import { addNavigationCommands } from "./navigation-commands.ts";
import { addSkillCommand, collect, examplesOf, wholeNumber } from "./options.ts";

export function addSkillCommands(program: Command): void {
  const ralph = addSkillCommand(program, "ralph [prd]", "implement a PRD's stories, with proof (default: prd.json)", [
    "ralph init",
    "ralph --check",
    "ralph docs/prd.json --story US-002 > report.md",
  ])
    .option("--story <id>", "work only on this story; may be given many times", collect)
    .option("--check", "only validate the PRD and print the plan")
    .action(async (prd, options) => (await import("./ralph.ts")).ralph(prd, options));
  ralph
    .command("init [file]")
    .description("write a PRD to start from (default: prd.json)")
    .addHelpText("after", examplesOf(["ralph init", "ralph init docs/prd.json"]))
    .action(async (file) => (await import("./ralph-init.ts")).initPrd(file, ralph.opts()));

  addSkillCommand(program, "ask <question> [inputs...]", "answer a question about files, folders, URLs or - (stdin)", [
    'ask "Which hour had the most timeouts?" /var/log/app.log.gz',
    'ask "Where are requests retried?" src',
    `journalctl -b | codetether ask "How many units failed?" - --schema '{"type": "integer"}'`,
  ])
    .option("--schema <json|file>", "a JSON Schema that the answer must fit")
    .option("--context <id>", "questions that share this name don't pay twice for the same sub-call")
    .action(async (question, inputs, options) => (await import("./ask.ts")).ask(question, inputs, options));

  addNavigationCommands(program);

  addSkillCommand(program, "run <prompt...>", "ask about the code, or have it changed on a branch; - reads stdin", [
    'run "Why does the parser reject empty input?"',
    'run --continue "Fix that, and add a test."',
    'npm test 2>&1 | codetether run "Fix this failure:" -',
  ])
    .option("-c, --continue", "go on with this workspace's latest session")
    .option("--session <id>", "go on with that session")
    .action(async (words, options) => (await import("./sessions.ts")).run(words, options));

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

  addSkillCommand(program, "send <skill> [input]", "run any skill, on a JSON object, plain text, or - for stdin", [
    `send navigate-code '{"operation": "references", "symbol": "parse"}'`,
    "send echo hello --url http://127.0.0.1:41241",
  ]).action(async (skill, input, options) => (await import("./send.ts")).send(skill, input, options));
}

function share(value: string): number {
  if (!/^(0?\.\d+|[01](\.0*)?)$/.test(value)) throw new InvalidArgumentError("Expected a number from 0 to 1.");
  return Number(value);
}

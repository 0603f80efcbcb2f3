import type { Command } from "commander";
import { addSkillCommand } from "./options.ts";

export function addRlmCommands(program: Command): void {
  addSkillCommand(program, "ask <question> [inputs...]", "answer a question about files, folders, URLs or - (stdin)", [
    'ask "Which hour had the most timeouts?" /var/log/app.log.gz',
    'ask "Where are requests retried?" src',
    `journalctl -b | codetether ask "How many units failed?" - --schema '{"type": "integer"}'`,
  ])
    .option("--schema <json|file>", "a JSON Schema that the answer must fit")
    .option("--context <id>", "questions that share this name don't pay twice for the same sub-call")
    .action(async (question, inputs, options) => (await import("./ask.ts")).ask(question, inputs, options));
}

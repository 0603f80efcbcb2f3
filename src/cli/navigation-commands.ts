import type { Command } from "commander";
import { OPERATIONS } from "../lsp/questions.ts";
import { addSkillCommand, wholeNumber } from "./options.ts";

export function addNavigationCommands(program: Command): void {
  addSkillCommand(program, "nav", "ask a language server about a symbol, a position or a file", [
    "nav references Parser.parse",
    "nav hover src/index.ts:12:7",
    "nav diagnostics src/index.ts",
    "nav rename Parser.parse read | git apply",
  ])
    .argument("<operation>", OPERATIONS.join(", "))
    .argument("<target>", "SYMBOL or FILE:LINE:COLUMN; a FILE for diagnostics and document-symbols")
    .argument("[new-name]", "for rename, which prints a diff and writes nothing")
    .option("--file <file>", "the file that has the symbol, where its name is ambiguous")
    .option("--offset <count>", "how many results to skip", wholeNumber)
    .option("--limit <count>", "how many results to show", wholeNumber)
    .action(async (operation, target, newName, options) =>
      (await import("./navigate.ts")).navigate({ operation, target, newName }, options),
    );
}

import type { Command } from "commander";
import { addSkillCommand, collect } from "./options.ts";

export function addStoryCommands(program: Command): void {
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
    .action(async (file) => (await import("./ralph-init.ts")).initPrd(file, ralph.opts()));
}

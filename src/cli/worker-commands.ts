import type { Command } from "commander";
import { addClientCommand, addCommand, addSkillCommand, collect, wholeNumber } from "./options.ts";

export function addWorkerCommands(program: Command): void {
  addCommand(program, "serve", "run the worker", ["serve", "serve --port 8080 --workspace app=../app"])
    .option("--host <host>", "the address to listen on (default: 127.0.0.1)")
    .option("--port <port>", "the port, or 0 for any free one (default: 41241)", wholeNumber)
    .option("--workspace <[name=]dir>", "a folder that tasks may work on (default: the current one)", collect)
    .action(async (options) => (await import("./serve.ts")).serve(options));

  addSkillCommand(program, "tui", "chat, and watch tasks, in a full-screen terminal interface", [
    "tui",
    "tui --continue",
    "tui --url http://127.0.0.1:41241",
  ])
    .option("--continue", "resume the workspace's latest session")
    .option("--session <id>", "resume that session")
    .action(async (options) => (await import("../tui/run-tui.ts")).runTui(options));

  addClientCommand(program, "card", "show the agent card, and what each skill lacks", [
    "card",
    "card --json --url http://127.0.0.1:41241",
  ]).action(async (options) => (await import("./card.ts")).showCard(options));
}

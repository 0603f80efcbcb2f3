import type { Command } from "commander";
import { addClientCommand, addCommand, addGroup, addSkillCommand, collect, wholeNumber } from "./options.ts";

export function addWorkerCommands(program: Command): void {
  addCommand(program, "init", "write a settings file", [
    "init",
    "init --model anthropic/claude-opus-5-6 --workspace app=../app",
    "init --model local/qwen3-coder --base-url http://127.0.0.1:8080/v1",
  ])
    .option("--model <provider/model>", "default: that of the first provider with a key")
    .option("--base-url <url>", "where the model's provider is, for a server of your own")
    .option(
      "--workspace <[name=]dir>",
      "a folder that tasks may work on (default: the one you are in, each time)",
      collect,
    )
    .action(async (options) => (await import("./init.ts")).init(options));

  addCommand(program, "doctor", "check everything that the worker needs, and give the fix for each fault", [
    "doctor",
    "doctor --quick --json",
  ])
    .option("--quick", "call no model, run no gate and start no language server")
    .action(async (options) => (await import("./doctor/doctor.ts")).doctor(options));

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

  const store = addGroup(program, "store", "back up the SQLite store, or move it to PostgreSQL", [
    "store backup tasks.db",
    "store copy",
  ]);
  addCommand(store, "backup <file>", "write the SQLite store to a file, while the worker runs or not", [
    "store backup tasks.db",
  ]).action(async (file, options) => (await import("./store.ts")).backUpStore(file, options));
  addCommand(store, "copy", "copy the data folder's SQLite store into the empty database at database.url", [
    "store copy --config fleet.toml",
  ]).action(async (options) => (await import("./store.ts")).copyStore(options));
}

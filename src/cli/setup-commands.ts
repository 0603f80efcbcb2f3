import type { Command } from "commander";
import { addCommand, collect } from "./options.ts";

export function addSetupCommands(program: Command): void {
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
    .option("--quick", "call no model and run no gate")
    .action(async (options) => (await import("./doctor/doctor.ts")).doctor(options));
}

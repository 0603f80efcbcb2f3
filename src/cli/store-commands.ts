import type { Command } from "commander";
import { addCommand } from "./options.ts";

export function addStoreCommands(program: Command): void {
  const store = program.command("store").description("back up the SQLite store, or move it to PostgreSQL");
  store.addHelpText("after", "\nExamples:\n  codetether store backup tasks.db\n  codetether store copy");
  addCommand(store, "backup <file>", "write the SQLite store to a file, while the worker runs or not", [
    "store backup tasks.db",
  ]).action(async (file, options) => (await import("./store.ts")).backUpStore(file, options));
  addCommand(store, "copy", "copy the data folder's SQLite store into the empty database at database.url", [
    "store copy --config fleet.toml",
  ]).action(async (options) => (await import("./store.ts")).copyStore(options));
}

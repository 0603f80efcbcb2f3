import type { Command } from "commander";
import { addClientCommand, addSkillCommand, wholeNumber } from "./options.ts";

const actions = (): Promise<typeof import("./sessions.ts")> => import("./sessions.ts");

export function addAgentCommands(program: Command): void {
  addSkillCommand(program, "run <prompt...>", "ask about the code, or have it changed on a branch; - reads stdin", [
    'run "Why does the parser reject empty input?"',
    'run --continue "Fix that, and add a test."',
    'npm test 2>&1 | codetether run "Fix this failure:" -',
  ])
    .option("-c, --continue", "go on with this workspace's latest session")
    .option("--session <id>", "go on with that session")
    .action(async (words, options) => (await actions()).run(words, options));

  const sessions = program.command("sessions").description("list, export and fork conversations");
  sessions.addHelpText("after", '\nExamples:\n  codetether sessions\n  codetether run --session SESSION "Go on."');
  const list = addClientCommand(program.createCommand(), "list", "list sessions, the latest first", ["sessions list"])
    .copyInheritedSettings(sessions)
    .option("--limit <count>", "how many to show", wholeNumber, 20)
    .action(async (options) => (await actions()).listSessions(options));
  sessions.addCommand(list, { isDefault: true });

  for (const [operation, description, example] of [
    ["export", "print a session as Markdown, or with --json as data", "sessions export SESSION > session.md"],
    ["fork", "copy a session, and print the copy's id", "sessions fork SESSION --turns 2"],
  ] as const) {
    addClientCommand(sessions, `${operation} <session>`, description, [example])
      .option("--turns <count>", "only this many turns from its start", wholeNumber)
      .action(async (id, options) => (await actions()).onSession(operation, id, options));
  }
}

import { createRequire } from "node:module";
import { Command } from "commander";
import { InputError, messageOf } from "../base/errors.ts";
import { examplesOf } from "./options.ts";
import { addSkillCommands } from "./skill-commands.ts";
import { addSpecialistCommands } from "./specialist-commands.ts";
import { addTaskCommands } from "./task-commands.ts";
import { EXIT, note, print } from "./terminal.ts";
import { addWorkerCommands } from "./worker-commands.ts";

// Each file of commands only describes them, and imports what does the work when one runs. That keeps --help quick.
const program = new Command("codetether")
  .description("An A2A coding worker: implements PRD stories with proof, answers over huge inputs, navigates code.")
  .option("-V, --version", "print the version")
  .on("option:version", () => {
    print(createRequire(import.meta.url)("codetether-worker/package.json").version);
    process.exit();
  })
  .configureHelp({ subcommandTerm: (command) => command.name() })
  .addHelpText("after", examplesOf(["doctor", "nav references Parser.parse", "ralph --check", "help ralph"]))
  .showHelpAfterError("Add --help to see the usage.")
  .exitOverride(({ exitCode }) => process.exit(exitCode === 0 ? 0 : EXIT.usage));
addSkillCommands(program.commandsGroup("Skills:"));
addSpecialistCommands(program.commandsGroup("Specialists:"));
addTaskCommands(program.commandsGroup("What has been done:"));
addWorkerCommands(program.commandsGroup("The worker:"));
program.helpCommand("help [command]", "show a command's flags and examples");

// Stdout is the result's, whatever an operator's skill logs.
console.log = console.info = console.debug = console.error;
// A reader that has seen enough, such as `head`, closes the pipe.
for (const stream of [process.stdout, process.stderr]) stream.on("error", () => undefined);
program
  .parseAsync()
  .catch((error: unknown) => {
    note(messageOf(error));
    process.exitCode = error instanceof InputError ? EXIT.usage : EXIT.incomplete;
  })
  // An operator's skill may have left a timer behind.
  .then(() => process.stdout.write("", () => process.stderr.write("", () => process.exit())));

import type { Command } from "commander";
import { addClientCommand, addCommand, addSkillCommand, wholeNumber } from "./options.ts";

const actions = (): Promise<typeof import("./tasks.ts")> => import("./tasks.ts");

export function addTaskCommands(program: Command): void {
  addSkillCommand(program, "send <skill> [input]", "run any skill, on a JSON object, plain text, or - for stdin", [
    `send navigate-code '{"operation": "references", "symbol": "parse"}'`,
    "send echo hello --url http://127.0.0.1:41241",
  ]).action(async (skill, input, options) => (await import("./send.ts")).send(skill, input, options));

  addCommand(program, "audit [task]", "show who asked for what, and each command that ran", [
    "audit",
    "audit TASK --json",
  ])
    .option("--hours <hours>", "with no task: how far back to look", wholeNumber, 24)
    .action(async (id, options) => (await import("./audit.ts")).showAudit(id, options));

  const tasks = program.command("tasks").description("list, follow, answer, cancel and prune tasks");
  tasks.addHelpText("after", "\nExamples:\n  codetether tasks\n  codetether tasks watch TASK");
  const list = addClientCommand(program.createCommand(), "list", "list tasks, the latest first", [
    "tasks list --state working",
  ])
    .copyInheritedSettings(tasks)
    .option("--state <state>", "only those in this state, such as working or input-required")
    .option("--limit <count>", "how many to show", wholeNumber, 20)
    .action(async (options) => (await actions()).listTasks(options));
  tasks.addCommand(list, { isDefault: true });
  addClientCommand(tasks, "show <task>", "show a task's status and result", ["tasks show TASK --json"]).action(
    async (id, options) => (await actions()).showTask(id, options),
  );
  addClientCommand(tasks, "watch <task>", "follow a task until it ends or asks a question", [
    "tasks watch TASK",
  ]).action(async (id, options) => (await actions()).watchTask(id, options));
  addClientCommand(tasks, "reply <task> <text>", "answer a task's question, or steer it while it works", [
    'tasks reply TASK "yes"',
  ]).action(async (id, text, options) => (await actions()).replyToTask(id, text, options));
  addClientCommand(tasks, "cancel <task>", "stop a task and its processes", ["tasks cancel TASK"]).action(
    async (id, options) => (await actions()).cancelTask(id, options),
  );
  addCommand(tasks, "prune", "delete tasks that have ended", ["tasks prune --days 7", "tasks prune --days 0"])
    .option(
      "--days <days>",
      "keep those that ended within this many days (default: worker.retention_days, else 30)",
      wholeNumber,
    )
    .action(async (options) => (await actions()).pruneTasks(options));
}

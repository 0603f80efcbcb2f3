import type { Command } from "commander";
import { addClientCommand, addCommand, addGroup, wholeNumber } from "./options.ts";

const actions = (): Promise<typeof import("./tasks.ts")> => import("./tasks.ts");

export function addTaskCommands(program: Command): void {
  addTasks(program);
  addSessions(program);
  addCommand(program, "audit [task]", "show who asked for what, and each command that ran", [
    "audit",
    "audit TASK --json",
  ])
    .option("--hours <hours>", "with no task: how far back to look", wholeNumber, 24)
    .action(async (id, options) => (await import("./audit.ts")).showAudit(id, options));
}

function addTasks(program: Command): void {
  const tasks = addGroup(program, "tasks", "list, follow, answer, cancel and prune tasks", [
    "tasks",
    "tasks watch TASK",
  ]);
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

function addSessions(program: Command): void {
  const sessions = addGroup(program, "sessions", "list, export and fork conversations", [
    "sessions",
    'run --session SESSION "Go on."',
  ]);
  const list = addClientCommand(program.createCommand(), "list", "list sessions, the latest first", ["sessions list"])
    .copyInheritedSettings(sessions)
    .option("--limit <count>", "how many to show", wholeNumber, 20)
    .action(async (options) => (await import("./sessions.ts")).listSessions(options));
  sessions.addCommand(list, { isDefault: true });

  for (const [operation, description, example] of [
    ["export", "print a session as Markdown, or with --json as data", "sessions export SESSION > session.md"],
    ["fork", "copy a session, and print the copy's id", "sessions fork SESSION --turns 2"],
  ] as const) {
    addClientCommand(sessions, `${operation} <session>`, description, [example])
      .option("--turns <count>", "only this many turns from its start", wholeNumber)
      .action(async (id, options) => (await import("./sessions.ts")).onSession(operation, id, options));
  }
}

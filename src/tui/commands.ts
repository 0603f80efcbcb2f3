import { nearest } from "../base/nearest.ts";
import { addressOf } from "../cli/nav-target.ts";
import type { App } from "./app.ts";
import { bold, hang, pad, paragraph } from "./text.ts";

interface Command {
  takes?: string;
  does: string;
  run(app: App, rest: string): unknown;
}

const COMMANDS: Record<string, Command> = {
  ralph: {
    takes: "[PRD]",
    does: "Implement a PRD's stories (default: prd.json)",
    run: (app, prd) => app.start("implement-story", { prd: prd || "prd.json" }),
  },
  story: {
    takes: "REQUEST",
    does: "Implement one story, with proof",
    run: (app, story) => app.start("implement-story", { story }),
  },
  swarm: { takes: "JOB", does: "Split a job among agents", run: (app, job) => app.start("swarm", {}, job) },
  ask: {
    takes: "QUESTION [@PATH]",
    does: "Answer over the workspace, or over paths in it",
    run(app, rest): void {
      const words = rest.split(" ");
      const paths = words.filter((word) => word.startsWith("@")).map((word) => word.slice(1));
      const question = words.filter((word) => !word.startsWith("@")).join(" ");
      app.start("answer-with-rlm", { question, paths: paths.length > 0 ? paths : undefined });
    },
  },
  nav: {
    takes: "OPERATION TARGET",
    does: "Ask a language server: /nav references Parser.parse",
    run(app, rest): void {
      const [operation = "", target, newName] = rest.split(/\s+/);
      if (!target) throw new Error("Name a symbol, a FILE or a FILE:LINE:COLUMN: /nav references Parser.parse");
      app.start("navigate-code", { operation, ...addressOf(operation, target), newName });
    },
  },
  new: { does: "Start a new session", run: (app) => app.openSession() },
  sessions: { does: "Resume a session", run: (app) => app.show("Sessions") },
  tasks: { does: "Watch the tasks", run: (app) => app.show("Tasks") },
  model: { does: "Pick the model for what you start here", run: (app) => app.show("Models") },
  servers: { does: "See the language servers", run: (app) => app.show("Servers") },
  help: { does: "See this", run: (app) => app.show("Help") },
  quit: { does: "Leave", run: (app) => app.quit() },
};

const KEYS: [string, string][] = [
  ["Enter", "Send. While a task works, this steers it or answers it."],
  ["Alt-Enter, Ctrl-J, \\", "A new line"],
  ["Up, Down", "Earlier messages; in a list, choose"],
  ["Esc", "Interrupt the chat's turn; elsewhere, go back to it"],
  ["Ctrl-X", "Cancel the task that is shown or chosen"],
  ["Tab, Shift-Tab", "The next screen, the one before"],
  ["PgUp, PgDn", "Scroll. Ctrl-Home and Ctrl-End go all the way."],
  ["Ctrl-O", "Unfold or fold tool calls, their outputs and diffs"],
  ["Ctrl-C", "Clear the input, else interrupt; twice to leave"],
];

/** A path such as /etc/hosts, at the start of a message, is no command. */
export function isCommand(text: string): boolean {
  return /^\/[a-z]+(\s|$)/i.test(text);
}

export async function runCommand(app: App, text: string): Promise<void> {
  const [, word = "", rest = ""] = /^\/(\w+)\s*(.*)$/s.exec(text) ?? [];
  const name = word.toLowerCase();
  const command = Object.hasOwn(COMMANDS, name) ? COMMANDS[name] : undefined;
  if (!command) throw new Error(`There is no /${name}. Did you mean /${nearest(name, Object.keys(COMMANDS))}?`);
  if (!rest && command.takes && !command.takes.startsWith("[")) throw new Error(`Say more: /${name} ${command.takes}`);
  await command.run(app, rest);
}

/** The commands that start as the text does. */
export function commandsLike(text: string): string[] {
  return text.startsWith("/")
    ? Object.keys(COMMANDS)
        .map((name) => `/${name}`)
        .filter((name) => name.startsWith(text))
    : [];
}

export function helpLines(width: number): string[] {
  const commands = Object.entries(COMMANDS).map(([name, { takes = "", does }]): [string, string] => [
    `/${name} ${takes}`,
    does,
  ]);
  const rows = (pairs: [string, string][]): string[] =>
    pairs.flatMap(([label, does]) => hang(pad(bold(label), 23), paragraph(does, width - 23)));
  return [...rows(KEYS), "", ...rows(commands)];
}

import { type ListedTask, requestOf } from "../cli/task-reading.ts";
import type { ServerStatus } from "../lsp/language-servers.ts";
import type { SessionSummary } from "../skills/sessions/operations.ts";
import { stateOf, textIn } from "../tasks/follow-task.ts";
import type { Backend } from "./backend.ts";
import { Picker } from "./picker.ts";
import { ago, costOf, stateCell } from "./states.ts";
import { type Cell, dim, green, paragraph, table } from "./text.ts";

export function taskPicker(): Picker<ListedTask> {
  return new Picker({
    headings: ["TASK", "STATE", "SKILL", "AGE", "COST", "ABOUT"],
    whenEmpty: "There are no tasks yet.",
    idOf: ({ task }) => task.id,
    cellsOf: ({ task }) => [
      task.id.slice(-6),
      stateCell(stateOf(task)),
      String(task.metadata.skill),
      ago(task.status.timestamp),
      costOf(task.metadata.usage),
      textIn(task.status.message?.parts) || requestOf(task),
    ],
  });
}

export function sessionPicker(): Picker<SessionSummary> {
  return new Picker({
    headings: ["AGE", "TURNS", "FIRST REQUEST", "BRANCH"],
    whenEmpty: "There are no sessions yet.",
    idOf: ({ id }) => id,
    cellsOf: ({ updatedAt, turns, title, work }) => [ago(updatedAt), String(turns), title, [work?.branch ?? "", dim]],
  });
}

/** The empty name leaves the choice to the worker's settings. */
export function modelPicker(backend: Backend): Picker<string> {
  return new Picker({
    headings: ["MODEL", ""],
    whenEmpty: "No model is set up. Run codetether doctor to see how to add one.",
    idOf: (name) => name,
    cellsOf: (name) => [
      name || `As the settings say: ${backend.resources.models.join(", ")}`,
      [name === (backend.model ?? "") ? "✓ in use" : "", green],
    ],
  });
}

export function serverLines(servers: ServerStatus[], width: number): string[] {
  const rows = servers.flatMap(({ name, extensions, install, running }): Cell[][] =>
    running.length > 0
      ? running.map(({ workspace, state }) => [name, stateCell(state), workspace, extensions.join(" ")])
      : [[name, install ? stateCell("missing") : "  not running", "", extensions.join(" ")]],
  );
  const advice = servers.flatMap(({ name, install }) => (install ? `To install ${name}: ${install}` : []));
  const notes = [
    "A server starts at the first question about one of its files, and stops when idle. Each worktree has its own.",
    ...advice,
  ];
  return [
    ...table(["SERVER", "STATE", "WORKSPACE", "FILES"], rows, width),
    "",
    ...paragraph(notes.join("\n"), width, dim),
  ];
}

import { counted } from "../base/counted.ts";
import { requestOf, resultOf } from "../cli/task-reading.ts";
import { describeUsage, type Usage } from "../models/usage.ts";
import { describeSize } from "../rlm/text/spans.ts";
import type { Board, StoryStanding } from "../stories/board.ts";
import type { StoryResult } from "../stories/run-state.ts";
import { textIn } from "../tasks/follow-task.ts";
import type { TaskJson } from "../tasks/task-json.ts";
import { type Entry, type Layout, linesOf } from "./entries.ts";
import type { Run } from "./run.ts";
import { costOf, stateCell } from "./states.ts";
import { bold, type Cell, cut, cyan, dim, green, paragraph, red, table, yellow } from "./text.ts";

const FEWEST_ACTIVITY_LINES = 3;
const BAR_CELLS = 30;

const endings = new WeakMap<TaskJson, Entry[]>();

/** A task as its skill is best seen: a board of stories, a swarm or a question's progress; then its activity or result. */
export function runLines(run: Run, layout: Layout, height: number): string[] {
  const { width } = layout;
  const { task, question, hasEnded, state } = run.followed;
  if (run.failure) return paragraph(run.failure, width, red);
  if (!task) return [dim("Starting ...")];
  const [label, paint] = stateCell(state);
  const { skill, usage } = task.metadata;
  const sections = [
    [
      `${paint(label)}  ${bold(cut(String(skill), 30))}  ${dim(cut(task.id, 40))}`,
      task.history.length > 0 ? cut(requestOf(task), width) : "",
      usage ? dim(cut(describeUsage(usage as Usage), width)) : "",
    ].filter(Boolean),
    question ? paragraph(question.text, width, yellow) : [],
    storyBoard(run, task, width),
    swarmBoard(run, task, width),
    reading(run, task, width),
  ];
  const top = sections.flatMap((lines) => (lines.length > 0 ? [...lines, ""] : []));
  if (hasEnded) return [...top, ...endingOf(task).flatMap((entry) => linesOf(entry, layout))];
  const room = Math.max(FEWEST_ACTIVITY_LINES, height - top.length);
  return [...top, ...run.activity.slice(-room).map((text) => dim(cut(text, width)))];
}

function storyBoard({ latest }: Run, task: TaskJson, width: number): string[] {
  const { board, redGates } = task.metadata as { board?: Board; redGates?: string[] };
  if (!board) return [];
  const results = new Map(
    (resultOf(task).data.stories as StoryResult[] | undefined)?.map((story) => [story.id, story]),
  );
  const rows = board.stories.map(({ id, title, toDo }): Cell[] => {
    const [standing, result] = [task.metadata[`story:${id}`] as StoryStanding | undefined, results.get(id)];
    const state = result?.status ?? standing?.event.replace("started", "coding") ?? (toDo ? "to do" : "skipped");
    const news = result ? (result.reason ?? `${result.proof} ${result.commit?.slice(0, 8)}`) : latest.get(id);
    const tries = String(result?.attempts || standing?.attempt || "");
    return [id, title, stateCell(state), tries, costOf(result?.usage ?? standing?.usage), [news ?? "", dim]];
  });
  const gates = board.gates.map(({ name, command }): Cell[] => {
    const onBase: Cell = !redGates
      ? ["● running", cyan]
      : redGates.includes(name)
        ? ["✗ red", red]
        : ["✓ green", green];
    return [name, onBase, command];
  });
  return [
    ...table(["STORY", "TITLE", "STATE", "TRY", "COST", "LATEST"], rows, width),
    "",
    ...(gates.length > 0 ? table(["GATE", "ON THE BASE", "COMMAND"], gates, width) : []),
    dim(cut(`Branch: ${board.branch}`, width)),
  ];
}

function swarmBoard({ latest }: Run, task: TaskJson, width: number): string[] {
  const subtasks = task.metadata.subtasks as { id: string; writes?: boolean; dependsOn?: string[] }[] | undefined;
  if (!subtasks) return [];
  const rows = subtasks.map(({ id, writes, dependsOn = [] }): Cell[] => {
    const { status = "to do" } = (task.metadata[`subtask:${id}`] ?? {}) as { status?: string };
    return [id, stateCell(status), writes ? "writes" : "reads", dependsOn.join(", "), [latest.get(id) ?? "", dim]];
  });
  return table(["SUBTASK", "STATE", "DOES", "AFTER", "LATEST"], rows, width);
}

function reading({ subCalls }: Run, task: TaskJson, width: number): string[] {
  const input = task.metadata.input as { files: number; bytes: number } | undefined;
  const lines = input ? [cut(`Input: ${describeSize(input.bytes)} in ${counted(input.files, "file")}`, width)] : [];
  if (!subCalls?.total) return lines;
  const cells = Math.floor(Math.min(1, Math.max(0, subCalls.done / subCalls.total)) * BAR_CELLS);
  return [
    ...lines,
    `${cyan("█".repeat(cells))}${dim("░".repeat(BAR_CELLS - cells))} ${subCalls.done} of ${counted(subCalls.total, "sub-call")}`,
  ];
}

function endingOf(task: TaskJson): Entry[] {
  const known = endings.get(task);
  if (known) return known;
  const { text, data } = resultOf(task);
  const reason = textIn(task.status.message?.parts);
  const diff =
    typeof data.diff === "string" ? data.diff : textIn(task.artifacts.find(({ name }) => name === "patch")?.parts);
  const prose = diff ? text.replace(diff.trimEnd(), "") : text;
  // The board has said what a report's opening table does. Other skills give plain text, such as lines of code.
  const result: Entry = task.metadata.board
    ? { kind: "reply", text: prose.slice(Math.max(0, prose.indexOf("\n## "))) }
    : "files" in data || "subtasks" in data
      ? { kind: "reply", text: prose }
      : { kind: "note", text: prose, tone: "plain" };
  const entries: Entry[] = [
    ...(reason ? [{ kind: "note", text: reason, tone: "bad" } as const] : []),
    result,
    ...(diff ? [{ kind: "diff", text: "The change", diff } as const] : []),
  ];
  endings.set(task, entries);
  return entries;
}

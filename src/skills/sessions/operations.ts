import { randomUUID } from "node:crypto";
import type { Entry } from "../../agent/conversation.ts";
import { repositoryName, Sessions, type SessionTurn, type Subject, type Work } from "../../agent/sessions.ts";
import { mayUse } from "../../base/caller.ts";
import { InputError } from "../../base/errors.ts";
import type { ToolCall } from "../../models/model.ts";
import type { SkillResult, SkillTask } from "../../tasks/skill.ts";
import type { Services } from "../services.ts";
import type { SessionsInput } from "./skill.ts";

/** How far back a list looks for one workspace's sessions. */
const MOST_SEARCHED = 5000;

export interface SessionSummary extends Subject {
  id: string;
  title: string;
  turns: number;
  updatedAt: string;
  work: Work | undefined;
}

export type Said =
  | { role: "user" | "worker" | "summary"; text: string }
  | { role: "assistant"; text: string; calls: ToolCall[] }
  | { role: "tool"; id: string; text: string; failed?: boolean };

type Task = SkillTask<SessionsInput>;

export async function operate({ journals, workspaces }: Services, task: Task): Promise<SkillResult> {
  if (task.calledFrom) throw new InputError("Only a caller may look at sessions.");
  const sessions = new Sessions(journals, task.caller.name, task.id);
  const { operation, session: id = "", workspace } = task.input;
  if (!id) {
    return list(sessions, task, workspace === undefined ? undefined : repositoryName(await workspaces.forTask(task)));
  }
  const turns = (await sessions.turns(id)).slice(0, task.input.turns);
  if (turns.length === 0 || !isOpenTo(task, turns)) throw new InputError(`session: you have no session "${id}".`);
  if (operation === "list") return listed([summaryOf(id, turns)]);
  return operation === "fork" ? fork(sessions, task, turns) : exported(sessions, id, turns);
}

/** A caller who has lost a workspace loses its sessions too. */
function isOpenTo({ caller }: Task, turns: readonly SessionTurn[]): boolean {
  return turns.every(({ workspace }) => workspace === undefined || mayUse(caller.workspaces, workspace));
}

function summaryOf(id: string, turns: readonly SessionTurn[], updatedAt = turns.at(-1)?.at ?? 0): SessionSummary {
  const { workspace, repository, branch, commit, work } = turns.at(-1) ?? {};
  const about = { workspace, repository, branch, commit, work };
  return {
    id,
    title: turns[0]?.title ?? "",
    turns: turns.length,
    updatedAt: new Date(updatedAt).toISOString(),
    ...about,
  };
}

async function list(sessions: Sessions, task: Task, repository: string | undefined): Promise<SkillResult> {
  const found: SessionSummary[] = [];
  for (const { owner, updatedAt } of await sessions.list(repository ? MOST_SEARCHED : task.input.limit)) {
    const turns = await sessions.turns(owner);
    const summary = summaryOf(owner, turns, updatedAt);
    if (isOpenTo(task, turns) && (!repository || summary.repository === repository)) found.push(summary);
    if (found.length === task.input.limit) break;
  }
  return listed(found);
}

function listed(found: SessionSummary[]): SkillResult {
  const lines = found.map(({ id, updatedAt, title }) => `${id} ${updatedAt} ${title}`);
  return { text: lines.join("\n") || "There are no sessions yet.", data: { sessions: found } };
}

async function fork(sessions: Sessions, task: Task, turns: readonly SessionTurn[]): Promise<SkillResult> {
  const id = (task.checkpoint as string | undefined) ?? randomUUID();
  await task.save(id);
  const copies = await Promise.all(
    turns.map(async (turn) => ({
      ...turn,
      entries: (await sessions.entriesOf(turn)).length,
      work: turn.work && { commit: turn.work.commit },
    })),
  );
  await sessions.record(id, ...copies);
  return { text: id, data: summaryOf(id, copies, Date.now()) };
}

async function exported(sessions: Sessions, id: string, turns: readonly SessionTurn[]): Promise<SkillResult> {
  const history = await Promise.all(
    turns.map(async (turn) => {
      const { entries: _entries, ended = false, title: _title, at, ...facts } = turn;
      return {
        ...facts,
        at: new Date(at).toISOString(),
        ended,
        messages: (await sessions.entriesOf(turn)).flatMap(saidIn),
      };
    }),
  );
  const sections = history.flatMap(({ at, repository, branch, commit, work, messages }, index) => [
    `## Turn ${index + 1}`,
    [at, repository, branch, commit, work?.branch && `work on ${work.branch}`].filter(Boolean).join(", "),
    ...messages.flatMap(asMarkdown),
  ]);
  const summary = summaryOf(id, turns);
  return { text: [`# ${summary.title}`, ...sections].join("\n\n"), data: { ...summary, history } };
}

/** Leaves out reasoning, which is encrypted or signed for one model. */
function saidIn(entry: Entry): Said[] {
  switch (entry.type) {
    case "turn":
      return [{ role: "user", text: entry.prompt }];
    case "said":
      return [{ role: entry.by === "caller" ? "user" : "worker", text: entry.text }];
    case "reply":
      return [{ role: "assistant", text: entry.message.text, calls: entry.message.calls }];
    case "result":
      return [{ role: "tool", ...entry.result }];
    case "compacted":
      return [{ role: "summary", text: entry.text }];
    case "end":
      return [];
  }
}

function asMarkdown(said: Said): string[] {
  const indented = (text: string): string => text.replace(/^/gm, "    ");
  if (said.role === "tool") return [indented(said.text)];
  const calls = said.role === "assistant" ? said.calls.map((call) => indented(`> ${call.name} ${call.arguments}`)) : [];
  return [...(said.text ? [`**${said.role}:** ${said.text}`] : []), ...calls];
}

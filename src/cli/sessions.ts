import { isAbsolute } from "node:path";
import { text as readText } from "node:stream/consumers";
import { InputError } from "../base/errors.ts";
import { describeUsage, type Usage } from "../models/usage.ts";
import type { SessionSummary } from "../skills/sessions/operations.ts";
import { textIn } from "../tasks/follow-task.ts";
import { withConnection } from "./connect.ts";
import type { CommonOptions } from "./options.ts";
import { runTask, type TaskRequest } from "./run-task.ts";
import { askSessions, resultOf } from "./task-reading.ts";
import { localTime, note, print, printable, printTable } from "./terminal.ts";

type RunOptions = CommonOptions & { continue?: boolean; session?: string };

export async function run(words: string[], options: RunOptions): Promise<void> {
  const piped = words.includes("-") ? await readText(process.stdin) : "";
  const text = [words.filter((word) => word !== "-").join(" "), piped].filter(Boolean).join("\n\n");
  const session = options.session || options.continue ? await findSession(options) : undefined;
  // A session stays with its own repository, wherever the command is typed.
  const home = !options.url && isAbsolute(session?.repository ?? "") ? session?.repository : session?.workspace;
  await runTask(
    { ...options, workspace: options.workspace ?? (home ? [home] : undefined) },
    {
      skill: "assist",
      parts: [{ text }],
      contextId: session?.id,
      ...(process.stdout.isTTY && !options.json && liveReply()),
      onEnd(task) {
        const { contextId, metadata } = task;
        // A model may well say otherwise.
        const files = resultOf(task).data.files as string[] | undefined;
        if (files?.length === 0) note("No file was changed.");
        if (metadata.usage) note(`${describeUsage(metadata.usage as Usage)}. Session ${contextId}`);
      },
    },
  );
}

/** On a terminal the answer is shown as it comes, and so not again at the end. */
function liveReply(): Partial<TaskRequest> {
  let shown = "";
  return {
    onArtifact(name, parts): void {
      if (name !== "reply") return;
      shown += textIn(parts);
      process.stdout.write(printable(textIn(parts)));
    },
    show(text, { answer }): void {
      const rest = typeof answer === "string" && shown.includes(answer) ? text.slice(answer.length).trimStart() : text;
      if (rest) print(rest);
    },
  };
}

function findSession({ session: id, ...options }: RunOptions): Promise<SessionSummary> {
  return withConnection(options, async ({ client, workspace }) => {
    const input = id ? { session: id } : { workspace: workspace || undefined, limit: 1 };
    const [found] = (await askSessions(client, input)).sessions as SessionSummary[];
    if (!found) throw new InputError("This workspace has no session to continue. Leave out --continue to start one.");
    return found;
  });
}

export function listSessions(options: CommonOptions & { limit: number }): Promise<void> {
  const show: TaskRequest["show"] = (text, data) => {
    const rows = (data.sessions as SessionSummary[]).map(
      ({ id, updatedAt, turns, workspace = "", branch, commit, title }) => {
        const about = [workspace, branch, commit?.slice(0, 7)].filter(Boolean).join(" ");
        return [id, localTime(updatedAt), String(turns), about, title];
      },
    );
    if (rows.length === 0) print(text);
    else printTable(["SESSION", "LAST USED", "TURNS", "ABOUT", "FIRST REQUEST"], rows);
  };
  return runTask(options, { skill: "sessions", input: { limit: options.limit }, needsNoWorkspace: true, show });
}

export function onSession(
  operation: "export" | "fork",
  session: string,
  options: CommonOptions & { turns?: number },
): Promise<void> {
  const input = { operation, session, turns: options.turns };
  return runTask(options, { skill: "sessions", input, needsNoWorkspace: true });
}

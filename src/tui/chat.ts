import { describeCall } from "../agent/describe-call.ts";
import { counted } from "../base/counted.ts";
import { messageOf } from "../base/errors.ts";
import { resultOf } from "../cli/task-reading.ts";
import { describeUsage, type Usage } from "../models/usage.ts";
import type { Said } from "../skills/sessions/operations.ts";
import { type Outgoing, stateOf, textIn } from "../tasks/follow-task.ts";
import type { TaskJson } from "../tasks/task-json.ts";
import type { Backend } from "./backend.ts";
import type { Call, Entry } from "./entries.ts";
import { Followed } from "./followed.ts";

type Reply = Extract<Entry, { kind: "reply" }>;
type Note = Extract<Entry, { kind: "note" }>;

/** One session with `assist`, as a list of entries to show. */
export class Chat {
  readonly entries: Entry[] = [];
  session: string | undefined;
  turn: Followed | undefined;
  readonly #backend: Backend;
  readonly #onChange: () => void;
  /** This turn's `reply` artifact, in the pieces that tool calls part it into. */
  #replies: Reply[] = [];
  #shownFiles = new Set<string>();

  constructor(backend: Backend, onChange: () => void) {
    this.#backend = backend;
    this.#onChange = onChange;
  }

  get working(): Followed | undefined {
    return this.turn?.hasEnded ? undefined : this.turn;
  }

  note(text: string, tone: Note["tone"] = "quiet"): void {
    this.entries.push({ kind: "note", text, tone });
  }

  /** Starts a turn; or answers or steers the one at work. Throws if the worker did not get it. */
  async send(text: string): Promise<void> {
    const entry: Entry = { kind: "user", text };
    this.entries.push(entry);
    try {
      const { working } = this;
      if (await working?.say(text)) return;
      await working?.ended;
      // A session keeps to its own workspace.
      const message = this.#backend.message("assist", this.session ? { workspace: undefined } : {}, text);
      await this.#follow({ ...message, contextId: this.session });
    } catch (error) {
      this.entries.splice(this.entries.indexOf(entry), 1);
      throw error;
    }
  }

  /** Reads a session back, and follows its last turn if that is still at work. */
  async resume(session: string): Promise<void> {
    const turns = await this.#backend.turnsOf(session);
    const unfinished = turns.at(-1)?.ended ? undefined : turns.pop();
    this.session = session;
    for (const { messages } of turns) this.#recount(messages);
    if (!unfinished) return;
    // What the model said comes with the task.
    this.#recount(unfinished.messages.filter(({ role }) => role === "user"));
    this.#follow(unfinished.taskId).catch((error: unknown) => this.note(messageOf(error), "bad"));
  }

  #recount(messages: Said[]): void {
    const calls = new Map<string, Call>();
    for (const said of messages) {
      if (said.role === "tool") Object.assign(calls.get(said.id) ?? {}, { output: said.text });
      else if (said.role === "user") this.entries.push({ kind: "user", text: said.text });
      else if (said.role !== "assistant")
        this.note(said.role === "worker" ? said.text : "The model's history was summarised here.");
      else {
        if (said.text) this.entries.push({ kind: "reply", text: said.text });
        for (const call of said.calls) calls.set(call.id, this.#addCall({ tool: call.name, text: describeCall(call) }));
      }
    }
  }

  async #follow(start: Outgoing | string): Promise<void> {
    [this.#replies, this.#shownFiles] = [[], new Set()];
    const turn = new Followed(this.#backend.client, start, {
      onChange: this.#onChange,
      onTask: ({ contextId, artifacts }) => {
        this.session = contextId;
        this.#replaceReply(textIn(artifacts.find(({ name }) => name === "reply")?.parts));
      },
      onArtifact: (name, parts, append) => {
        if (name === "reply" && append) this.#addToReply(textIn(parts));
        else if (name === "reply") this.#replaceReply(textIn(parts));
      },
      onProgress: (text, data = {}) => this.#progress(text, data),
      onQuestion: ({ text }) => this.note(text, "question"),
    });
    this.turn = turn;
    try {
      this.#end(await turn.ended);
    } catch (error) {
      if (!turn.task) throw error;
      this.note(messageOf(error), "bad");
    }
  }

  #progress(text: string, { tool, file, diff, todo, retry }: Record<string, unknown>): void {
    if (typeof tool === "string") this.#addCall({ tool, text });
    else if (typeof diff === "string") {
      this.#shownFiles.add(String(file));
      this.entries.push({ kind: "diff", text, diff: diff.replace(/^--- .*\n\+\+\+ .*\n/, "") });
    } else if (retry) this.note(`${text} Any unfinished reply above is void.`);
    else this.note(text, todo ? "plain" : "quiet");
  }

  #addCall(call: Call): Call {
    const last = this.entries.at(-1);
    if (last?.kind === "calls") last.calls.push(call);
    else this.entries.push({ kind: "calls", calls: [call] });
    return call;
  }

  #addToReply(text: string): void {
    const last = this.#replies.at(-1);
    // A steering message or a note may arrive in mid-sentence. A reply ends with a blank line.
    if (last && (last === this.entries.at(-1) || !last.text.endsWith("\n\n"))) last.text += text;
    else if (text) {
      const reply: Reply = { kind: "reply", text };
      this.#replies.push(reply);
      this.entries.push(reply);
    }
  }

  /** After a lost connection the reply comes whole, and after a restart it may be shorter than what was shown. */
  #replaceReply(whole: string): void {
    let rest = whole;
    const kept = this.#replies.findIndex(({ text }) => {
      if (!rest.startsWith(text)) return true;
      rest = rest.slice(text.length);
      return false;
    });
    for (const dropped of kept < 0 ? [] : this.#replies.splice(kept))
      this.entries.splice(this.entries.lastIndexOf(dropped), 1);
    this.#addToReply(rest);
  }

  #end(task: TaskJson): void {
    const { text, data } = resultOf(task);
    const {
      answer = text,
      branch,
      diff,
      files,
    } = data as { answer?: string; branch?: string; diff?: string; files?: string[] };
    if (this.#replies.length === 0) this.#addToReply(answer);
    // Commands change files too, and report no diff.
    if (diff && files?.some((file) => !this.#shownFiles.has(file)))
      this.entries.push({ kind: "diff", text: "All that this turn changed", diff });
    if (branch) this.note(`${counted(files?.length ?? 0, "file")} changed on the branch ${branch}`, "good");
    const state = stateOf(task);
    if (state === "CANCELED") this.note("Interrupted. This turn's changes were dropped.", "bad");
    else if (state !== "COMPLETED") this.note(textIn(task.status.message?.parts) || state, "bad");
    const { usage } = task.metadata;
    if (usage) this.note(`${files?.length === 0 ? "No file was changed. " : ""}${describeUsage(usage as Usage)}`);
  }
}

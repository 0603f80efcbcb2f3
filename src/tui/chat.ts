import { counted } from "../base/counted.ts";
import { messageOf } from "../base/errors.ts";
import { resultOf } from "../cli/task-reading.ts";
import { describeUsage, type Usage } from "../models/usage.ts";
import type { Said } from "../skills/sessions/operations.ts";
import { type Outgoing, stateOf, textIn } from "../tasks/follow-task.ts";
import type { TaskJson } from "../tasks/task-json.ts";
import type { Backend } from "./backend.ts";
import { callsIn, fillOutputs } from "./call-outputs.ts";
import type { Call, Entry } from "./entries.ts";
import { Followed } from "./followed.ts";

type Reply = Extract<Entry, { kind: "reply" }>;
type Note = Extract<Entry, { kind: "note" }>;

/** A session's record is read for at most this share of the time, so that a long one does not load the worker. */
const READING_SHARE = 0.05;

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
  /** The calls of the turns that were followed live, until their last outputs have been read. */
  readonly #heard = new Map<Followed, Call[]>();
  #hasNews = false;
  #nextReadingAt = 0;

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
    const calls = this.#recount(
      unfinished.messages.map((said) => (said.role === "assistant" ? { ...said, text: "" } : said)),
    );
    this.#follow(unfinished.taskId, calls).catch((error: unknown) => this.note(messageOf(error), "bad"));
  }

  /** A stream tells of calls and not of their outputs, which are in the session's record. */
  async readOutputs(): Promise<void> {
    const lacking = [...this.#heard].filter(([, calls]) => calls.some(({ output }) => output === undefined));
    const startedAt = performance.now();
    if (!this.session || !this.#hasNews || lacking.length === 0 || startedAt < this.#nextReadingAt) return;
    const ended = lacking.filter(([turn]) => turn.hasEnded);
    this.#hasNews = false;
    const turns = await this.#backend.turnsOf(this.session);
    this.#nextReadingAt = startedAt + (performance.now() - startedAt) / READING_SHARE;
    for (const [{ task }, calls] of lacking)
      fillOutputs(calls, turns.find(({ taskId }) => taskId === task?.id)?.messages ?? []);
    for (const [turn] of ended) this.#heard.delete(turn);
  }

  /** Adds a turn's record to the entries, and gives its calls. */
  #recount(messages: Said[]): Call[] {
    const calls = callsIn(messages);
    for (const said of messages) {
      if (said.role === "user") this.entries.push({ kind: "user", text: said.text });
      else if (said.role === "worker") this.note(said.text);
      else if (said.role === "summary") this.note("The model's history was summarised here.");
      else if (said.role === "assistant" && said.text) this.entries.push({ kind: "reply", text: said.text });
      for (const call of calls.get(said) ?? []) this.#addCall(call);
    }
    return [...calls.values()].flat();
  }

  async #follow(start: Outgoing | string, calls: Call[] = []): Promise<void> {
    [this.#replies, this.#shownFiles] = [[], new Set()];
    const turn = new Followed(this.#backend.client, start, {
      onChange: () => {
        this.#hasNews = true;
        this.#onChange();
      },
      onTask: ({ contextId, artifacts }) => {
        this.session = contextId;
        this.#replaceReply(textIn(artifacts.find(({ name }) => name === "reply")?.parts));
      },
      onArtifact: (name, parts, append) => {
        if (name === "reply" && append) this.#addToReply(textIn(parts));
        else if (name === "reply") this.#replaceReply(textIn(parts));
      },
      onProgress: (text, data = {}) => {
        if (typeof data.tool !== "string") return this.#progress(text, data);
        const call = this.#addCall({ tool: data.tool, text });
        // A sub-agent's calls are not in the session's record.
        if (!data.agent) calls.push(call);
      },
      onQuestion: ({ text }) => this.note(text, "question"),
    });
    this.turn = turn;
    this.#heard.set(turn, calls);
    try {
      this.#end(await turn.ended);
    } catch (error) {
      if (!turn.task) throw error;
      this.note(messageOf(error), "bad");
    }
  }

  #progress(text: string, { file, diff, todo, retry }: Record<string, unknown>): void {
    if (typeof diff === "string") {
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

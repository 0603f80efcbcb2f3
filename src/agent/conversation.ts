import type { AssistantMessage, Message, Stop, ToolCall, ToolResult } from "../models/model.ts";
import { estimateMessageTokens } from "../models/usage.ts";
import type { Journal } from "../store/journals.ts";
import type { Outcome } from "./role.ts";

export type Entry =
  | { type: "turn"; id: string; prompt: string; system?: string }
  | { type: "said"; text: string; by: "caller" | "worker" }
  | { type: "reply"; message: AssistantMessage; stop: Stop; tokens?: number }
  | { type: "result"; result: ToolResult; finished?: { output: unknown } }
  | { type: "compacted"; text: string }
  | { type: "end"; outcome: Outcome };

const NOT_FINISHED = "This call was cut short, and may or may not have taken effect. Check before you repeat it.";

/** What the loop needs to know of the turn in progress. */
export interface Turn {
  id: string;
  /** The caller's own words, which survive compaction. */
  requests: string[];
  lastText: string;
  lastStop?: Stop;
  /** How many replies in a row made the same calls. */
  repeats: number;
  /** How many replies in a row did nothing usable. */
  idleReplies: number;
  finished?: { output: unknown };
}

/** An append-only history, as a fold over its journal. Every tool call in it gets exactly one result. */
export class Conversation {
  readonly #journal: Journal<Entry>;
  readonly #inherited: number;
  readonly outcomes = new Map<string, Outcome>();
  system: string | undefined;
  messages: Message[] = [];
  turn: Turn = { id: "", requests: [], lastText: "", repeats: 0, idleReplies: 0 };
  replies = 0;
  compactions = 0;
  /** The size of the last request and reply as the provider counted it, if it has since the last compaction. */
  countedTokens: number | undefined;
  /** An estimate for the messages after those. */
  uncountedTokens = 0;
  #calls: readonly ToolCall[] = [];
  #results = new Map<string, ToolResult>();
  #lastCalls = "";
  readonly #held: Entry[] = [];
  #saving = Promise.resolve();

  constructor(journal: Journal<Entry>, history: readonly Message[], entries: readonly Entry[]) {
    this.#journal = journal;
    this.#inherited = history.length;
    for (const message of history) this.#push(message);
    for (const entry of entries) this.#apply(entry);
  }

  /** The last reply's calls that have no result yet. */
  get openCalls(): ToolCall[] {
    return this.#calls.filter(({ id }) => !this.#results.has(id));
  }

  positionOf(call: ToolCall): string {
    return `${this.replies}.${this.#calls.indexOf(call)}`;
  }

  /** Resolves once the entry, and all before it, are on disk. */
  record(entry: Entry): Promise<void> {
    this.note(entry);
    return this.#saving;
  }

  /** Starts to save an entry that nothing need wait for. A failure surfaces at the next `record`. */
  note(entry: Entry): void {
    this.hold(entry);
    this.flush();
  }

  /** For an entry that costs nothing to make again after a crash. It is saved with the next, in one sync to disk. */
  hold(entry: Entry): void {
    this.#apply(entry);
    this.#held.push(entry);
  }

  flush(): void {
    if (this.#held.length === 0) return;
    this.#saving = Promise.all([this.#saving, this.#journal.append(...this.#held.splice(0))]).then(() => {});
    this.#saving.catch(() => {});
  }

  /** Drops the reasoning in the history that it started from. False if there is none. */
  dropInheritedReasoning(): boolean {
    const inherited = this.compactions > 0 ? [] : this.messages.slice(0, this.#inherited);
    const found = inherited.some((message) => message.role === "assistant" && message.native);
    for (const [index, message] of inherited.entries()) {
      if (message.role === "assistant") this.messages[index] = { ...message, native: undefined };
    }
    return found;
  }

  /** The messages, fit to be continued by another task. */
  closedMessages(): Message[] {
    this.#closeCalls();
    return this.messages;
  }

  #apply(entry: Entry): void {
    if (entry.type === "result") {
      this.#results.set(entry.result.id, entry.result);
      this.turn.finished ??= entry.finished;
      if (this.#results.size === this.#calls.length) this.#closeCalls();
      return;
    }
    this.#closeCalls();
    switch (entry.type) {
      case "turn":
        this.system ??= entry.system;
        this.turn = { id: entry.id, requests: [entry.prompt], lastText: "", repeats: 0, idleReplies: 0 };
        this.#lastCalls = "";
        this.#push({ role: "user", text: entry.prompt });
        break;
      case "said":
        if (entry.by === "caller") this.turn.requests.push(entry.text);
        if (entry.by === "caller") this.turn.idleReplies = 0;
        this.#push({ role: "user", text: entry.text });
        break;
      case "reply":
        this.#applyReply(entry);
        break;
      case "compacted":
        this.compactions++;
        this.messages = [];
        this.countedTokens = undefined;
        this.uncountedTokens = 0;
        this.turn.lastStop = undefined;
        this.#push({ role: "user", text: entry.text });
        break;
      case "end":
        this.outcomes.set(this.turn.id, entry.outcome);
    }
  }

  #applyReply({ message, stop, tokens }: Extract<Entry, { type: "reply" }>): void {
    const calls = JSON.stringify(message.calls.map((call) => [call.name, call.arguments]));
    const acted = stop === "end" && message.calls.length > 0;
    this.turn.repeats = acted && calls === this.#lastCalls ? this.turn.repeats + 1 : Number(acted);
    this.turn.idleReplies = acted ? 0 : this.turn.idleReplies + 1;
    this.turn.lastText = message.text || this.turn.lastText;
    this.turn.lastStop = stop;
    this.#lastCalls = calls;
    this.#calls = message.calls;
    this.replies++;
    this.#push(message);
    if (tokens === undefined) return;
    this.countedTokens = tokens;
    this.uncountedTokens = 0;
  }

  #closeCalls(): void {
    if (this.#calls.length === 0) return;
    const results = this.#calls.map(({ id }) => this.#results.get(id) ?? cutShort(id));
    this.#calls = [];
    this.#results = new Map();
    this.#push({ role: "tool", results });
  }

  #push(message: Message): void {
    this.messages.push(message);
    this.uncountedTokens += estimateMessageTokens(message);
  }
}

export function cutShort(id: string): ToolResult {
  return { id, text: NOT_FINISHED, failed: true };
}

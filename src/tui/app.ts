import { CancelTaskRequest } from "@a2a-js/sdk";
import { messageOf } from "../base/errors.ts";
import type { Backend } from "./backend.ts";
import { Chat } from "./chat.ts";
import { commandsLike, isCommand, runCommand } from "./commands.ts";
import { Editor } from "./editor.ts";
import type { Followed } from "./followed.ts";
import type { InputHistory } from "./input-history.ts";
import type { KeyListener } from "./keys.ts";
import { modelPicker, sessionPicker, taskPicker } from "./lists.ts";
import { Run } from "./run.ts";
import { type Blocks, Scroller } from "./scroller.ts";

export const SCREENS = ["Chat", "Tasks", "Run", "Sessions", "Models", "Servers", "Help"] as const;
export type Screen = (typeof SCREENS)[number];

/** The interface's state, and what each key does to it. `frame.ts` turns it into lines. */
export class App implements KeyListener {
  screen: Screen = "Chat";
  chat: Chat;
  run: Run | undefined;
  unfolded = false;
  /** A remark that stays until the next key. */
  notice: string | undefined;
  isOffline = false;
  /** What the last frame showed, for the keys that scroll it. */
  shown: { blocks: Blocks; height: number } | undefined;
  readonly editor = new Editor();
  readonly scroller = new Scroller();
  readonly tasks = taskPicker();
  readonly sessions = sessionPicker();
  readonly models;
  /** The tasks that were started here. */
  readonly #started = new Set<Followed>();
  #lastKey = "";

  constructor(
    readonly backend: Backend,
    private readonly onChange: () => void,
    readonly quit: () => void,
    private readonly history: InputHistory,
  ) {
    for (const text of history.read()) this.editor.remember(text);
    this.chat = new Chat(backend, onChange);
    this.models = modelPicker(backend);
  }

  /** The task that what is typed goes to. Of the skills, only `assist` can be steered. */
  get listener(): Followed | undefined {
    const { atWork } = this;
    return atWork?.question || atWork?.task?.metadata.skill === "assist" ? atWork : this.chat.working;
  }

  get atWork(): Followed | undefined {
    return this.screen === "Run" && this.run?.followed.hasEnded === false ? this.run.followed : this.chat.working;
  }

  get unfinished(): Followed[] {
    return [...this.#started, this.chat.turn].flatMap((followed) => (followed?.hasEnded === false ? followed : []));
  }

  get picker(): App["tasks" | "sessions" | "models"] | undefined {
    return { Tasks: this.tasks, Sessions: this.sessions, Models: this.models }[this.screen as string];
  }

  type(text: string): void {
    this.#lastKey = "";
    this.#attempt(() => this.editor.insert(text));
  }

  press(key: string): void {
    const isRepeated = key === this.#lastKey;
    this.#lastKey = key;
    this.#attempt(() => this.#act(key, isRepeated));
  }

  async show(screen: Screen): Promise<void> {
    this.screen = screen;
    if (screen === "Chat") this.scroller.toEnd();
    else this.scroller.toStart();
    // Listing sessions makes a task, so it is not done again and again.
    if (screen === "Sessions") this.sessions.items = await this.backend.sessions();
    else await this.refresh();
  }

  /** Reads again what the screen shows and no stream tells of. */
  async refresh(): Promise<void> {
    const { backend, screen } = this;
    try {
      if (screen === "Tasks") this.tasks.items = await backend.tasks();
      else if (screen === "Run") await this.run?.followed.refresh();
      else if (screen === "Chat" && this.unfolded)
        await this.chat.readOutputs().catch((error: unknown) => {
          this.notice = `Can't read the outputs. ${messageOf(error)}`;
        });
      if (screen === "Models" || screen === "Servers" || this.isOffline) await backend.readCard();
      const choices = backend.resources.modelChoices;
      this.models.items = choices.length > 0 ? ["", ...choices] : [];
      this.isOffline = false;
    } catch {
      this.isOffline = true;
    }
    this.onChange();
  }

  start(skill: string, input: object, text?: string): void {
    const run = new Run(this.backend.client, this.backend.message(skill, input, text), this.onChange);
    const forget = (): boolean => this.#started.delete(run.followed);
    this.#started.add(run.followed);
    run.followed.ended.then(forget, forget);
    this.#watch(run);
  }

  /** That session, or a new one. */
  async openSession(id?: string): Promise<void> {
    if (id !== undefined && id === this.chat.session) return this.show("Chat");
    const chat = new Chat(this.backend, this.onChange);
    if (id) await chat.resume(id);
    if (this.chat.working) {
      chat.turn?.leave();
      throw new Error("A turn is at work. Let it end, or interrupt it with Esc in the chat.");
    }
    this.chat = chat;
    for (const entry of chat.entries) if (entry.kind === "user") this.editor.remember(entry.text);
    await this.show("Chat");
  }

  #act(key: string, isRepeated: boolean): unknown {
    const { editor, picker, screen, scroller, shown } = this;
    const page = Math.max(1, (shown?.height ?? 0) - 2);
    const steps: Record<string, number> = { pageup: -page, pagedown: page };
    if (screen !== "Chat" && !editor.text) Object.assign(steps, { up: -1, down: 1 });
    if (steps[key])
      return picker ? picker.move(steps[key]) : shown && scroller.by(steps[key], shown.blocks, shown.height);

    const [completion] = commandsLike(editor.text);
    switch (key) {
      case "return":
        return editor.text ? this.#submit() : this.#choose();
      case "tab":
        if (!completion) return this.#turnBy(1);
        editor.text = `${completion} `;
        return;
      case "shift-tab":
        return this.#turnBy(-1);
      case "escape":
        return screen === "Chat" ? this.chat.working?.cancel() : this.show("Chat");
      case "ctrl-home":
        return scroller.toStart();
      case "ctrl-end":
        return scroller.toEnd();
      case "ctrl-o":
        this.unfolded = !this.unfolded;
        return this.refresh();
      case "ctrl-x":
        return this.#cancel(isRepeated);
      case "ctrl-c":
        return this.#interrupt(isRepeated);
      case "ctrl-d":
        return editor.text ? editor.press(key) : this.#leave(isRepeated || this.unfinished.length === 0, "Ctrl-D");
      default:
        return editor.press(key);
    }
  }

  #turnBy(steps: number): Promise<void> {
    return this.show(SCREENS.at((SCREENS.indexOf(this.screen) + steps) % SCREENS.length) ?? "Chat");
  }

  async #submit(): Promise<void> {
    const text = this.editor.submit();
    const { listener } = this;
    // Neither is of use later, and an answer may be a secret.
    if (!listener?.question && text !== "/quit") this.history.add(text);
    try {
      if (isCommand(text)) await runCommand(this, text);
      else if (text && listener && listener !== this.chat.working) {
        if (!(await listener.say(text))) throw new Error("The task ended before it got your message.");
        this.run?.activity.push(`You: ${text}`);
      } else if (text) await Promise.all([this.show("Chat"), this.chat.send(text)]);
    } catch (error) {
      if (!this.editor.text) this.editor.text = text;
      throw error;
    }
  }

  async #choose(): Promise<void> {
    const { screen, tasks, sessions, models } = this;
    if (screen === "Sessions" && sessions.chosen) await this.openSession(sessions.chosen.id);
    else if (screen === "Models" && models.chosen !== undefined) {
      this.backend.model = models.chosen || undefined;
      await this.show("Chat");
    } else if (screen === "Tasks" && tasks.chosen) {
      const { client, task } = tasks.chosen;
      this.#watch(this.run?.followed.task?.id === task.id ? this.run : new Run(client, task.id, this.onChange));
    }
  }

  #watch(run: Run): void {
    const earlier = this.run?.followed;
    if (earlier && earlier !== run.followed && !this.#started.has(earlier)) earlier.leave();
    this.run = run;
    void this.show("Run");
  }

  async #cancel(isSure: boolean): Promise<void> {
    const chosen = this.screen === "Tasks" ? this.tasks.chosen : undefined;
    const followed =
      this.screen === "Chat" ? this.chat.working : this.screen === "Run" ? this.run?.followed : undefined;
    const id = chosen?.task.id ?? followed?.task?.id;
    if (!id) return;
    if (!isSure) this.notice = `Press Ctrl-X again to cancel the task ${id.slice(-6)}.`;
    else await (chosen ? chosen.client.cancelTask(CancelTaskRequest.fromJSON({ id })) : followed?.cancel());
  }

  #interrupt(isRepeated: boolean): Promise<void> | undefined {
    if (this.editor.text) {
      [this.editor.text, this.#lastKey] = ["", ""];
      return undefined;
    }
    this.#leave(isRepeated, "Ctrl-C");
    return this.screen === "Chat" && !isRepeated ? this.chat.working?.cancel() : undefined;
  }

  #leave(isSure: boolean, key: string): void {
    const fate = this.backend.isInProcess ? " That cancels what you started here." : " Tasks go on in the worker.";
    if (isSure) this.quit();
    else this.notice = `Press ${key} again to leave.${this.unfinished.length > 0 ? fate : ""}`;
  }

  #attempt(action: () => unknown): void {
    this.notice = undefined;
    (async () => action())()
      .catch((error: unknown) => {
        this.notice = messageOf(error);
      })
      .finally(this.onChange);
    this.onChange();
  }
}

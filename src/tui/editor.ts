import { charactersOf, chop, inverse, safe } from "./text.ts";

const MOST_CHARACTERS = 1_000_000;
const MOST_REMEMBERED = 500;
/** How far from the cursor anything is looked at, so that a long paste does not slow typing. */
const REACH = 2000;

/** The text being typed, and what was sent before. */
export class Editor {
  #before = "";
  #after = "";
  #history: string[] = [];
  /** How many steps back in the history, and what was being typed. */
  #recalled = 0;
  #draft = "";

  get text(): string {
    return this.#before + this.#after;
  }

  set text(text: string) {
    [this.#before, this.#after] = [text, ""];
  }

  insert(text: string): void {
    if (this.text.length + text.length > MOST_CHARACTERS)
      throw new Error("A message holds up to 1,000,000 characters. For more, save it as a file and use /ask.");
    this.#before += text.replace(/\r\n?/g, "\n");
  }

  /** Makes it the latest of the history, in which nothing stands twice. */
  remember(text: string): void {
    if (text) this.#history = [...this.#history.filter((earlier) => earlier !== text), text].slice(-MOST_REMEMBERED);
  }

  /** Gives the text and starts afresh. After a backslash it starts a new line instead, and gives nothing. */
  submit(): string {
    if (this.#before.endsWith("\\")) {
      this.#before = `${this.#before.slice(0, -1)}\n`;
      return "";
    }
    const text = this.text.trim();
    this.remember(text);
    [this.text, this.#recalled] = ["", 0];
    return text;
  }

  /** Acts on a key, named as `keys.ts` names it, if it is one for editing. */
  press(key: string): void {
    const [before, after] = [this.#before.slice(-REACH), this.#after.slice(0, REACH)];
    const back = charactersOf(before.slice(-40)).at(-1)?.length ?? 0;
    const forward = charactersOf(after.slice(0, 40))[0]?.length ?? 0;
    const wordBack = before.length - before.trimEnd().search(/(?<!\S)\S*$/);
    const wordForward = /^\s*\S*/.exec(after)?.[0].length ?? 0;
    const column = this.#before.length - this.#before.lastIndexOf("\n") - 1;
    const rest = `${this.#after}\n`.indexOf("\n");
    const moves: Record<string, number> = {
      left: -back,
      right: forward,
      "ctrl-left": -wordBack,
      "meta-b": -wordBack,
      "ctrl-right": wordForward,
      "meta-f": wordForward,
      home: -column,
      "ctrl-a": -column,
      end: rest,
      "ctrl-e": rest,
    };
    const deletions: Record<string, number> = {
      backspace: -back,
      delete: forward,
      "ctrl-d": forward,
      "ctrl-w": -wordBack,
      "meta-backspace": -wordBack,
      "ctrl-u": -column,
      "ctrl-k": rest,
    };
    if (key === "enter" || key === "meta-return") this.insert("\n");
    else if (key === "up") this.#up(column);
    else if (key === "down") this.#down(column, rest);
    else if (moves[key]) this.#move(moves[key]);
    else if (deletions[key]) this.#delete(deletions[key]);
  }

  /** At most `height` rows, with the cursor among them. */
  lines(width: number, height: number): string[] {
    const rowsOf = (text: string): string[] => text.split("\n").flatMap((line) => chop(line, width - 1));
    const above = rowsOf(safe(this.#before.slice(-REACH)));
    const left = above.pop() ?? "";
    const after = safe(this.#after.slice(0, REACH));
    const [first = ""] = after.startsWith("\n") ? [] : charactersOf(after.slice(0, 40));
    const [row = "", ...below] = rowsOf(left + after);
    // The character under the cursor has gone to the next row if this one is full.
    const isWrapped = first !== "" && row === left;
    const [lead, line] = isWrapped ? ["", below.shift() ?? ""] : [left, row];
    if (isWrapped) above.push(left);
    const current = lead + inverse(first || " ") + line.slice(lead.length + first.length);
    const start = Math.max(0, above.length + 1 - height);
    return [...above, current, ...below].slice(start, start + height);
  }

  #move(by: number): void {
    const [text, at] = [this.text, this.#before.length + by];
    [this.#before, this.#after] = [text.slice(0, at), text.slice(at)];
  }

  #delete(by: number): void {
    if (by < 0) this.#before = this.#before.slice(0, by);
    else this.#after = this.#after.slice(by);
  }

  #up(column: number): void {
    if (column === this.#before.length) this.#recall(1);
    else {
      const earlier = this.#before.slice(0, -column - 1);
      const line = earlier.slice(earlier.lastIndexOf("\n") + 1);
      this.#move(-column - 1 - line.length + this.#sameColumn(line, column));
    }
  }

  #down(column: number, rest: number): void {
    if (rest === this.#after.length) this.#recall(-1);
    else this.#move(rest + 1 + this.#sameColumn(this.#after.slice(rest + 1).split("\n", 1)[0] ?? "", column));
  }

  /** Counted in characters, so that the cursor never lands inside one. */
  #sameColumn(line: string, column: number): number {
    const characters = charactersOf(this.#before.slice(this.#before.length - Math.min(column, REACH))).length;
    return charactersOf(line.slice(0, REACH)).slice(0, characters).join("").length;
  }

  #recall(steps: number): void {
    const to = this.#recalled + steps;
    if (to < 0 || to > this.#history.length) return;
    if (this.#recalled === 0) this.#draft = this.text;
    this.#recalled = to;
    this.text = to === 0 ? this.#draft : (this.#history.at(-to) ?? "");
  }
}

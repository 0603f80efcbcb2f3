import { emitKeypressEvents, type Interface, type Key } from "node:readline";

/** Long enough for the rest of an arrow key's sequence to arrive, and short enough for Esc to feel immediate. */
const ESCAPE_MS = 50;

export interface KeyListener {
  /** A key that is no character, such as `return`, `ctrl-c` or `shift-tab`. */
  press(key: string): void;
  /** A character, or all that was pasted. */
  type(text: string): void;
}

/** Node's own decoder knows a paste from typing, so a pasted line break or Esc is never taken for a command. */
export function readKeys(input: NodeJS.ReadableStream, listener: KeyListener): void {
  let pasted: string[] | undefined;
  emitKeypressEvents(input, { escapeCodeTimeout: ESCAPE_MS } as unknown as Interface);
  input.on("keypress", (_: unknown, { name, sequence = "", ctrl, meta, shift }: Key) => {
    if (name === "paste-start") pasted = [];
    else if (name === "paste-end") {
      listener.type(pasted?.join("") ?? "");
      pasted = undefined;
    } else if (pasted) pasted.push(sequence);
    else if (!/\p{Cc}/u.test(sequence)) listener.type(sequence);
    else if (name === "escape") listener.press(name);
    else listener.press(`${ctrl ? "ctrl-" : ""}${meta ? "meta-" : ""}${shift ? "shift-" : ""}${name}`);
  });
}

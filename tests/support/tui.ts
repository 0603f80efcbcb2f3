import { PassThrough } from "node:stream";
import { stripVTControlCharacters } from "node:util";
import { expect, onTestFinished } from "vitest";
import { App } from "../../src/tui/app.ts";
import { Backend } from "../../src/tui/backend.ts";
import { frameOf } from "../../src/tui/frame.ts";
import { InputHistory } from "../../src/tui/input-history.ts";
import { readKeys } from "../../src/tui/keys.ts";
import { tempFolder } from "./temp-folder.ts";

export const KEY = {
  enter: "\r",
  up: "\x1b[A",
  down: "\x1b[B",
  pageUp: "\x1b[5~",
  ctrlC: "\x03",
  ctrlO: "\x0f",
  ctrlX: "\x18",
};

/** The interface less the terminal: bytes go in as a keyboard sends them, and frames come out. */
export async function openTui(client, { columns = 100, rows = 60, dataDir = tempFolder() } = {}) {
  const backend = new Backend({ client, workspace: "app" });
  await backend.readCard();
  const app = new App(
    backend,
    () => {},
    () => (tui.hasQuit = true),
    new InputHistory(dataDir),
  );
  onTestFinished(() => {
    for (const followed of [...app.unfinished, app.run?.followed]) followed?.leave();
  });
  const keyboard = new PassThrough();
  readKeys(keyboard, app);
  const styled = () => frameOf(app, columns, rows).join("\n");
  const text = () => stripVTControlCharacters(styled());
  const tui = {
    app,
    styled,
    text,
    hasQuit: false,
    type: (keys: string) => void keyboard.emit("data", keys),
    shows: (wanted: string | RegExp) => expect.poll(() => app.refresh().then(text), { interval: 20 }).toMatch(wanted),
  };
  return tui;
}

import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { scene } from "../support/assist.ts";
import { withPuppet } from "../support/puppet.ts";
import { silence } from "../support/scripted-model.ts";
import { tempFolder } from "../support/temp-folder.ts";
import { CLI, cleanEnv, runCli, settingsFile } from "../support/worker.ts";

/** The built command in a terminal of 80 by 24, on a tmux server of its own. */
function inTerminal(args: string[], env = {}) {
  const socket = join(tempFolder(), "tmux");
  const tmux = (...words: string[]) =>
    execFileSync("tmux", ["-u", "-f", "/dev/null", "-S", socket, ...words], { env: cleanEnv(env), encoding: "utf8" });
  const script = 'echo before; "$@"; echo "exit $?"; exec cat';
  tmux("new-session", "-d", "-x", "80", "-y", "24", "sh", "-c", script, "sh", process.execPath, CLI, ...args);
  onTestFinished(() => void tmux("kill-server"));
  const screen = (...flags: string[]) => tmux("capture-pane", "-p", ...flags);
  return { tmux, screen, shows: (wanted) => expect.poll(() => screen()).toMatch(wanted) };
}

test("it draws, resizes, shows escape codes as text, and leaves the terminal and no task behind", async () => {
  const { setup } = await scene([`Hello \x1b]2;taken\x07\x1b[2J ${"word ".repeat(14)}end`, silence]);
  const { config } = settingsFile(setup);
  const { tmux, screen, shows } = inTerminal(["tui", "--config", config], { NO_COLOR: "1", CI: "true" });
  await shows("Type a message");
  tmux("send-keys", "Hi", "Enter");
  await shows(/Hello \\x1b\]2;taken\\x07\\x1b\[2J[\s\S]*No file was changed/);
  expect(tmux("display", "-p", "#{pane_title}")).not.toContain("taken");
  expect(screen("-e")).not.toMatch(/[[;](3[0-8]|9\d)[m;]/);

  for (const [columns, rows] of [
    [50, 14],
    [120, 40],
  ]) {
    tmux("resize-window", "-x", String(columns), "-y", String(rows));
    await shows(`\n╰${"─".repeat(columns - 2)}╯\n`);
    expect(screen().match(/╭/g)).toHaveLength(1);
    expect(screen().split("\n")[0]).toContain("Chat");
  }

  tmux("send-keys", "Again", "Enter");
  await shows("Working");
  tmux("send-keys", "/quit", "Enter");
  await shows(/before\nTo resume: codetether tui --session \S+\nexit 0/);
  expect(tmux("display", "-p", "#{alternate_on} #{cursor_flag}")).toBe("0 1\n");
  const { stdout } = await runCli(["tasks", "list", "--json", "--config", config]);
  expect(JSON.parse(stdout).map(({ status }) => status.state)).toEqual(["TASK_STATE_CANCELED", "TASK_STATE_COMPLETED"]);
});

test.each(["C-c", "C-d"])("a command's question is answered in place, and %s at the next one cancels", async (key) => {
  const { config } = settingsFile({ settings: withPuppet() });
  const input = JSON.stringify({ steps: ["First?", "Second?"].map((question) => ["ask", question]) });
  const { tmux, screen, shows } = inTerminal(["send", "puppet", input, "--config", config]);
  await shows(/First\?\n>/);
  tmux("send-keys", "this", "Enter");
  await shows(/Second\?\n>/);
  tmux("send-keys", key);
  await shows(/The task was canceled.\nexit 1/);
  expect(screen().match(/Second/g)).toHaveLength(1);
});

test("without a terminal it says what to use", async () => {
  expect(await runCli(["tui"])).toMatchObject({ code: 2, stderr: expect.stringContaining("codetether run") });
});

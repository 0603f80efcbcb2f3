import { type App, SCREENS } from "./app.ts";
import { commandsLike, helpLines } from "./commands.ts";
import { type Layout, linesOf } from "./entries.ts";
import { serverLines } from "./lists.ts";
import { runLines } from "./run-view.ts";
import type { Blocks } from "./scroller.ts";
import { bold, cut, cyan, dim, hang, inverse, pad, paragraph, type Style, widthOf, yellow } from "./text.ts";

const MOST_INPUT_ROWS = 8;
const MOST_NOTICE_ROWS = 4;
/** The tabs and the line under them, the input's borders, and the footer. */
const FIXED_ROWS = 5;
const SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏";

const WELCOME = `Ask about the code, or say what to change.

The agent works in a sandbox on its own copy of your last commit, and puts any change on a branch. Your checkout is never touched.

/ralph implements a PRD, /ask answers over huge inputs, and /help lists the rest.`;

/** Every row of the screen, safe to print. */
export function frameOf(app: App, columns: number, rows: number): string[] {
  const notice = app.notice ? paragraph(app.notice, columns, yellow).slice(0, MOST_NOTICE_ROWS) : [];
  const input = app.editor.lines(columns - 6, Math.max(1, Math.min(MOST_INPUT_ROWS, Math.floor(rows / 3))));
  const height = Math.max(1, rows - FIXED_ROWS - notice.length - input.length);
  const blocks = blocksOf(app, { width: columns, unfolded: app.unfolded }, height);
  app.shown = { blocks, height };
  const question = app.listener?.question;
  if (!app.editor.text) input[0] += dim(cut(placeholder(app), columns - 7));
  const body = app.scroller.window(blocks, height);
  return [
    tabsOf(app, columns),
    "",
    ...Array.from({ length: height }, (_, row) => body[row] ?? ""),
    ...notice,
    ...boxed(hang(question ? yellow("? ") : cyan("> "), input), columns, question ? yellow : dim),
    footerOf(app, columns),
  ];
}

function boxed(lines: string[], columns: number, paint: Style): string[] {
  const [rule, side] = ["─".repeat(columns - 2), paint("│")];
  return [paint(`╭${rule}╮`), ...lines.map((line) => `${side} ${pad(line, columns - 4)} ${side}`), paint(`╰${rule}╯`)];
}

function footerOf(app: App, columns: number): string {
  const { workspace, model, resources } = app.backend;
  const status = statusOf(app);
  const room = columns - widthOf(status) - 2;
  if (room <= 10) return status;
  const about = cut([workspace, model ?? resources.models[0] ?? "no model"].filter(Boolean).join(" · "), room);
  return pad(status, columns - widthOf(about)) + dim(about);
}

function blocksOf(app: App, layout: Layout, height: number): Blocks {
  const { width } = layout;
  const { entries } = app.chat;
  if (app.screen === "Chat" && entries.length > 0) {
    return {
      length: entries.length,
      lines: (index) => {
        const entry = entries[index];
        return entry ? linesOf(entry, layout) : [];
      },
    };
  }
  const lines = app.picker?.lines(width, height) ?? pageOf(app, layout, height);
  return { length: 1, lines: () => lines };
}

function pageOf({ screen, run, backend }: App, layout: Layout, height: number): string[] {
  const { width } = layout;
  if (screen === "Help") return helpLines(width);
  if (screen === "Servers") return serverLines(backend.resources.languageServers, width);
  if (screen === "Run" && run) return runLines(run, layout, height);
  if (screen === "Run")
    return paragraph("Choose a task under Tasks, or start one with /ralph, /story, /swarm, /ask or /nav.", width, dim);
  const lacking =
    backend.resources.models.length === 0
      ? "No model is set up, so only /nav works. Run codetether doctor for the fix."
      : "";
  return [...paragraph(WELCOME, width), "", ...paragraph(lacking, width, yellow)];
}

function tabsOf({ screen, chat, run }: App, columns: number): string {
  const asking: Record<string, unknown> = { Chat: chat.working?.question, Run: run?.followed.question };
  const tab = (name: string): string => {
    const label = ` ${name}${asking[name] ? "?" : ""} `;
    return name === screen ? inverse(label) : asking[name] ? yellow(label) : dim(label);
  };
  const all = `${bold("codetether")} ${SCREENS.map(tab).join("")}`;
  return widthOf(all) <= columns ? all : `${tab(screen)}${dim(" Tab: next")}`;
}

function placeholder({ listener, picker }: App): string {
  if (picker) return "Up and Down choose, Enter opens";
  if (listener?.question)
    return listener.question.isApproval ? "Type yes to allow it once. Anything else refuses." : "Type your answer";
  return listener ? "Type to steer it" : "Type a message, or / for commands";
}

function statusOf({ editor, atWork, isOffline, screen, scroller, shown }: App): string {
  const isScrolled = shown && !scroller.showsEnd(shown.blocks, shown.height);
  const commands = commandsLike(editor.text);
  if (commands.length > 0) return dim(commands.join(" "));
  if (isOffline || atWork?.isOffline) return yellow("Lost the worker. Tasks are kept; reconnecting ...");
  if (screen === "Chat" && isScrolled) return yellow("Scrolled up. Ctrl-End goes to the end.");
  if (atWork?.question) return yellow("Waiting for your answer");
  if (!atWork && isScrolled) return dim("PgDn shows more");
  if (!atWork) return dim("Tab: screens · Ctrl-O: unfold · /help");
  const ms = Date.now() - atWork.startedAt;
  const hint = screen === "Chat" ? " · Esc interrupts" : screen === "Run" ? " · Ctrl-X cancels" : "";
  return `${cyan(SPINNER[Math.floor(ms / 250) % SPINNER.length] ?? "")} Working${dim(` ${Math.floor(ms / 1000)} s${hint}`)}`;
}

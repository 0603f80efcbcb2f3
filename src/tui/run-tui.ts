import { InputError } from "../base/errors.ts";
import { sourcesOf, withConnection } from "../cli/connect.ts";
import type { CommonOptions } from "../cli/options.ts";
import { note } from "../cli/terminal.ts";
import { loadSettings } from "../config/load-settings.ts";
import { App } from "./app.ts";
import { Backend } from "./backend.ts";
import { frameOf } from "./frame.ts";
import { InputHistory } from "./input-history.ts";
import { readKeys } from "./keys.ts";
import { openScreen } from "./screen.ts";

const FRAME_MS = 16;
const SPIN_MS = 250;
const REFRESH_MS = 700;
const SMALLEST = { columns: 20, rows: 8 };

type TuiOptions = CommonOptions & { continue?: boolean; session?: string };

export async function runTui(options: TuiOptions): Promise<void> {
  if (!process.stdin.isTTY || !process.stdout.isTTY || process.env.TERM === "dumb" || options.json)
    throw new InputError("tui needs a terminal, and prints no JSON. In a script, use codetether run.");
  let app: App | undefined;
  const writeLog = (line: string): void => {
    const { level, msg } = JSON.parse(line);
    if (app && level !== "info" && level !== "debug") app.notice = String(msg);
  };

  await withConnection(
    options,
    async (connection) => {
      const backend = new Backend(connection);
      await backend.readCard();
      const terminal = new Terminal();
      const { data_dir: dataDir } = loadSettings(sourcesOf(options));
      const history = new InputHistory(dataDir, connection.worker?.services.redactor);
      app = new App(backend, terminal.redraw, terminal.quit, history);
      const session = options.session ?? (options.continue ? (await backend.sessions())[0]?.id : undefined);
      if (session) await app.openSession(session);
      else if (options.continue) app.notice = "This workspace has no session to continue, so this is a new one.";
      await terminal.run(app);

      // Left as they are, they would start again unwatched when this data folder is next served.
      const { unfinished, chat } = app;
      if (backend.isInProcess) await Promise.allSettled(unfinished.map((followed) => followed.cancel()));
      else if (unfinished.length > 0) note("Your tasks go on in the worker.");
      if (chat.session)
        note(`To resume: codetether tui --session ${chat.session}${options.url ? ` --url ${options.url}` : ""}`);
    },
    writeLog,
  );
}

/** Gives the app the keyboard and the screen until it quits, and then leaves the terminal as it was. */
class Terminal {
  #draw: (() => void) | undefined;
  #end: ((error?: unknown) => void) | undefined;
  #frameTimer: NodeJS.Timeout | undefined;
  #drawnAt = 0;

  readonly quit = (): void => this.#end?.();

  readonly redraw = (): void => {
    this.#frameTimer ??= setTimeout(
      () => {
        this.#frameTimer = undefined;
        try {
          this.#draw?.();
        } catch (error) {
          this.#end?.(error);
        }
        this.#drawnAt = performance.now();
      },
      Math.max(0, this.#drawnAt + FRAME_MS - performance.now()),
    );
  };

  async run(app: App): Promise<void> {
    const { stdin, stdout } = process;
    const screen = openScreen(stdout);
    this.#draw = () =>
      screen.draw(frameOf(app, Math.max(SMALLEST.columns, stdout.columns), Math.max(SMALLEST.rows, stdout.rows)));
    const resize = (): void => {
      screen.reset();
      this.redraw();
    };
    let refreshing: Promise<unknown> | undefined;
    const timers = [
      setInterval(() => app.atWork && this.redraw(), SPIN_MS),
      setInterval(() => {
        refreshing ??= app.refresh().finally(() => (refreshing = undefined));
      }, REFRESH_MS),
    ];
    readKeys(stdin.setRawMode(true).on("end", this.quit).on("error", this.quit), app);
    stdout.on("resize", resize);
    process.on("exit", screen.close);
    for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.once(signal, this.quit);
    this.redraw();

    await new Promise<void>((resolve, reject) => {
      this.#end = (error) => (error ? reject(error) : resolve());
    }).finally(() => {
      this.#draw = undefined;
      for (const timer of timers) clearInterval(timer);
      stdout.off("resize", resize);
      process.off("exit", screen.close);
      screen.close();
      stdin.setRawMode(false).pause();
    });
  }
}

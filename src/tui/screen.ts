import { fit } from "./text.ts";

/** The alternate screen, with pastes marked, no cursor, and no wrapping where the terminal finds a row wider than we do. */
const ENTER = "\x1b[?1049h\x1b[?2004h\x1b[?25l\x1b[?7l";
const LEAVE = "\x1b[?7h\x1b[?2004l\x1b[?1049l\x1b[?25h";
const CLEAR = "\x1b[2J\x1b[H";

export interface Screen {
  /** Writes only the rows that changed. */
  draw(rows: string[]): void;
  /** Forgets what was drawn, as after a resize, when the terminal has moved it. */
  reset(): void;
  close(): void;
}

export function openScreen(terminal: NodeJS.WriteStream): Screen {
  let drawn: string[] = [];
  terminal.write(ENTER + CLEAR);
  return {
    draw(rows): void {
      const changes = rows.map((row, index) =>
        row === drawn[index] ? "" : `\x1b[${index + 1}H\x1b[2K${fit(row, terminal.columns)}`,
      );
      drawn = rows;
      terminal.write(changes.join(""));
    },
    reset(): void {
      drawn = [];
      terminal.write(CLEAR);
    },
    close: () => void terminal.write(LEAVE),
  };
}

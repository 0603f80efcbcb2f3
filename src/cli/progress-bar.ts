import type { TaskRequest } from "./run-task.ts";
import { note, printable } from "./terminal.ts";

const CELLS = 24;
const CLEAR_LINE = "\r\x1b[2K";

/** Progress that carries `{done, total}` is one bar, redrawn in place. In a log or a pipe, it is a line for each tenth. */
export function progressBar(): Pick<TaskRequest, "onProgress" | "onEnd"> {
  const stream = process.stderr;
  let drawn = false;
  let tenth: number | undefined;
  const erase = (): void => {
    if (drawn) stream.write(CLEAR_LINE);
    drawn = false;
  };
  return {
    onEnd: erase,
    onProgress(text, data): void {
      const { done, total } = (data ?? {}) as { done?: unknown; total?: unknown };
      const share = typeof done === "number" && typeof total === "number" ? done / total : Number.NaN;
      erase();
      if (!(share >= 0 && share <= 1)) {
        tenth = undefined;
        note(text);
      } else if (stream.isTTY) {
        const bar = "█".repeat(Math.floor(share * CELLS)).padEnd(CELLS, "░");
        stream.write(`${bar} ${printable(text)}`.slice(0, (stream.columns || 80) - 1));
        drawn = true;
      } else if (tenth !== Math.floor(share * 10)) {
        tenth = Math.floor(share * 10);
        note(text);
      }
    },
  };
}

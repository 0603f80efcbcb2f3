import { printable } from "./terminal.ts";

/** A line of the JSON log, as a person would read it. */
function readableLine(line: string): string {
  const { time, level, msg, stack: _stack, ...fields } = JSON.parse(line);
  const details = Object.entries(fields).map(
    ([key, value]) => `${key}=${typeof value === "string" ? value : JSON.stringify(value)}`,
  );
  return `${printable([new Date(time).toTimeString().slice(0, 8), level.padEnd(5), msg, ...details].join(" "))}\n`;
}

/** A daemon's log: readable on a terminal, JSON anywhere else. */
export function writeDaemonLog(line: string): void {
  process.stderr.write(process.stderr.isTTY ? readableLine(line) : line);
}

/** A command has its own way to say how things are going, so it leaves out the log's routine lines. */
export function writeCommandLog(line: string): void {
  if (!line.startsWith('{"level":"info"')) process.stderr.write(readableLine(line));
}

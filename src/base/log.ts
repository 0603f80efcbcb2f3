import { type Logger, pino } from "pino";
import type { Redactor } from "./redactor.ts";

export type Log = Pick<Logger, "debug" | "info" | "warn" | "error">;

export interface LogOptions {
  level: string;
  redactor: Redactor;
  write(line: string): void;
}

/** JSON lines, with every known secret removed. */
export function createLog({ level, redactor, write }: LogOptions): Log {
  return pino(
    { level, base: null, timestamp: pino.stdTimeFunctions.isoTime, formatters: { level: (name) => ({ level: name }) } },
    { write: (line) => write(redactor.scrub(line)) },
  );
}

import { appendFileSync, mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Redactor } from "../base/redactor.ts";

const KEPT_MESSAGES = 500;
/** Anything longer was pasted. */
const LONGEST_KEPT = 10_000;

/**
 * What was sent in earlier runs, a JSON string a line, so that many terminals can add to it at once. It is a
 * convenience, and a file that can't be read or written only means that there is none.
 */
export class InputHistory {
  readonly #file: string;
  readonly #redactor: Redactor | undefined;

  constructor(dataDir: string, redactor?: Redactor) {
    this.#file = join(dataDir, "tui-history.jsonl");
    this.#redactor = redactor;
  }

  /** The oldest first. */
  read(): string[] {
    const lines = attempt(() => readFileSync(this.#file, "utf8").trimEnd().split("\n")) ?? [];
    const kept = lines.slice(-KEPT_MESSAGES);
    if (lines.length > 2 * KEPT_MESSAGES) attempt(() => this.#replaceWith(kept));
    return kept.map((line) => attempt(() => JSON.parse(line))).filter((text) => typeof text === "string");
  }

  add(text: string): void {
    if (!text || text.length > LONGEST_KEPT) return;
    attempt(() => {
      mkdirSync(dirname(this.#file), { recursive: true, mode: 0o700 });
      appendFileSync(this.#file, `${JSON.stringify(this.#redactor?.scrub(text) ?? text)}\n`, { mode: 0o600 });
    });
  }

  #replaceWith(lines: string[]): void {
    const draft = `${this.#file}.${process.pid}`;
    writeFileSync(draft, `${lines.join("\n")}\n`, { mode: 0o600 });
    renameSync(draft, this.#file);
  }
}

function attempt<Result>(work: () => Result): Result | undefined {
  try {
    return work();
  } catch {
    return undefined;
  }
}

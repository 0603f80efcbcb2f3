import { mkdir, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { stripVTControlCharacters } from "node:util";
import { clip } from "../agent/clip.ts";
import type { Environment } from "../base/environment.ts";
import { messageOf } from "../base/errors.ts";
import type { CommandResult } from "../sandbox/sandbox.ts";
import { excerpt } from "../verify/excerpt.ts";
import type { Worktree } from "../workspace/worktree.ts";
import type { Program, Tool } from "./toolchains/toolchain.ts";

/** A check that could not be made. It never counts as a clean one. */
export interface NotRun {
  status: "not run";
  tool: string;
  reason: string;
  fix: string;
}

export type Reading<Value> = { status: "ran"; tool: string; value: Value } | NotRun;

export interface LabRun {
  env?: Environment;
  network?: boolean;
  /** The files to copy for a tool that runs on the sources alone. */
  sources?: readonly string[];
  /** What to do about a tool that is installed, and fails. */
  fixForFailure?: string;
  /** A time limit in place of a gate's, and what to do about a run that passes it. */
  limit?: { ms: number; fix: string } | undefined;
}

const MOST_REPORT_BYTES = 128 * 1024 * 1024;
const REASON_LIMITS = { characters: 2500, lines: 40 };
const COPY_SOURCES =
  'mkdir "$OUT/sources" && tar --null -T "$OUT/list" -cf - | tar -xf - -C "$OUT/sources" && cd "$OUT/sources" || exit';

export const describeNotRun = ({ tool, reason, fix }: NotRun): string => `${tool} was not run. ${reason}\nFix: ${fix}`;

/** Runs the toolchains' programs in one checkout. Values reach a command through its environment, never its text. */
export class Lab {
  readonly #out: string;

  constructor(
    readonly checkout: Worktree,
    private readonly limits: { timeoutMs: number; signal: AbortSignal },
  ) {
    this.#out = join(checkout.scratch, "tmp", ".lab");
  }

  /** Runs bash with an empty `$OUT`. */
  async shell(command: string, { sources, ...how }: LabRun = {}): Promise<CommandResult> {
    await rm(this.#out, { recursive: true, force: true });
    await mkdir(this.#out, { recursive: true });
    if (sources) await writeFile(join(this.#out, "list"), sources.map((path) => `./${path}\0`).join(""));
    return this.#run(sources ? `${COPY_SOURCES}\n${command}` : command, how);
  }

  /** Nothing if it is installed. */
  async missing({ name, probe, fix }: Program): Promise<NotRun | undefined> {
    const { exitCode } = await this.#run(probe, {});
    return exitCode === 0 ? undefined : { status: "not run", tool: name, reason: "It is not installed.", fix };
  }

  async read<Value>(tool: Tool<Value>, how: LabRun = {}): Promise<Reading<Value>> {
    const notRun = (reason: string, fix: string): NotRun => ({
      status: "not run",
      tool: tool.name,
      reason: clip(reason.trim(), REASON_LIMITS),
      fix,
    });
    const missing = await this.missing(tool);
    if (missing) return missing;

    const ran = await this.shell(tool.command, how);
    const report = await this.#run('cat "$REPORT"', {}, MOST_REPORT_BYTES);
    const fix = how.fixForFailure ?? `mend what it printed. To install it: ${tool.fix}`;
    if (ran.timedOut)
      return notRun(
        `It was stopped after ${Math.round(ran.durationMs / 1000)} s.`,
        how.limit?.fix ?? "raise implement.gate_minutes",
      );
    if (report.exitCode !== 0 || (ran.exitCode !== 0 && !report.output.trim()))
      return notRun(`It exited with ${ran.exitCode}.\n${excerpt(ran.output)}`, fix);
    try {
      return { status: "ran", tool: tool.name, value: tool.read(report.output) };
    } catch (error) {
      const isOurs = error instanceof Error && error.name === "Error";
      const said = isOurs ? messageOf(error) : `It gave no report: ${report.output.replace(/\s+/g, " ").slice(0, 400)}`;
      return notRun(`${said}\n${excerpt(ran.output)}`, fix);
    }
  }

  async #run(command: string, { env, network, limit }: LabRun, maxOutputBytes?: number): Promise<CommandResult> {
    const { checkout } = this;
    const result = await checkout.run(command, {
      ...this.limits,
      ...(limit && { timeoutMs: limit.ms }),
      ...(maxOutputBytes && { maxOutputBytes }),
      ...(network && { network }),
      env: { ...env, OUT: this.#out, REPORT: join(this.#out, "report") },
      isGate: true,
    });
    const output = stripVTControlCharacters(result.output)
      .replaceAll(`${this.#out}/sources/`, "")
      .replaceAll(`${checkout.root}/`, "");
    return { ...result, output };
  }
}

import { type ChildProcess, spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { rm } from "node:fs/promises";
import { constants, tmpdir } from "node:os";
import { join } from "node:path";
import { InputError, messageOf } from "../base/errors.ts";
import { Bounds } from "./bounds.ts";
import { bubblewrap } from "./bubblewrap.ts";
import type { Jail } from "./jail.ts";
import { OutputBuffer } from "./output-buffer.ts";
import type { CommandResult, RunOptions, SandboxedProcess, SandboxOptions, SpawnOptions } from "./sandbox.ts";
import { seatbelt } from "./seatbelt.ts";
import { findProgram, passedEnvironment } from "./toolchains.ts";

const DEFAULT_OUTPUT_BYTES = 4 * 1024 * 1024;
/** Linux takes no single argument past 128 KiB. */
const MAX_COMMAND_BYTES = 128_000;
/** How long a process that escaped its group, where there is no jail, may hold the output open. */
const DRAIN_MS = 2000;

/** Descriptor 3 closes when the worker dies, however it dies. */
const WATCHDOG = "{ read -r _ <&3; kill -KILL 0; } <&- >&- 2>&- & exec 3<&-; ";
/** Node hands out sockets, on which `> /dev/stderr` fails. `cat` makes it a real pipe, and outlasts a SIGTERM. */
const THROUGH_PIPE = " > >(trap '' TERM; command -p cat) 2>&1";

interface Started {
  child: ChildProcess;
  exited: Promise<number>;
  kill(): void;
}

const NO_JAIL: Jail = { name: "none", fix: "", endsWithWorker: false, prefix: () => [] };

const newScratch = (): string => realpathSync(mkdtempSync(join(tmpdir(), "codetether-")));

export class ProcessRunner {
  readonly bounds: Bounds;
  readonly #options: SandboxOptions;
  readonly #env: Record<string, string>;
  readonly #bash: string;
  #jail = NO_JAIL;

  constructor(options: SandboxOptions) {
    const { settings, env } = options;
    this.#options = options;
    this.bounds = new Bounds(settings, env);
    this.#env = passedEnvironment(env, settings.sandbox_env);
    this.#bash = findProgram("bash", env) ?? "/bin/bash";
  }

  get temporaryFolder(): string | undefined {
    return this.#jail.temporaryFolder;
  }

  /** Chooses the jail, and shows that it keeps a command from a file that it was not given. */
  async prove(): Promise<this> {
    const { settings, env, log } = this.#options;
    if (settings.sandbox === "none") {
      log.warn('sandbox = "none": commands can read and write whatever the worker can, its keys included');
      return this;
    }
    try {
      this.#jail = process.platform === "darwin" ? seatbelt : bubblewrap(env);
      await this.#tryCanary();
      return this;
    } catch (error) {
      const otherwise = 'or, if the worker already lives in a container, set sandbox = "none"';
      throw new InputError(`Commands need a working sandbox: ${messageOf(error)}; ${otherwise}.`);
    }
  }

  async #tryCanary(): Promise<void> {
    const folder = newScratch();
    try {
      const [canary, allowed, word] = [join(folder, "canary"), join(folder, "allowed"), randomUUID()];
      writeFileSync(canary, word);
      mkdirSync(allowed);
      const { output, exitCode } = await this.run("cat ../canary; echo changed > ../canary; echo ran > proof", {
        cwd: allowed,
        access: { writable: [allowed] },
        timeoutMs: 20_000,
      });
      const { name, fix } = this.#jail;
      if (exitCode !== 0) throw new Error(`${name} failed (${output.trim()}). ${fix}`);
      if (output.includes(word) || readFileSync(canary, "utf8") !== word) {
        throw new Error(`${name} let a command reach a file outside its folder. Take ${tmpdir()} off sandbox_read`);
      }
    } finally {
      rmSync(folder, { recursive: true, force: true });
    }
  }

  async run(command: string, options: RunOptions): Promise<CommandResult> {
    if (Buffer.byteLength(command) > MAX_COMMAND_BYTES || command.includes("\0")) {
      throw new InputError(`A command is at most ${MAX_COMMAND_BYTES} bytes, with no NUL. Put the rest in a file.`);
    }
    const started = performance.now();
    const { child, exited, kill } = this.#start([this.#bash, "-o", "pipefail", "-c", command], options, false);
    const output = new OutputBuffer(options.maxOutputBytes ?? DEFAULT_OUTPUT_BYTES);
    const take = (chunk: Buffer): void => {
      output.add(chunk);
      options.onOutput?.(chunk);
    };
    child.stdout?.on("data", take);
    child.stderr?.on("data", take);
    child.on("error", (error) => take(Buffer.from(`Can't start bash in ${options.cwd}: ${error.message}`)));

    let timedOut = false;
    const timer = setTimeout(() => {
      timedOut = true;
      kill();
    }, options.timeoutMs);
    const exitCode = await exited;
    clearTimeout(timer);
    options.signal?.throwIfAborted();
    return { exitCode, output: output.text(), timedOut, durationMs: performance.now() - started };
  }

  spawn(argv: readonly string[], options: SpawnOptions): SandboxedProcess {
    const { child, exited, kill } = this.#start(argv, options, true);
    const { stdin, stdout, stderr } = child;
    if (!stdin || !stdout || !stderr) throw new Error(`Can't start ${argv[0]}: too many open files.`);
    // Writing to a process that has just ended is no news: `exited` tells.
    stdin.on("error", () => {});
    return { stdin, stdout, stderr, exited, kill };
  }

  #start(argv: readonly string[], options: SpawnOptions, interactive: boolean): Started {
    const { cwd, signal } = options;
    signal?.throwIfAborted();
    const jail = options.trusted ? NO_JAIL : this.#jail;
    const throwaway = options.access.scratch || jail.temporaryFolder ? undefined : newScratch();
    const scratch = options.access.scratch ?? throwaway;
    const access = { ...options.access, scratch };
    const [home, tmp] = ["home", "tmp"].map((name) => scratch && join(scratch, name));
    for (const folder of [home, tmp]) if (folder) mkdirSync(folder, { recursive: true });

    const jailed = [...jail.prefix(this.bounds.rules(access), { cwd, access }), ...argv];
    const script = `${jail.endsWithWorker ? "" : WATCHDOG}exec "$@"${interactive ? "" : THROUGH_PIPE}`;
    const child = spawn(this.#bash, ["--norc", "-c", script, "codetether", ...jailed], {
      cwd,
      env: { ...this.#env, HOME: home ?? jail.temporaryFolder, TMPDIR: jail.temporaryFolder ?? tmp, ...access.env },
      stdio: [interactive ? "pipe" : "ignore", "pipe", "pipe", jail.endsWithWorker ? "ignore" : "pipe"],
      detached: true,
    });
    const { exited, kill } = superviseGroup(child, jail);
    signal?.addEventListener("abort", kill);
    void exited.then(async () => {
      signal?.removeEventListener("abort", kill);
      if (throwaway) await rm(throwaway, { recursive: true, force: true }).catch(() => {});
    });
    return { child, exited, kill };
  }
}

/** Ends the whole process group with its leader. */
function superviseGroup(child: ChildProcess, jail: Jail): Omit<Started, "child"> {
  let closed = false;
  const signalGroup = (signal: NodeJS.Signals): void => {
    try {
      if (!closed && child.pid) process.kill(-child.pid, signal);
    } catch {
      // The group is already empty.
    }
  };
  const kill = (): void => signalGroup("SIGKILL");
  const exited = new Promise<number>((resolve) => {
    let draining: NodeJS.Timeout | undefined;
    child.on("error", () => resolve(127));
    child.on("exit", () => {
      // Clears away what was left in the background, while the last of the output is still passed on.
      if (!jail.endsWithWorker) signalGroup("SIGTERM");
      draining = setTimeout(() => {
        kill();
        for (const stream of child.stdio) stream?.destroy();
      }, DRAIN_MS);
    });
    child.on("close", (code, signal) => {
      clearTimeout(draining);
      if (!jail.endsWithWorker) kill();
      closed = true;
      resolve(code ?? 128 + (signal ? constants.signals[signal] : 0));
    });
  });
  return { exited, kill };
}

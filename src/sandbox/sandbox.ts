import type { Readable, Writable } from "node:stream";
import type { Environment } from "../base/environment.ts";
import { messageOf } from "../base/errors.ts";
import { lazy } from "../base/lazy.ts";
import type { Log } from "../base/log.ts";
import type { Settings } from "../config/settings.ts";

/** What a process may touch, besides reading the system's folders and toolchains. Every path is real and absolute. */
export interface Access {
  readable?: readonly string[];
  writable?: readonly string[];
  /** Files and folders to keep out of sight, although they lie in a readable folder. */
  hidden?: readonly string[];
  /** A folder whose `home` and `tmp` are made writable and outlast the process. Without it, both are thrown away. */
  scratch?: string;
  network?: boolean;
  /** Added to the few variables that are passed on from the worker's own. */
  env?: Environment;
}

export interface SpawnOptions {
  cwd: string;
  access: Access;
  /** Kills the process and all that it started. */
  signal?: AbortSignal | undefined;
  /** For a program of the worker's own that runs none of the repository's code: no jail, but the same environment. */
  trusted?: boolean;
  /** For the metrics: which language server this is. */
  languageServer?: string;
}

export interface RunOptions extends SpawnOptions {
  timeoutMs: number;
  /** How much of the output to keep, half from its head and half from its tail. Default: 4 MB. */
  maxOutputBytes?: number;
  onOutput?(chunk: Buffer): void;
  /** For the metrics: whether it is a gate or a verification step. */
  isGate?: boolean;
}

export interface CommandResult {
  /** 128 plus the signal's number, if one ended it. */
  exitCode: number;
  /** Standard output and standard error, interleaved. */
  output: string;
  timedOut: boolean;
  durationMs: number;
}

export interface SandboxedProcess {
  stdin: Writable;
  stdout: Readable;
  stderr: Readable;
  /** Resolves with the exit code. Never rejects. */
  exited: Promise<number>;
  /** Kills the process and all that it started. */
  kill(): void;
}

/** The one way to run anything that a model or a repository could have written. */
export interface Sandbox {
  /** Why no command can run, and the fix. The first call proves the sandbox with a canary file. */
  missing(): Promise<string | undefined>;
  /** Runs a line of bash with `pipefail` and a closed stdin. Rejects with the signal's reason if that fires. */
  run(command: string, options: RunOptions): Promise<CommandResult>;
  /** Starts a long-lived program with piped stdio. It ends with the worker at the latest. */
  spawn(argv: readonly string[], options: SpawnOptions): Promise<SandboxedProcess>;
  /** Where every process sees its scratch space's `tmp`, if that is one path for all of them. */
  temporaryFolder(): Promise<string | undefined>;
  /** What a process with this access could do with a real path. */
  permission(access: Access, path: string): Promise<Permission>;
  /** The real paths that this access keeps out of sight although they lie in a folder that it may read. */
  hiddenPaths(access: Access): Promise<string[]>;
}

export type Permission = "read" | "write" | "none";

export interface SandboxOptions {
  settings: Settings;
  env: Environment;
  log: Log;
}

export function createSandbox(options: SandboxOptions): Sandbox {
  const runner = lazy(async () => new (await import("./process-runner.ts")).ProcessRunner(options));
  const proven = lazy(async () => (await runner()).prove());
  return {
    missing: () => proven().then(() => undefined, messageOf),
    run: async (command, how) => (await proven()).run(command, how),
    spawn: async (argv, how) => (await (how.trusted ? runner() : proven())).spawn(argv, how),
    temporaryFolder: () =>
      proven().then(
        ({ temporaryFolder }) => temporaryFolder,
        () => undefined,
      ),
    permission: async (access, path) => (await runner()).bounds.permission(access, path),
    hiddenPaths: async (access) =>
      (await runner()).bounds.rules(access).flatMap(({ path, permission }) => (permission === "none" ? [path] : [])),
  };
}

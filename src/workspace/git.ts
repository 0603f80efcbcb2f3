import { spawn } from "node:child_process";
import type { Environment } from "../base/environment.ts";
import { codeOf, InputError } from "../base/errors.ts";

/** Git runs outside the sandbox, so nothing in a repository may make it start a program. */
const SAFE_CONFIG = [
  ...["core.hooksPath=/dev/null", "core.fsmonitor=false", "core.quotePath=false", "protocol.ext.allow=never"],
  ...["gc.auto=0", "maintenance.auto=false", "log.showSignature=false"],
].flatMap((setting) => ["-c", setting]);

const PASSED_VARIABLES =
  /^(PATH|HOME|XDG_CONFIG_HOME|SSH_AUTH_SOCK|GIT_(SSH.*|SSL_.*|ASKPASS|CONFIG_.*)|SSL_CERT_.*|(https?|no)_proxy)$/i;
const MAX_OUTPUT_BYTES = 256 * 1024 * 1024;

export interface GitCall {
  input?: string | Uint8Array;
  env?: Environment;
  signal?: AbortSignal | undefined;
}

class GitError extends Error {
  override name = "GitError";
  constructor(
    message: string,
    readonly exitCode: number | null,
  ) {
    super(message);
  }
}

/** Git commands on one repository. */
export class Git {
  readonly #cwd: string;
  readonly #env: Environment;

  private constructor(cwd: string, env: Environment) {
    this.#cwd = cwd;
    this.#env = { ...env, LC_ALL: "C", GIT_TERMINAL_PROMPT: "0", GIT_OPTIONAL_LOCKS: "0" };
  }

  /** With the user's own git settings and credentials. Never for a folder that a command could write. */
  static asUser(cwd: string, env: Environment): Git {
    return new Git(cwd, Object.fromEntries(Object.entries(env).filter(([name]) => PASSED_VARIABLES.test(name))));
  }

  /** On a git folder of the worker's, with no settings but that folder's. */
  static isolated(gitDir: string, env: Environment): Git {
    const alone = { GIT_CONFIG_GLOBAL: "/dev/null", GIT_CONFIG_NOSYSTEM: "1", GIT_LITERAL_PATHSPECS: "1" };
    return new Git(gitDir, { PATH: env.PATH, GIT_DIR: gitDir, ...alone });
  }

  withFiles(workTree: string, indexFile: string): Git {
    return new Git(workTree, { ...this.#env, GIT_WORK_TREE: workTree, GIT_INDEX_FILE: indexFile });
  }

  /** With another repository's objects in reach too. */
  alsoReading(objects: string): Git {
    // Quoted, since a colon would end the path.
    return new Git(this.#cwd, { ...this.#env, GIT_ALTERNATE_OBJECT_DIRECTORIES: JSON.stringify(objects) });
  }

  bytes(args: readonly string[], { input, env, signal }: GitCall = {}): Promise<Buffer> {
    return new Promise((resolve, reject) => {
      const child = spawn("git", [...SAFE_CONFIG, ...args], { cwd: this.#cwd, env: { ...this.#env, ...env }, signal });
      const chunks: Buffer[] = [];
      let size = 0;
      let complaint = "";
      child.stdout.on("data", (chunk: Buffer) => {
        size += chunk.length;
        if (size <= MAX_OUTPUT_BYTES) return chunks.push(chunk);
        complaint = "its output is over 256 MB. Keep large files out of the change";
        return child.kill();
      });
      child.stderr.on("data", (chunk: Buffer) => {
        complaint = (complaint + chunk).slice(-2000);
      });
      child.on("error", (error) => {
        if (signal?.aborted) return reject(signal.reason);
        reject(codeOf(error) === "ENOENT" ? new InputError(`Can't run git in ${this.#cwd}. Install git.`) : error);
      });
      child.on("close", (code) => {
        if (code === 0) return resolve(Buffer.concat(chunks));
        reject(new GitError(`git ${args[0]} failed: ${complaint.trim().replace(/:\/\/[^/\s]*@/g, "://")}`, code));
      });
      child.stdin.on("error", () => {}).end(input);
    });
  }

  /** The output, less its last newline. */
  async text(args: readonly string[], call?: GitCall): Promise<string> {
    return (await this.bytes(args, call)).toString().replace(/\n$/, "");
  }

  /** For a command given `-z`. */
  async list(args: readonly string[], call?: GitCall): Promise<string[]> {
    return (await this.bytes(args, call)).toString().split("\0").slice(0, -1);
  }

  /** For a question that git answers with "no" by failing. */
  async maybe(args: readonly string[], call?: GitCall): Promise<string | undefined> {
    return this.text(args, call).catch((error: unknown) => {
      if (error instanceof GitError) return undefined;
      throw error;
    });
  }
}

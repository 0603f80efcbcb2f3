import { text } from "node:stream/consumers";
import type { SandboxedProcess } from "../sandbox/sandbox.ts";
import { ServerLost } from "./connection.ts";
import type { CheckerRun } from "./server-spec.ts";

/** A compiler that checks a whole project beside its server. One run serves every question until a file changes. */
export class Checker {
  readonly #spawn: (signal: AbortSignal) => Promise<SandboxedProcess>;
  #current: { result: Promise<CheckerRun>; stop: AbortController } | undefined;

  constructor(spawn: (signal: AbortSignal) => Promise<SandboxedProcess>) {
    this.#spawn = spawn;
  }

  /** It goes on after a question's deadline, so that the next question need not start it again. */
  result(): Promise<CheckerRun> {
    if (!this.#current) {
      const stop = new AbortController();
      this.#current = { stop, result: this.#run(stop.signal) };
    }
    return this.#current.result;
  }

  /** Ends the run. Whoever waits for it asks their question again. */
  reset(): void {
    this.#current?.stop.abort(new ServerLost("The project's check was stopped", false));
    this.#current = undefined;
  }

  async #run(signal: AbortSignal): Promise<CheckerRun> {
    const { stdin, stdout, stderr, exited } = await this.#spawn(signal);
    stdin.end();
    const finished = Promise.all([exited, text(stdout), text(stderr)]);
    const [exitCode, output, errors] = await finished.finally(() => signal.throwIfAborted());
    return { exitCode, output, errors };
  }
}

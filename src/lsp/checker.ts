import { text } from "node:stream/consumers";
import type { SandboxedProcess } from "../sandbox/sandbox.ts";
import { ServerLost } from "./connection.ts";
import type { CheckerRun } from "./server-spec.ts";

/** A compiler that checks a whole project beside its server. One run serves every question until a file changes. */
export class Checker {
  readonly #spawn: (signal: AbortSignal) => Promise<SandboxedProcess>;
  #current: { result: Promise<CheckerRun>; stop: AbortController } | undefined;
  #isExpired = false;

  constructor(spawn: (signal: AbortSignal) => Promise<SandboxedProcess>) {
    this.#spawn = spawn;
  }

  /** It goes on after a question's deadline, so that the next question need not start it again. */
  result(): Promise<CheckerRun> {
    if (this.#current && !this.#isExpired) return this.#current.result;
    this.#isExpired = false;
    const stop = this.#current?.stop ?? new AbortController();
    const result = Promise.allSettled([this.#current?.result]).then(() => this.#run(stop.signal));
    // A run that could not be made says nothing of the next.
    result.catch(() => this.#current?.result === result && this.expire());
    this.#current = { stop, result };
    return result;
  }

  /** The next question gets a new run. One under way is left to end, as the change may be no more than a log's. */
  expire(): void {
    this.#isExpired = true;
  }

  /** Ends the run. Whoever waits for it asks their question again. */
  reset(): void {
    this.#current?.stop.abort(new ServerLost("The project's check was stopped", false));
    this.#current = undefined;
  }

  async #run(signal: AbortSignal): Promise<CheckerRun> {
    signal.throwIfAborted();
    const { stdin, stdout, stderr, exited } = await this.#spawn(signal);
    stdin.end();
    const finished = Promise.all([exited, text(stdout), text(stderr)]);
    const [exitCode, output, errors] = await finished.finally(() => signal.throwIfAborted());
    return { exitCode, output, errors };
  }
}

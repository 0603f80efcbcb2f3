import { type Readable, Writable } from "node:stream";
import {
  CancellationTokenSource,
  createMessageConnection,
  type MessageConnection,
  ResponseError,
  StreamMessageReader,
  StreamMessageWriter,
} from "vscode-jsonrpc/node";

const STDERR_KEPT = 1500;

export interface ServerProcess {
  stdin: Writable;
  stdout: Readable;
  stderr: Readable;
  /** Resolves, with a phrase that says how, once it has ended. */
  ended: Promise<string>;
  /** Kills it and everything that it started. */
  kill(): void;
}

/** The server is gone, and whatever was asked of it can be asked again of a new one. */
export class ServerLost extends Error {
  override name = "ServerLost";
  /** False where we stopped it on purpose. */
  readonly isFault: boolean;

  constructor(message: string, isFault = true) {
    super(message);
    this.isFault = isFault;
  }
}

/** The server is well, and answered a request with an error. */
export class Refused extends Error {
  override name = "Refused";
  readonly code: number;

  /** LSP's RequestCancelled, ContentModified and ServerCancelled, which all mean "ask again". */
  get isPassing(): boolean {
    return this.code <= -32800 && this.code >= -32802;
  }

  constructor(message: string, code: number) {
    super(message);
    this.code = code;
  }
}

interface Handlers {
  onRequest(method: string, params: unknown): unknown;
  onNotification(method: string, params: unknown): void;
}

/** JSON-RPC with one server process. No wait outlives the process, and a process that falls silent is killed. */
export class Connection {
  lost: ServerLost | undefined;
  /** Resolves once the process has ended. */
  readonly ended: Promise<void>;
  readonly #name: string;
  readonly #process: ServerProcess;
  readonly #rpc: MessageConnection;
  readonly #waiters = new Set<{ check?: () => void; reject(error: unknown): void }>();
  readonly #watchdog: NodeJS.Timeout;
  #silentTicks = 0;

  constructor(name: string, process: ServerProcess, hungMs: number, handlers: Handlers) {
    this.#name = name;
    this.#process = process;
    let stderr = "";
    process.stderr.on("data", (chunk: Buffer) => {
      stderr = (stderr + chunk.toString()).slice(-STDERR_KEPT);
    });
    process.stdout.on("data", () => {
      this.#silentTicks = 0;
    });
    this.ended = process.ended.then((how) => this.fail(`${how}${stderr.trim() && `: ${stderr.trim()}`}`));

    const reader = new StreamMessageReader(process.stdout);
    // Its timer for half-read messages would run for ever after a crash.
    reader.partialMessageTimeout = 0;
    reader.onError((error) => this.fail(`wrote something that is not LSP (${error.message.slice(0, 200)})`));
    // A write to a dead process fails, and its exit is what reports that.
    process.stdin.on("error", () => {});
    const input = new Writable({ write: (chunk, _encoding, done) => void process.stdin.write(chunk, () => done()) });
    this.#rpc = createMessageConnection(reader, new StreamMessageWriter(input));

    const heard = <Result>(result: Result): Result => {
      for (const waiter of [...this.#waiters]) waiter.check?.();
      return result;
    };
    this.#rpc.onRequest((method, params) => heard(handlers.onRequest(method, params)));
    this.#rpc.onNotification((method, params) => heard(handlers.onNotification(method, params)));
    this.#rpc.onUnhandledProgress((params) => heard(handlers.onNotification("$/progress", params)));
    this.#rpc.listen();
    this.#watchdog = setInterval(() => this.#checkPulse(hungMs), hungMs / 4).unref();
  }

  request<Result>(method: string, params: object, signal?: AbortSignal): Promise<Result> {
    return this.#wait<Result>(signal, (resolve, reject) => {
      const cancellation = new CancellationTokenSource();
      this.#whileOpen(() => this.#rpc.sendRequest<Result>(method, params, cancellation.token)).then(
        resolve,
        (error) => {
          if (!(error instanceof ResponseError)) return;
          reject(new Refused(`${this.#name} could not answer: ${error.message.split("\n")[0]}`, error.code));
        },
      );
      return { abandon: () => cancellation.cancel() };
    });
  }

  notify(method: string, params: object): void {
    this.#whileOpen(() => this.#rpc.sendNotification(method, params)).catch(() => {});
  }

  /** Resolves once the condition holds. It is tested after each message from the server. */
  until(condition: () => boolean, signal?: AbortSignal): Promise<void> {
    return this.#wait<void>(signal, (resolve) => {
      const check = (): void => {
        if (condition()) resolve();
      };
      check();
      return { check };
    });
  }

  fail(what: string): void {
    this.#end(new ServerLost(`${this.#name} ${what}`));
  }

  stop(): Promise<void> {
    this.#end(new ServerLost(`${this.#name} was stopped`, false));
    return this.ended;
  }

  /** The library throws once the stream has closed, which is a little before the process is known to have ended. */
  async #whileOpen<Result>(send: () => Promise<Result>): Promise<Result> {
    return send();
  }

  #wait<Result>(
    signal: AbortSignal | undefined,
    start: (
      resolve: (result: Result) => void,
      reject: (error: unknown) => void,
    ) => { check?: () => void; abandon?: () => void },
  ): Promise<Result> {
    if (this.lost) return Promise.reject(this.lost);
    if (signal?.aborted) return Promise.reject(signal.reason);
    let cleanUp = (): void => {};
    return new Promise<Result>((resolve, reject) => {
      const waiter = { ...start(resolve, reject), reject };
      const abort = (): void => {
        waiter.abandon?.();
        reject(signal?.reason);
      };
      this.#waiters.add(waiter);
      signal?.addEventListener("abort", abort);
      cleanUp = () => {
        this.#waiters.delete(waiter);
        signal?.removeEventListener("abort", abort);
      };
    }).finally(() => cleanUp());
  }

  /** A server that is merely slow still refuses an unknown request, which shows that it is alive. */
  #checkPulse(hungMs: number): void {
    this.#silentTicks = this.#waiters.size === 0 ? 0 : this.#silentTicks + 1;
    if (this.#silentTicks === 2) this.#whileOpen(() => this.#rpc.sendRequest("$/ping", {})).catch(() => {});
    if (this.#silentTicks > 4) this.fail(`was silent for ${hungMs / 1000} s (navigation.hung_seconds)`);
  }

  #end(reason: ServerLost): void {
    if (this.lost) return;
    this.lost = reason;
    clearInterval(this.#watchdog);
    for (const waiter of this.#waiters) waiter.reject(reason);
    this.#rpc.dispose();
    this.#process.kill();
  }
}

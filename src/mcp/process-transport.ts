import { ReadBuffer, serializeMessage } from "@modelcontextprotocol/sdk/shared/stdio.js";
import type { Transport } from "@modelcontextprotocol/sdk/shared/transport.js";
import type { JSONRPCMessage } from "@modelcontextprotocol/sdk/types.js";
import type { SandboxedProcess } from "../sandbox/sandbox.ts";

/** How long a server gets to end by itself once its input is closed. */
const GRACE_MS = 500;
const KEPT_STDERR = 1000;

/** MCP over stdio. The SDK's own transport leaves a server's children running, and the server too if we are killed. */
export class ProcessTransport implements Transport {
  onclose?: () => void;
  onmessage?: (message: JSONRPCMessage) => void;
  /** The end of what the server wrote to stderr. */
  complaint = "";
  readonly #process: SandboxedProcess;
  readonly #lines = new ReadBuffer();

  constructor(process: SandboxedProcess) {
    this.#process = process;
  }

  async start(): Promise<void> {
    const { stdout, stderr, exited } = this.#process;
    stdout.on("data", (chunk: Buffer) => this.#take(chunk));
    stderr.on("data", (chunk: Buffer) => {
      this.complaint = (this.complaint + chunk).slice(-KEPT_STDERR);
    });
    void exited.then(() => this.onclose?.());
  }

  async send(message: JSONRPCMessage): Promise<void> {
    this.#process.stdin.write(serializeMessage(message));
  }

  async close(): Promise<void> {
    this.#process.stdin.end();
    const timer = setTimeout(this.#process.kill, GRACE_MS);
    await this.#process.exited;
    clearTimeout(timer);
  }

  #take(chunk: Buffer): void {
    try {
      this.#lines.append(chunk);
    } catch (error) {
      this.complaint = String(error);
      this.#process.kill();
    }
    for (;;) {
      try {
        const message = this.#lines.readMessage();
        if (!message) return;
        this.onmessage?.(message);
      } catch {
        // Some servers log to stdout.
      }
    }
  }
}

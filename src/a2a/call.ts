import type { Writable } from "node:stream";
import type { ServerCallContext, User } from "@a2a-js/sdk/server";
import type { Caller } from "../base/caller.ts";

/** The receiving end of one call, on any transport. */
export interface Reader {
  /** Calls `listener` when the client leaves or gives the call up, at once if it has already. */
  onClose(listener: () => void): void;
  /** Waits while the client is behind. */
  caughtUp(): Promise<void> | undefined;
}

/** Who is calling, and over what. The SDK's transports carry it to the handler as their `User`. */
export class Call implements User {
  readonly isAuthenticated = true;
  readonly caller: Caller;
  readonly binding: "jsonrpc" | "rest" | "grpc";
  readonly reader: Reader | undefined;
  /** The address that the client reached the worker at. */
  readonly baseUrl: string | undefined;
  traceparent: string | undefined;

  constructor(caller: Caller, binding: Call["binding"], reader?: Reader, baseUrl?: string) {
    this.caller = caller;
    this.binding = binding;
    this.reader = reader;
    this.baseUrl = baseUrl;
  }

  /** Makes the task that this call starts part of the caller's trace. */
  within(traceparent: unknown): this {
    if (typeof traceparent === "string" && traceparent.length <= 256) this.traceparent = traceparent;
    return this;
  }

  get userName(): string {
    return this.caller.name;
  }
}

export function callOf({ user }: ServerCallContext): Call {
  if (user instanceof Call) return user;
  throw new Error("A transport called the handler without authenticating its client.");
}

/** Resolves when a full stream has room again, or has closed. `drop` is called if it makes no room for `stallMs`. */
export function drained(stream: Writable, stallMs: number, drop: () => void): Promise<void> | undefined {
  if (!stream.writableNeedDrain || stream.destroyed) return undefined;
  // One large message is a single write, so a slow link is given time in proportion to it.
  const SLOWEST_BYTES_PER_MS = 100;
  const allowance = stallMs + Math.max(0, stream.writableLength - 2 ** 20) / SLOWEST_BYTES_PER_MS;
  return new Promise((resolve) => {
    const finish = (): void => {
      clearTimeout(timer);
      stream.off("drain", finish).off("close", finish);
      resolve();
    };
    const timer = setTimeout(() => {
      drop();
      finish();
    }, allowance);
    stream.on("drain", finish).on("close", finish);
  });
}

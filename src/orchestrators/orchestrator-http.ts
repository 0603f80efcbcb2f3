import { Agent, fetch, type Response } from "undici";
import { rootCauseOf } from "../base/root-cause.ts";
import type { LinkContext } from "./link.ts";

const TIMEOUT_MS = 15_000;
/** Three of the heartbeats that an event stream gets. */
const SILENCE_MS = 90_000;
const MOST_BODY_BYTES = 2 ** 30;

export class HttpFailure extends Error {
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

interface RequestOptions {
  json?: unknown;
  headers?: Record<string, string>;
  signal?: AbortSignal;
}

/** Requests to one orchestrator. They follow no redirect, which could carry its token elsewhere. */
export class OrchestratorHttp {
  /** Sent with every request. */
  headers: Record<string, string> = {};
  readonly #dispatcher: Agent;

  constructor({ ca }: Pick<LinkContext, "ca">) {
    this.#dispatcher = new Agent({
      connect: { ca },
      headersTimeout: TIMEOUT_MS,
      bodyTimeout: SILENCE_MS,
      maxResponseSize: MOST_BODY_BYTES,
    });
  }

  /** Gives the response with its body unread. Throws an `HttpFailure` unless it is a success. */
  async open(method: string, url: string, { json, headers, signal }: RequestOptions = {}): Promise<Response> {
    const body = json === undefined ? undefined : JSON.stringify(json);
    const all = { ...(body && { "content-type": "application/json" }), ...this.headers, ...headers };
    const response = await fetch(url, {
      method,
      body,
      headers: all,
      signal,
      redirect: "manual",
      dispatcher: this.#dispatcher,
    }).catch((error: unknown) => {
      throw new Error(`Can't reach ${new URL(url).host}: ${rootCauseOf(error)}.`);
    });
    if (response.ok) return response;
    await response.body?.cancel();
    throw new HttpFailure(response.status, `${method} ${new URL(url).pathname} was answered with ${response.status}.`);
  }

  async send(method: string, url: string, options?: RequestOptions): Promise<Response["headers"]> {
    const response = await this.open(method, url, options);
    await response.body?.cancel();
    return response.headers;
  }
}

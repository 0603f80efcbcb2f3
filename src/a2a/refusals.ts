import { A2AError } from "@a2a-js/sdk/errors";
import { messageOf, Unavailable } from "../base/errors.ts";
import type { Log } from "../base/log.ts";
import type { Call } from "./call.ts";

const INTERNAL = -32603;
const INVALID_REQUEST = -32600;
const SERVER_ERROR = -32000;

const unavailable = { http: 503, rpc: INTERNAL, status: "UNAVAILABLE", grpc: 14, retry: true };
const malformed = { http: 400, rpc: INVALID_REQUEST, status: "INVALID_ARGUMENT", grpc: 3, retry: false };
const forbidden = { http: 403, rpc: SERVER_ERROR, status: "PERMISSION_DENIED", grpc: 7, retry: false };
const exhausted = { http: 429, rpc: INTERNAL, status: "RESOURCE_EXHAUSTED", grpc: 8, retry: true };

/** How each binding says each of the refusals that A2A has no error of its own for. */
const FORMS = {
  UNAUTHENTICATED: { http: 401, rpc: SERVER_ERROR, status: "UNAUTHENTICATED", grpc: 16, retry: false },
  HOST_NOT_ALLOWED: forbidden,
  ORIGIN_NOT_ALLOWED: forbidden,
  NOT_FOUND: { http: 404, rpc: INVALID_REQUEST, status: "NOT_FOUND", grpc: 5, retry: false },
  METHOD_NOT_ALLOWED: { ...malformed, http: 405 },
  INVALID_JSON: { ...malformed, rpc: -32700 },
  INVALID_REQUEST: malformed,
  NESTED_TOO_DEEP: malformed,
  TOO_LARGE: { ...malformed, http: 413 },
  RATE_LIMITED: exhausted,
  QUEUE_FULL: exhausted,
  TOO_MANY_CONNECTIONS: unavailable,
  STORE_UNAVAILABLE: unavailable,
  SHUTTING_DOWN: unavailable,
  OWNER_UNRESPONSIVE: unavailable,
  KEYS_UNAVAILABLE: unavailable,
  INTERNAL: { http: 500, rpc: INTERNAL, status: "INTERNAL", grpc: 13, retry: false },
};

export type RefusalReason = keyof typeof FORMS;

export class Refusal extends A2AError {
  override readonly reason: RefusalReason;
  readonly form: (typeof FORMS)[RefusalReason];
  /** With `statusCode` and `status`, what the SDK's REST and gRPC handlers choose an error's status by. */
  transport: "rest" | "grpc" | undefined;
  readonly statusCode: number;
  readonly status: number;

  constructor(reason: RefusalReason, message: string, binding?: Call["binding"]) {
    const form = FORMS[reason];
    super({ message, metadata: form.retry ? { retryable: "true" } : {} });
    this.reason = reason;
    this.form = form;
    this.transport = binding === "jsonrpc" ? undefined : binding;
    this.statusCode = form.http;
    this.status = form.grpc;
  }

  get httpHeaders(): Record<string, string> {
    if (this.reason === "UNAUTHENTICATED") return { "www-authenticate": 'Bearer realm="codetether"' };
    if (this.reason === "METHOD_NOT_ALLOWED") return { allow: "POST" };
    return this.form.retry ? { "retry-after": "1" } : {};
  }

  jsonRpcBody(id: string | number | null = null): object {
    return { jsonrpc: "2.0", id, error: { code: this.form.rpc, message: this.message, data: [this.toErrorInfo()] } };
  }

  restBody(): object {
    return {
      error: { code: this.form.http, status: this.form.status, message: this.message, details: [this.toErrorInfo()] },
    };
  }
}

export function isRefusalReason(reason: unknown): reason is RefusalReason {
  return typeof reason === "string" && Object.hasOwn(FORMS, reason);
}

/** What a client is told of an error that is not one of A2A's own. A fault of ours goes to the log, not to the client. */
export function asRefusal(error: unknown, log: Log, binding?: Call["binding"]): Refusal {
  if (error instanceof Refusal || error instanceof Unavailable)
    return new Refusal(error.reason, error.message, binding);
  log.error({ stack: (error as Error | undefined)?.stack }, `A request failed: ${messageOf(error)}`);
  return new Refusal("INTERNAL", "The worker failed to serve this request. Its log has the cause.", binding);
}

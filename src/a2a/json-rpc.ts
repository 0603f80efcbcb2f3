import { RequestMalformedError, toJsonRpcError, VersionNotSupportedError } from "@a2a-js/sdk/errors";
import { type A2ARequestHandler, JsonRpcTransportHandler, ServerCallContext } from "@a2a-js/sdk/server";
import { lazy } from "../base/lazy.ts";
import type { Call } from "./call.ts";
import { Refusal } from "./refusals.ts";

export type RpcId = string | number | null;

export interface RpcRequest {
  jsonrpc: "2.0";
  id?: RpcId;
  method: string;
  params?: unknown;
}

export interface RpcResponse {
  id: RpcId;
  result?: unknown;
  error?: { code: number; message: string };
}

/** One response, or a stream of them that has started well. */
export type RpcAnswer = { response: RpcResponse } | { stream: AsyncIterable<RpcResponse> };

interface Dispatcher {
  handle(request: Record<string, unknown>, context: ServerCallContext): Promise<unknown>;
}

const VERSIONS = ["1.0", "0.3"];
const METHOD_NOT_FOUND = -32601;

/** The `Major.Minor` that a request asks for. Saying nothing means 0.3. */
export function requestedVersion(header: string | string[] | null | undefined): string {
  return String(header || "0.3")
    .trim()
    .replace(/^(\d+\.\d+)\.\d+$/, "$1");
}

export function versionError(version: string): Error | undefined {
  if (VERSIONS.includes(version)) return undefined;
  return new VersionNotSupportedError(
    `A2A version "${version}" is not supported. Send A2A-Version: ${VERSIONS.join(" or ")}.`,
  );
}

export function errorResponse(id: RpcId, error: unknown): RpcResponse {
  return (
    error instanceof Refusal ? error.jsonRpcBody(id) : { jsonrpc: "2.0", id, error: toJsonRpcError(error) }
  ) as RpcResponse;
}

/** The id to answer an invalid request with. */
export function idIn(body: unknown): RpcId {
  const id = (body as { id?: unknown } | null)?.id;
  return typeof id === "string" || Number.isInteger(id) ? (id as RpcId) : null;
}

export function invalidRequest(body: unknown): RpcResponse {
  const message = 'Expected one JSON-RPC request: {"jsonrpc": "2.0", "id": ..., "method": ..., "params": {...}}.';
  return errorResponse(idIn(body), new Refusal("INVALID_REQUEST", message));
}

/** JSON-RPC for both HTTP and WebSocket, in both versions. The SDK maps its methods onto the handler. */
export class JsonRpc {
  readonly #current: Dispatcher;
  readonly #legacy: () => Promise<Dispatcher>;

  constructor(handler: A2ARequestHandler) {
    this.#current = new JsonRpcTransportHandler(handler);
    this.#legacy = lazy(
      async () => new (await import("@a2a-js/sdk/compat/v0_3/server")).LegacyJsonRpcTransportHandler(handler),
    );
  }

  async answer({ id = null, method, params = {} }: RpcRequest, call: Call, version: string): Promise<RpcAnswer> {
    try {
      const unsupported = versionError(version);
      if (unsupported) throw unsupported;
      const dispatcher = version === "0.3" ? await this.#legacy() : this.#current;
      const context = new ServerCallContext({ user: call, requestedVersion: version });
      const outcome = (await dispatcher.handle({ jsonrpc: "2.0", id, method, params }, context)) as
        | RpcResponse
        | AsyncGenerator<RpcResponse>;
      if (!(Symbol.asyncIterator in outcome)) return { response: explained(outcome, method, version) };
      // An error before the first event is an ordinary response, not a stream.
      return { stream: resume(await outcome.next(), outcome, id) };
    } catch (error) {
      return { response: errorResponse(id, error) };
    }
  }
}

async function* resume(
  first: IteratorResult<RpcResponse>,
  rest: AsyncGenerator<RpcResponse>,
  id: RpcId,
): AsyncGenerator<RpcResponse> {
  try {
    if (!first.done) yield first.value;
    yield* rest;
  } catch (error) {
    yield errorResponse(id, error);
  }
}

function explained(response: RpcResponse, method: string, version: string): RpcResponse {
  const { id, error } = response;
  if (error?.code === METHOD_NOT_FOUND) {
    const hint =
      version === "0.3" && /^[A-Z]/.test(method) ? " For A2A 1.0's methods, send the header A2A-Version: 1.0." : "";
    return {
      ...response,
      error: { ...error, message: `A2A ${version} has no method "${method.slice(0, 100)}".${hint}` },
    };
  }
  // The handler's own errors say what they are. A bare one is the SDK's decoder tripping over a null.
  const isDecoderFault = error?.code === -32603 && /^Cannot (read|use|destructure)/.test(error.message);
  return isDecoderFault
    ? errorResponse(id, new RequestMalformedError("The params do not have the shape that this method takes."))
    : response;
}

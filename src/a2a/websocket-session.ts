import type { Duplex } from "node:stream";
import jsonrpc, { type JsonRpc as RpcObject } from "jsonrpc-lite";
import type { WebSocket } from "ws";
import type { Access, Identity } from "./access.ts";
import { Call, drained } from "./call.ts";
import { parseJson } from "./json-body.ts";
import {
  errorResponse,
  invalidRequest,
  type JsonRpc,
  type RpcId,
  type RpcRequest,
  requestedVersion,
  versionError,
} from "./json-rpc.ts";
import { Refusal } from "./refusals.ts";
import { CANCEL_STREAM, CLOSE, STREAM_END } from "./websocket-protocol.ts";

const PING_MS = 30_000;
const MOST_MALFORMED_IN_A_ROW = 20;
const MOST_CALLS_AT_ONCE = 10_000;

export interface SessionOptions {
  rpc: JsonRpc;
  access: Access;
  identity: Identity;
  version: string;
  baseUrl: string | undefined;
  nesting: number;
  stallMs: number;
}

interface OpenCall {
  isClosed: boolean;
  onClose?: () => void;
}

/** Serves A2A on one open WebSocket, whichever side dialled it. `socket` is the connection under it. */
export class WebSocketSession {
  readonly #webSocket: WebSocket;
  readonly #socket: Duplex;
  readonly #options: SessionOptions;
  readonly #calls = new Map<RpcId, OpenCall>();
  #catchingUp: Promise<void> | undefined;
  #isCorked = false;
  #malformedInARow = 0;

  constructor(webSocket: WebSocket, socket: Duplex, options: SessionOptions) {
    this.#webSocket = webSocket;
    this.#socket = socket;
    this.#options = options;

    let answeredPing = true;
    const pings = setInterval(() => {
      if (!answeredPing && !this.#catchingUp) return webSocket.terminate();
      answeredPing = false;
      if (!this.#hasExpired()) webSocket.ping();
    }, PING_MS);
    // A large upload holds back the pong behind it, so any traffic counts.
    socket.on("data", () => (answeredPing = true));
    webSocket.on("message", (data: Buffer, isBinary) => this.#receive(data, isBinary));
    // ws has already closed the connection with the fitting code, such as 1009.
    webSocket.on("error", () => undefined);
    webSocket.on("close", () => {
      clearInterval(pings);
      for (const call of this.#calls.values()) close(call);
    });
  }

  #hasExpired(): boolean {
    const hasExpired = Date.now() > (this.#options.identity.expiresAt ?? Number.POSITIVE_INFINITY);
    if (hasExpired) this.#webSocket.close(CLOSE.authentication, "The token has expired.");
    return hasExpired;
  }

  #receive(data: Buffer, isBinary: boolean): void {
    if (isBinary) this.#webSocket.close(CLOSE.binary, "Send JSON-RPC as text.");
    if (isBinary || this.#hasExpired()) return;
    const fault = this.#dispatch(data);
    this.#malformedInARow = fault ? this.#malformedInARow + 1 : 0;
    if (fault) this.#send(fault);
    if (this.#malformedInARow >= MOST_MALFORMED_IN_A_ROW)
      this.#webSocket.close(CLOSE.protocol, "Too many malformed messages.");
  }

  /** Gives the error to answer with, if the message is malformed. */
  #dispatch(data: Buffer): object | undefined {
    let body: unknown;
    try {
      body = parseJson(data, this.#options.nesting);
    } catch (error) {
      return errorResponse(null, error);
    }
    const { type } = jsonrpc.parseObject(withoutParams(body));
    const message = body as RpcRequest & { params?: { id?: RpcId } };
    if (type === "request") void this.#serve(message);
    else if (type === "notification" && message.method === CANCEL_STREAM)
      close(this.#calls.get(message.params?.id ?? null));
    else if (!(type === "notification" && message.method.startsWith("ws/"))) return invalidRequest(body);
    return undefined;
  }

  async #serve(request: RpcRequest & { serviceParams?: Record<string, unknown> }): Promise<void> {
    const { rpc, identity, version, baseUrl } = this.#options;
    const { id = null } = request;
    try {
      this.#admit(id, request.serviceParams);
    } catch (error) {
      return this.#send(errorResponse(id, error));
    }
    const open: OpenCall = { isClosed: false };
    this.#calls.set(id, open);
    const reader = {
      onClose(listener: () => void): void {
        open.onClose = listener;
        if (open.isClosed) listener();
      },
      caughtUp: () => this.#catchingUp,
    };
    const answer = await rpc.answer(
      request,
      new Call(identity.caller, "jsonrpc", reader, baseUrl).within(request.serviceParams?.traceparent),
      version,
    );
    let last: object | undefined = jsonrpc.notification(STREAM_END, { id });
    if ("response" in answer)
      last = answer.response.result === null ? { ...answer.response, result: {} } : answer.response;
    else {
      for await (const event of answer.stream) {
        this.#send(event);
        if (event.error) last = undefined;
      }
    }
    this.#calls.delete(id);
    if (last) this.#send(last);
  }

  #admit(id: RpcId, serviceParams: object | undefined): void {
    const { access, identity, version } = this.#options;
    access.count(identity.caller);
    if (this.#calls.has(id)) throw new Refusal("INVALID_REQUEST", "A call with this id is still in flight.");
    if (this.#calls.size >= MOST_CALLS_AT_ONCE)
      throw new Refusal("RATE_LIMITED", `Over ${MOST_CALLS_AT_ONCE} calls in flight on one connection.`);
    if (!serviceParams) return;
    const named = new Map(Object.entries(serviceParams).map(([key, value]) => [key.toLowerCase(), value]));
    if (named.size < Object.keys(serviceParams).length)
      throw new Refusal("INVALID_REQUEST", "Two serviceParams differ only in case.");
    const asked = requestedVersion(named.get("a2a-version") ?? version);
    if (asked !== version) throw versionError(`${asked} on a connection that speaks ${version}`);
  }

  #send(message: object): void {
    // The answers that one commit releases leave in one write.
    if (!this.#isCorked) {
      this.#isCorked = true;
      this.#socket.cork();
      process.nextTick(() => {
        this.#isCorked = false;
        this.#socket.uncork();
      });
    }
    this.#webSocket.send(JSON.stringify(message));
    if (this.#catchingUp) return;
    // A client that does not read its answers gets no more of its requests read.
    this.#catchingUp = drained(this.#socket, this.#options.stallMs, () => this.#webSocket.terminate())?.then(() => {
      this.#catchingUp = undefined;
      this.#webSocket.resume();
    });
    if (this.#catchingUp) this.#webSocket.pause();
  }
}

function close(call: OpenCall | undefined): void {
  if (!call) return;
  call.isClosed = true;
  call.onClose?.();
}

/** jsonrpc-lite checks params by serializing them again, which would double the cost of a large message. */
function withoutParams(body: unknown): RpcObject {
  return (Array.isArray(body) ? undefined : { ...(body as object), params: undefined }) as unknown as RpcObject;
}

import { EventEmitter, on, once } from "node:events";
import type { Socket } from "node:net";
import { json } from "node:stream/consumers";
import { A2A_PROTOCOL_VERSION } from "@a2a-js/sdk";
import type { RequestOptions } from "@a2a-js/sdk/client";
import { fromJsonRpcErrorResponse } from "@a2a-js/sdk/errors";
import jsonrpc from "jsonrpc-lite";
import { WebSocket } from "ws";
import { CANCEL_STREAM, STREAM_END, SUBPROTOCOL } from "./websocket-protocol.ts";

export interface WebSocketClientOptions {
  /** Sent as a Bearer token. Without it, the `Authorization` service parameter of the first call is used. */
  token?: string;
  /** A private certificate authority, in PEM. */
  ca?: string | Buffer;
}

interface Connection {
  webSocket: WebSocket;
  socket: Socket;
  /** Each call in flight gets `result`s, and then `end` or an `error`. */
  calls: Map<unknown, EventEmitter>;
}

/** The calling side of the WebSocket binding: many JSON-RPC calls and streams on one connection. */
export class WebSocketClient {
  readonly #url: string;
  readonly #options: WebSocketClientOptions;
  #connection: Promise<Connection> | undefined;
  #lastId = 0;

  constructor(url: string, options: WebSocketClientOptions) {
    this.#url = url;
    this.#options = options;
  }

  async call(method: string, params: unknown, options?: RequestOptions): Promise<unknown> {
    for await (const result of this.#exchange(method, params, options, false)) return result;
    throw new Error(`${method} ended with no answer.`);
  }

  stream(method: string, params: unknown, options?: RequestOptions): AsyncGenerator<unknown> {
    return this.#exchange(method, params, options, true);
  }

  close(): void {
    this.#connection?.then(
      ({ webSocket }) => webSocket.close(),
      () => undefined,
    );
  }

  async *#exchange(
    method: string,
    params: unknown,
    options: RequestOptions | undefined,
    isStream: boolean,
  ): AsyncGenerator<unknown> {
    const named = Object.entries(options?.serviceParameters ?? {}).map(([name, value]) => [name.toLowerCase(), value]);
    const { authorization, ...serviceParams } = Object.fromEntries(named);
    this.#connection ??= this.#connect(this.#options.token ? `Bearer ${this.#options.token}` : authorization);
    const { webSocket, socket, calls } = await this.#connection;

    const id = ++this.#lastId;
    const call = new EventEmitter();
    const results = on(call, "result", { signal: options?.signal, close: ["end"] });
    calls.set(id, call);
    socket.ref();
    webSocket.send(JSON.stringify({ ...jsonrpc.request(id, method), params, serviceParams }));
    try {
      for await (const [result] of results) yield result;
    } finally {
      if (calls.delete(id) && isStream) webSocket.send(JSON.stringify(jsonrpc.notification(CANCEL_STREAM, { id })));
      if (calls.size === 0) socket.unref();
    }
  }

  async #connect(authorization: string | undefined): Promise<Connection> {
    const headers = { "a2a-version": A2A_PROTOCOL_VERSION, ...(authorization && { authorization }) };
    const webSocket = new WebSocket(this.#url, SUBPROTOCOL, {
      headers,
      ca: this.#options.ca,
      handshakeTimeout: 10_000,
      maxPayload: 0,
    });
    const calls: Connection["calls"] = new Map();
    const finish = (id: unknown, error?: Error): void => {
      const call = calls.get(id);
      calls.delete(id);
      if (call?.listenerCount("error")) call.emit(error ? "error" : "end", error);
    };
    const failAll = (error: Error): void => {
      for (const id of [...calls.keys()]) finish(id, error);
    };

    webSocket.on("message", (data) => {
      try {
        const message = JSON.parse(data.toString());
        if (message.method === STREAM_END) finish(message.params?.id);
        else if (!message.error) calls.get(message.id)?.emit("result", message.result);
        // A message that the agent could not read has no id to blame.
        else if (message.id === null) failAll(fromJsonRpcErrorResponse(message));
        else finish(message.id, fromJsonRpcErrorResponse(message));
      } catch (cause) {
        failAll(new Error("The agent sent something other than JSON-RPC.", { cause }));
      }
    });
    webSocket.on("error", failAll);
    webSocket.on("close", (code, reason) => {
      this.#connection = undefined;
      failAll(new Error(`The connection to ${this.#url} closed (${code}${reason.length > 0 ? `: ${reason}` : ""}).`));
    });
    webSocket.on("unexpected-response", async (_request, response) => {
      const body = (await json(response).catch(() => undefined)) as { error?: { message?: string } } | undefined;
      webSocket.emit(
        "error",
        new Error(`${this.#url} answered ${response.statusCode}. ${body?.error?.message ?? ""}`.trim()),
      );
      webSocket.terminate();
    });
    const [[{ socket }]] = await Promise.all([once(webSocket, "upgrade"), once(webSocket, "open")]);
    return { webSocket, socket, calls };
  }
}

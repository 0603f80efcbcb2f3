import { hash } from "node:crypto";
import { type IncomingMessage, type ServerResponse, STATUS_CODES } from "node:http";
import type { Duplex } from "node:stream";
import { AgentCard } from "@a2a-js/sdk";
import { lazy } from "../base/lazy.ts";
import type { Log } from "../base/log.ts";
import type { Settings } from "../config/settings.ts";
import type { Access } from "./access.ts";
import { Call } from "./call.ts";
import { type Cards, withLegacyFields } from "./cards.ts";
import type { Handler } from "./handler.ts";
import { type HttpCall, serveJsonRpc } from "./http-json-rpc.ts";
import { httpReader, sendJson } from "./http-responses.ts";
import { readBody } from "./json-body.ts";
import { JsonRpc, requestedVersion } from "./json-rpc.ts";
import { asRefusal, Refusal } from "./refusals.ts";
import type { WebSocketEndpoint } from "./websocket-server.ts";

const REST_PATH = "/a2a/rest";
/** Short, because the skills on the card follow the keys in Vault. */
const CARD_MAX_AGE_SECONDS = 60;

export interface RouteOptions {
  settings: Settings;
  handler: Handler;
  cards: Cards;
  access: Access;
  log: Log;
  /** Why the worker should get no new tasks now, if so. */
  notReady(): string | undefined;
  metrics(): Promise<string>;
  /** How it stands with each orchestrator. */
  links(): { kind: string; connected: boolean }[];
}

/** Everything on the worker's HTTP port. JSON-RPC is served directly; express and ws load when first asked for. */
export class HttpRoutes {
  readonly #options: RouteOptions;
  readonly #rpc: JsonRpc;
  readonly #rest: () => Promise<(http: HttpCall) => void>;
  readonly #loadWebSockets: () => Promise<WebSocketEndpoint>;
  #webSockets: WebSocketEndpoint | undefined;
  #card = { skills: "", changedAt: "" };

  constructor(options: RouteOptions) {
    const { handler, settings } = options;
    this.#options = options;
    this.#rpc = new JsonRpc(handler);
    this.#rest = lazy(async () =>
      (await import("./http-rest.ts")).createRest(handler, REST_PATH, settings.limits.nesting),
    );
    this.#loadWebSockets = lazy(async () =>
      (await import("./websocket-server.ts")).createWebSocketEndpoint(settings.limits.body_mb * 2 ** 20),
    );
  }

  async serve(request: IncomingMessage, response: ServerResponse, isOverLimit: boolean): Promise<void> {
    const { path, query } = target(request);
    try {
      if (path === "/healthz") return sendJson(response, 200, { status: "ok" });
      if (path === "/readyz") return await this.#serveReadiness(request, response);
      this.#admit(request, isOverLimit);
      if (allowCrossOrigin(request, response)) return;
      const version = requestedVersion(request.headers["a2a-version"] ?? query?.get("A2A-Version"));
      if (path === "/.well-known/agent-card.json") return await this.#serveCard(request, response, version);
      await this.#serveCall(path, request, response, version);
    } catch (error) {
      if (response.headersSent || request.readableAborted) return void response.destroy();
      const refusal = asRefusal(error, this.#options.log);
      const body = path === "/a2a" ? refusal.jsonRpcBody() : refusal.restBody();
      sendJson(response, refusal.form.http, body, {
        ...refusal.httpHeaders,
        ...(isOverLimit && { connection: "close" }),
      });
    }
  }

  async upgrade(request: IncomingMessage, socket: Duplex, head: Buffer, isOverLimit: boolean): Promise<void> {
    const { access, settings } = this.#options;
    const { path, query } = target(request);
    socket.on("error", () => socket.destroy());
    try {
      this.#admit(request, isOverLimit);
      if (path !== "/a2a/ws") throw new Refusal("NOT_FOUND", "The WebSocket binding is at /a2a/ws.");
      const identity = await access.identify(request.headers.authorization);
      this.#webSockets = await this.#loadWebSockets();
      this.#webSockets.upgrade(request, socket, head, {
        rpc: this.#rpc,
        access,
        identity,
        version: requestedVersion(request.headers["a2a-version"] ?? query?.get("A2A-Version")),
        baseUrl: this.#baseUrl(request),
        nesting: settings.limits.nesting,
        stallMs: settings.limits.stall_seconds * 1000,
      });
    } catch (error) {
      const refusal = asRefusal(error, this.#options.log);
      const body = JSON.stringify(refusal.jsonRpcBody());
      const headers = {
        ...refusal.httpHeaders,
        connection: "close",
        "content-type": "application/json",
        "content-length": Buffer.byteLength(body),
      };
      const lines = Object.entries(headers).map(([name, value]) => `${name}: ${value}\r\n`);
      socket.end(
        `HTTP/1.1 ${refusal.form.http} ${STATUS_CODES[refusal.form.http]}\r\n${lines.join("")}\r\n${body}`,
        () => socket.destroy(),
      );
    }
  }

  closeWebSockets(): void {
    this.#webSockets?.close();
  }

  #admit(request: IncomingMessage, isOverLimit: boolean): void {
    const { access, settings } = this.#options;
    if (isOverLimit)
      throw new Refusal(
        "TOO_MANY_CONNECTIONS",
        `The worker has ${settings.limits.connections} connections open (limits.connections).`,
      );
    access.checkSource(request.headers);
  }

  async #serveCall(path: string, request: IncomingMessage, response: ServerResponse, version: string): Promise<void> {
    const { access, settings } = this.#options;
    const { caller } = await access.identify(request.headers.authorization);
    access.count(caller);
    if (path === "/metrics") {
      const metrics = await this.#options.metrics();
      return void response.writeHead(200, { "content-type": "text/plain; version=0.0.4; charset=utf-8" }).end(metrics);
    }
    const isRest = path.startsWith(`${REST_PATH}/`);
    if (!isRest && path !== "/a2a")
      throw new Refusal("NOT_FOUND", "Nothing is here. The card at /.well-known/agent-card.json lists the endpoints.");
    if (!isRest && request.method !== "POST") throw new Refusal("METHOD_NOT_ALLOWED", "POST a JSON-RPC request here.");

    const reader = httpReader(response, settings.limits.stall_seconds * 1000);
    const call = new Call(caller, isRest ? "rest" : "jsonrpc", reader, this.#baseUrl(request)).within(
      request.headers.traceparent,
    );
    const http = { request, response, call, version, body: await readBody(request, settings.limits) };
    return isRest ? (await this.#rest())(http) : serveJsonRpc(this.#rpc, http, settings.limits.nesting);
  }

  async #serveReadiness(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const { notReady, links, access } = this.#options;
    const reason = notReady();
    // Names and errors tell of the network behind the worker, so they are for those who have a token.
    const isKnown =
      links().length > 0 && (await access.identify(request.headers.authorization).then(Boolean, () => false));
    const orchestrators = links().map((link) => (isKnown ? link : { kind: link.kind, connected: link.connected }));
    sendJson(response, reason ? 503 : 200, { status: reason ? "not ready" : "ready", reason, orchestrators });
  }

  async #serveCard(request: IncomingMessage, response: ServerResponse, version: string): Promise<void> {
    const card = await this.#options.cards.public(this.#baseUrl(request));
    const json =
      version === "0.3" && this.#options.settings.card.legacy_fields ? withLegacyFields(card) : AgentCard.toJSON(card);
    const skills = card.skills.map(({ id }) => id).join();
    if (skills !== this.#card.skills || !this.#card.changedAt)
      this.#card = { skills, changedAt: new Date().toUTCString() };
    const headers = {
      etag: `"${hash("sha256", JSON.stringify(json)).slice(0, 32)}"`,
      "last-modified": this.#card.changedAt,
      "cache-control": `public, max-age=${CARD_MAX_AGE_SECONDS}`,
      vary: "A2A-Version, Origin",
    };
    const { "if-none-match": etags, "if-modified-since": since } = request.headers;
    if (etags ? etags.includes(headers.etag) : since === headers["last-modified"])
      response.writeHead(304, headers).end();
    else sendJson(response, 200, json, headers);
  }

  /** The address that this client used is one that works for it, behind a port mapping too. */
  #baseUrl(request: IncomingMessage): string {
    const { public_url, tls } = this.#options.settings.server;
    return public_url ?? `${tls ? "https" : "http"}://${request.headers.host}`;
  }
}

function target({ url = "/" }: IncomingMessage): { path: string; query: URLSearchParams | undefined } {
  const mark = url.indexOf("?");
  const path = (mark < 0 ? url : url.slice(0, mark)).replace(/(?<=.)\/$/, "");
  return { path, query: mark < 0 ? undefined : new URLSearchParams(url.slice(mark)) };
}

/** For an origin that has passed the check. Gives whether the request was a preflight, now answered. */
function allowCrossOrigin({ headers, method }: IncomingMessage, response: ServerResponse): boolean {
  if (!headers.origin) return false;
  response.setHeader("access-control-allow-origin", headers.origin);
  if (method !== "OPTIONS") return false;
  const allowed = {
    "access-control-allow-methods": "GET, POST, DELETE",
    "access-control-allow-headers": "authorization, content-type, a2a-version, a2a-extensions",
  };
  response.writeHead(204, allowed).end();
  return true;
}

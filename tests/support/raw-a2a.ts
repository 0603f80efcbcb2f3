import { on, once } from "node:events";
import { createServer, request as httpRequest } from "node:http";
import { text as readText } from "node:stream/consumers";
import { onTestFinished } from "vitest";
import { WebSocket } from "ws";
import { TOKEN } from "./worker.ts";

const usual = { authorization: `Bearer ${TOKEN}`, "a2a-version": "1.0", "content-type": "application/json" };
const defined = (headers) =>
  Object.fromEntries(Object.entries({ ...usual, ...headers }).filter(([, value]) => value !== undefined));

/** Gives the response before its body is read. Unlike fetch, it can set Host. An undefined header is left out. */
export async function open(url: string, body, headers = {}) {
  const request = httpRequest(url, {
    method: body === undefined ? "GET" : "POST",
    headers: defined(headers),
    agent: false,
  });
  onTestFinished(() => void request.destroy());
  request.on("error", () => {}).end(typeof body === "object" ? JSON.stringify(body) : body);
  const [response] = await once(request, "response");
  return response.on("error", () => {});
}

export async function http(url: string, body = undefined, headers = {}) {
  const response = await open(url, body, headers);
  const text = await readText(response);
  return {
    status: response.statusCode,
    headers: response.headers,
    text,
    json: text.startsWith("{") ? JSON.parse(text) : undefined,
  };
}

export const rpc = (method: string, params, id = 1) => ({ jsonrpc: "2.0", id, method, params });

export const message = (data, more = {}) => ({
  message: { messageId: crypto.randomUUID(), role: "ROLE_USER", parts: [{ data }], ...more },
});

export async function webSocket(url: string, headers = {}, protocol = "a2a.v1") {
  const socket = new WebSocket(`${url.replace("http", "ws")}/a2a/ws`, protocol, { headers: defined(headers) });
  onTestFinished(() => socket.terminate());
  const messages = on(socket, "message");
  const closed = new Promise((resolve) => socket.on("close", resolve));
  await once(socket, "open");
  return {
    socket,
    closed,
    send: (body) => socket.send(typeof body === "string" ? body : JSON.stringify(body)),
    next: async () => JSON.parse((await messages.next()).value[0]),
  };
}

/** A server on loopback. `answer` gives the status, or handles the response itself. */
export async function loopbackServer(answer = (_seen, _response) => 200) {
  const seen = [];
  const server = createServer(async (request, response) => {
    const text = await readText(request);
    const entry = {
      url: request.url,
      method: request.method,
      headers: request.headers,
      json: text ? JSON.parse(text) : undefined,
    };
    seen.push(entry);
    const status = await answer(entry, response);
    if (typeof status === "number") response.writeHead(status).end();
  });
  onTestFinished(() => server.close().closeAllConnections());
  await once(server.listen(0, "127.0.0.1"), "listening");
  return { url: `http://127.0.0.1:${server.address().port}`, port: server.address().port, seen, server };
}

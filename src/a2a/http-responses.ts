import type { ServerResponse } from "node:http";
import { drained, type Reader } from "./call.ts";

const HEARTBEAT_MS = 15_000;

export function sendJson(
  response: ServerResponse,
  status: number,
  body: unknown,
  headers?: Record<string, string>,
): void {
  const text = JSON.stringify(body);
  response.writeHead(status, {
    "content-type": "application/json",
    "content-length": Buffer.byteLength(text),
    ...headers,
  });
  response.end(text);
}

/** Also keeps an event stream on `response` alive through proxies, with a comment now and then. */
export function httpReader(response: ServerResponse, stallMs: number): Reader {
  return {
    onClose(listener): void {
      if (response.destroyed) {
        listener();
        return;
      }
      const heartbeat = setInterval(
        () => {
          if (response.headersSent && !response.writableEnded && !response.writableNeedDrain)
            response.write(": alive\n\n");
        },
        Math.min(HEARTBEAT_MS, stallMs),
      );
      response.once("close", () => {
        clearInterval(heartbeat);
        listener();
      });
    },
    caughtUp: () => drained(response, stallMs, () => response.destroy()),
  };
}

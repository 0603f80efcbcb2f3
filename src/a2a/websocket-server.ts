import type { IncomingMessage } from "node:http";
import type { Duplex } from "node:stream";
import { WebSocketServer } from "ws";
import { versionError } from "./json-rpc.ts";
import { Refusal } from "./refusals.ts";
import { CLOSE, SUBPROTOCOL } from "./websocket-protocol.ts";
import { type SessionOptions, WebSocketSession } from "./websocket-session.ts";

export interface WebSocketEndpoint {
  upgrade(request: IncomingMessage, socket: Duplex, head: Buffer, session: SessionOptions): void;
  close(): void;
}

export function createWebSocketEndpoint(maxPayload: number): WebSocketEndpoint {
  const server = new WebSocketServer({ noServer: true, maxPayload, handleProtocols: () => SUBPROTOCOL });
  return {
    upgrade(request, socket, head, session): void {
      const offered = request.headers["sec-websocket-protocol"]?.split(",").map((name) => name.trim());
      if (!offered?.includes(SUBPROTOCOL))
        throw new Refusal("INVALID_REQUEST", `Offer the subprotocol ${SUBPROTOCOL}.`);
      server.handleUpgrade(request, socket, head, (webSocket) => {
        new WebSocketSession(webSocket, socket, session);
        if (versionError(session.version)) webSocket.close(CLOSE.version, "This A2A version is not supported.");
      });
    },
    close(): void {
      for (const client of server.clients) client.close(CLOSE.goingAway, "The worker is stopping.");
    },
  };
}

import { once } from "node:events";
import type { Duplex } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import { A2A_PROTOCOL_VERSION } from "@a2a-js/sdk";
import jsonrpc from "jsonrpc-lite";
import { WebSocket } from "ws";
import { JsonRpc } from "../a2a/json-rpc.ts";
import { CLOSE, SUBPROTOCOL } from "../a2a/websocket-protocol.ts";
import { WebSocketSession } from "../a2a/websocket-session.ts";
import { atMost } from "../base/timers.ts";
import { type Attempt, cardFor, type Link, type LinkContext } from "./link.ts";

const ANSWER_TIMEOUT_MS = 10_000;
const CHECK_MS = 250;
const REGISTER_ID = "register";

/** The worker dials out, registers, and then serves A2A on that socket. */
export function websocketLink(context: LinkContext): Link {
  const { orchestrator, settings, ca, signal } = context;
  return {
    async hold(attempt): Promise<void> {
      const webSocket = new WebSocket(orchestrator.url, SUBPROTOCOL, {
        headers: { ...attempt.headers, "a2a-version": A2A_PROTOCOL_VERSION },
        ca,
        handshakeTimeout: ANSWER_TIMEOUT_MS,
        maxPayload: settings.limits.body_mb * 2 ** 20,
        perMessageDeflate: false,
      });
      const lost = new Promise<never>((_resolve, reject) => {
        webSocket
          .on("error", reject)
          .on("close", (code, reason) =>
            reject(new Error(`The connection closed (${code}${reason.length > 0 ? `: ${reason}` : ""}).`)),
          );
      });
      try {
        await Promise.race([lost, serve(webSocket, context, attempt)]);
      } finally {
        if (signal.aborted) webSocket.close(CLOSE.goingAway, "The worker is stopping.");
        await atMost(
          signal.aborted ? 1000 : 0,
          lost.catch(() => undefined),
        );
        webSocket.terminate();
      }
    },
  };
}

async function serve(webSocket: WebSocket, context: LinkContext, { onUp }: Attempt): Promise<void> {
  const { store, skills, caller, signal } = context;
  const [[{ socket }]] = await Promise.all([
    once(webSocket, "upgrade", { signal }),
    once(webSocket, "open", { signal }),
  ]);
  const readySkills = async (): Promise<string> =>
    (await skills.readiness(caller)).map(({ missing }) => !missing).join();
  let told = { skills: await readySkills(), capacity: context.capacity() };
  const params = { workerId: store.machine, card: await cardFor(context), capacity: told.capacity };
  await register(webSocket, socket, context, params);
  onUp();

  while (webSocket.readyState !== WebSocket.CLOSED) {
    await sleep(CHECK_MS, undefined, { signal });
    const now = { skills: await readySkills(), capacity: context.capacity() };
    if (now.skills === told.skills && now.capacity === told.capacity) continue;
    const card = now.skills === told.skills ? undefined : await cardFor(context);
    webSocket.send(
      JSON.stringify(jsonrpc.notification("worker/update", { workerId: store.machine, card, capacity: now.capacity })),
    );
    told = now;
  }
}

function register(webSocket: WebSocket, socket: Duplex, context: LinkContext, params: object): Promise<void> {
  const {
    handler,
    access,
    caller,
    settings: { limits },
  } = context;
  return new Promise((resolve, reject) => {
    setTimeout(() => reject(new Error("It did not answer worker/register.")), ANSWER_TIMEOUT_MS).unref();
    webSocket.once("message", (data) => {
      const answer = jsonrpc.parse(data.toString());
      if (Array.isArray(answer) || answer.type !== "success") {
        const refusal = !Array.isArray(answer) && answer.type === "error" && answer.payload.error.message;
        return reject(
          new Error(
            refusal
              ? `It refused worker/register: ${refusal.slice(0, 300)}`
              : "Its first message was not the answer to worker/register.",
          ),
        );
      }
      // At once, because its first call may have come in the same packet.
      const session = {
        rpc: new JsonRpc(handler),
        access,
        identity: { caller },
        version: A2A_PROTOCOL_VERSION,
        baseUrl: undefined,
      };
      new WebSocketSession(webSocket, socket, {
        ...session,
        nesting: limits.nesting,
        stallMs: limits.stall_seconds * 1000,
      });
      resolve();
    });
    webSocket.send(JSON.stringify(jsonrpc.request(REGISTER_ID, "worker/register", params)));
  });
}

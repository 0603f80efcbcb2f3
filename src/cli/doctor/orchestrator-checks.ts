import { once } from "node:events";
import { readFileSync } from "node:fs";
import { A2A_PROTOCOL_VERSION } from "@a2a-js/sdk";
import { WebSocket } from "ws";
import { SUBPROTOCOL } from "../../a2a/websocket-protocol.ts";
import { codeOf, messageOf } from "../../base/errors.ts";
import type { Settings } from "../../config/settings.ts";
import { HttpFailure, OrchestratorHttp } from "../../orchestrators/orchestrator-http.ts";
import { namedToken } from "../../secrets/named-token.ts";
import type { OpenWorker } from "../../worker.ts";
import { check, type Finding, Warning } from "./findings.ts";

const HANDSHAKE_MS = 10_000;
const REFUSALS = [401, 403];
/** From a proxy with nothing behind it. */
const OUTAGES = [502, 503, 504];
/** A registry's address need not take a GET. */
const NOT_FOR_GET = [404, 405, 501];

type Orchestrator = Settings["orchestrators"][number];
type Headers = Record<string, string>;

/** Registering would bring tasks to a worker that is about to exit, so the token is tried on a request that does not. */
export async function* checkOrchestrators({ services, keys }: OpenWorker): AsyncGenerator<Finding> {
  for (const orchestrator of services.settings.orchestrators) {
    yield await check(`orchestrator ${orchestrator.name}`, async () =>
      judge(orchestrator, await namedToken(orchestrator, { ...services, keys })),
    );
  }
}

async function judge(orchestrator: Orchestrator, token: string | undefined): Promise<string> {
  const { kind, token_env, token_vault } = orchestrator;
  const status = await knock(orchestrator, token ? { authorization: `Bearer ${token}` } : {});
  if (REFUSALS.includes(status)) {
    const place = token_env ?? `the Vault secret ${token_vault}`;
    throw new Error(
      token
        ? `It refused the token (${status}). Put one that it accepts in ${place}.`
        : `It wants a token (${status}). Set token_env or token_vault under [[orchestrators]].`,
    );
  }
  if (OUTAGES.includes(status)) throw new Error(`It answered ${status}. Check that it is up.`);
  if (status >= 300 && !(kind === "http" && NOT_FOR_GET.includes(status)))
    throw new Error(`It answered ${status}. Check its url and kind under [[orchestrators]].`);
  if (!token) return "It answers, and asks for no token.";
  // Only a request that needs a token can show that this one is right.
  if (REFUSALS.includes(await knock(orchestrator, {}))) return "It accepts the token.";
  throw new Warning("It answers without the token too, so that is untried. serve logs whether it could register.");
}

/** The HTTP status of a request that changes nothing. */
async function knock({ kind, url, ca_file }: Orchestrator, headers: Headers): Promise<number> {
  const ca = ca_file ? readFileSync(ca_file) : undefined;
  const address = kind === "codetether" ? `${url.replace(/\/+$/, "")}/v1/agent/tasks?status=pending` : url;
  try {
    if (kind === "websocket") return await shakeHands(url, ca, headers);
    await new OrchestratorHttp({ ca }).send("GET", address, { headers });
    return 200;
  } catch (error) {
    if (error instanceof HttpFailure) return error.status;
    const cause = (messageOf(error) || `${codeOf(error)}`).replace(/\.$/, "");
    throw new Error(`${cause}. Check that it is up, and its url and ca_file under [[orchestrators]].`);
  }
}

async function shakeHands(url: string, ca: Buffer | undefined, given: Headers): Promise<number> {
  const headers = { ...given, "a2a-version": A2A_PROTOCOL_VERSION };
  const socket = new WebSocket(url, SUBPROTOCOL, { headers, ca, handshakeTimeout: HANDSHAKE_MS });
  socket.on("error", () => undefined);
  const refused = once(socket, "unexpected-response").then(([, { statusCode }]) => statusCode as number);
  return Promise.race([once(socket, "open").then(() => 101), refused]).finally(() => socket.terminate());
}

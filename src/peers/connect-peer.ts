import { createPublicKey } from "node:crypto";
import { readFile } from "node:fs/promises";
import { type AgentCard, canonicalizeAgentCard } from "@a2a-js/sdk";
import {
  type Client,
  ClientFactory,
  DefaultAgentCardResolver,
  JsonRpcTransportFactory,
  RestTransportFactory,
} from "@a2a-js/sdk/client";
import { flattenedVerify } from "jose";
import { Agent, type RequestInit as UndiciInit, fetch as undiciFetch } from "undici";
import { InputError, messageOf } from "../base/errors.ts";
import { rootCauseOf } from "../base/root-cause.ts";
import { namedToken } from "../secrets/named-token.ts";
import { PeerUnreachable } from "./peer-unreachable.ts";
import type { PeerSources } from "./peers.ts";

const CARD_TIMEOUT_MS = 10_000;
const MOST_ANSWER_BYTES = 2 ** 30;

export interface Peer {
  card: AgentCard;
  client: Client;
}

const dispatcher = new Agent({ maxResponseSize: MOST_ANSWER_BYTES });

/** Reads the peer's card, and gives a client that speaks 1.0 or 0.3 to it, with the peer's own token and no other. */
export async function connectPeer(name: string, sources: PeerSources): Promise<Peer> {
  const { settings } = sources;
  const given = settings.peers[name];
  if (!given) throw new InputError(`peer: choose one of ${Object.keys(settings.peers).join(", ")}.`);
  const { url, card_keys } = given;
  const token = await namedToken(given, sources);

  const { origin } = new URL(url);
  const fetchImpl = (async (target: string | URL, init: UndiciInit = {}) => {
    // A card names its own endpoints. Only their paths are believed, so it can't send the token or the work elsewhere.
    const { pathname, search } = new URL(target);
    const headers = { ...init.headers, ...(token && { authorization: `Bearer ${token}` }) };
    const response = await undiciFetch(origin + pathname + search, {
      ...init,
      headers,
      dispatcher,
      redirect: "error",
    }).catch((error: unknown) => {
      throw new PeerUnreachable(`Can't reach the peer ${name}: ${rootCauseOf(error)}.`);
    });
    if (response.status !== 401 && response.status !== 403) return response;
    await response.body?.cancel();
    throw new InputError(
      `The peer ${name} refused this worker (${response.status}). Check the token under [peers.${name}].`,
    );
  }) as unknown as typeof fetch;

  const legacyCompat = { enabled: true };
  const quickly: typeof fetch = (target, init) =>
    fetchImpl(target, { ...init, signal: AbortSignal.timeout(CARD_TIMEOUT_MS) });
  const cardResolver = new DefaultAgentCardResolver({ fetchImpl: quickly, legacyCompat });
  const card = await cardResolver.resolve(url.replace(/\/?$/, "/"), ".well-known/agent-card.json");
  if (card_keys && !(await isSignedByOneOf(card_keys, card))) {
    throw new InputError(`The card of the peer ${name} is not signed by any key in peers.${name}.card_keys.`);
  }
  const transports = [
    new JsonRpcTransportFactory({ fetchImpl, legacyCompat }),
    new RestTransportFactory({ fetchImpl, legacyCompat }),
  ];
  return { card, client: await new ClientFactory({ transports, cardResolver }).createFromAgentCard(card) };
}

// The SDK's own check prints each failure on stdout.
async function isSignedByOneOf(files: string[], card: AgentCard): Promise<boolean> {
  const keys = await Promise.all(files.map(async (file) => createPublicKey(await readFile(file)))).catch(
    (error: unknown) => {
      throw new InputError(`Can't read a key that card_keys names: ${messageOf(error)}`);
    },
  );
  const payload = Buffer.from(canonicalizeAgentCard(card)).toString("base64url");
  const checks = keys.flatMap((key) =>
    card.signatures.map(({ protected: header, signature }) =>
      flattenedVerify({ payload, protected: header, signature }, key),
    ),
  );
  return Promise.any(checks).then(Boolean, () => false);
}

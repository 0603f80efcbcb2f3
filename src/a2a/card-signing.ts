import { createPrivateKey, createPublicKey } from "node:crypto";
import { readFile } from "node:fs/promises";
import { type AgentCard, canonicalizeAgentCard, generateAgentCardSignature } from "@a2a-js/sdk";
import { calculateJwkThumbprint, exportJWK } from "jose";
import { InputError, messageOf } from "../base/errors.ts";

const ALGORITHMS: Record<string, string> = {
  RSA: "RS256",
  Ed25519: "EdDSA",
  "P-256": "ES256",
  "P-384": "ES384",
  "P-521": "ES512",
};

/** Signs with the PEM private key in `file`. The signature's `kid` is the key's RFC 7638 thumbprint. */
export async function createCardSigner(file: string): Promise<(card: AgentCard) => Promise<AgentCard>> {
  try {
    const key = createPrivateKey(await readFile(file));
    const jwk = await exportJWK(createPublicKey(key));
    const alg = ALGORITHMS[jwk.crv ?? jwk.kty ?? ""];
    if (!alg) throw new Error("use an RSA, Ed25519 or NIST curve key");
    const sign = generateAgentCardSignature(key, { alg, typ: "JOSE", kid: await calculateJwkThumbprint(jwk) });
    // ECDSA signs differently each time, which would change the ETag of a card that has not changed.
    let last: { content: string; signed: Promise<AgentCard> } | undefined;
    return (card) => {
      const content = canonicalizeAgentCard(card);
      if (last?.content !== content) last = { content, signed: sign(card) };
      return last.signed;
    };
  } catch (error) {
    throw new InputError(`Can't sign the card with card.signing_key_file (${file}): ${messageOf(error)}.`);
  }
}

import { createRemoteJWKSet, errors, jwtVerify } from "jose";
import { messageOf } from "../base/errors.ts";
import type { Settings } from "../config/settings.ts";
import type { Identity } from "./access.ts";
import { Refusal } from "./refusals.ts";

export function createJwtChecker(settings: NonNullable<Settings["auth"]["jwt"]>): (token: string) => Promise<Identity> {
  const { jwks_url, issuer, audience, skills, workspaces } = settings;
  const keys = createRemoteJWKSet(new URL(jwks_url));
  return async (token) => {
    try {
      const { payload } = await jwtVerify(token, keys, {
        issuer,
        audience,
        requiredClaims: ["sub", "exp"],
        clockTolerance: 5,
      });
      // The prefix keeps a subject from passing for a named client.
      return { caller: { name: `jwt:${payload.sub}`, skills, workspaces }, expiresAt: Number(payload.exp) * 1000 };
    } catch (error) {
      const isOurFault =
        !(error instanceof errors.JOSEError) || /^ERR_(JOSE_GENERIC|JWKS_TIMEOUT|JWKS_INVALID)$/.test(error.code);
      if (isOurFault)
        throw new Refusal(
          "KEYS_UNAVAILABLE",
          `The worker can't get the keys that tokens are checked with: ${messageOf(error)}.`,
        );
      throw new Refusal("UNAUTHENTICATED", `The token is not valid: ${error.message}.`);
    }
  };
}

import { request as httpRequest, type IncomingMessage } from "node:http";
import { request as httpsRequest } from "node:https";
import { text } from "node:stream/consumers";
import { codeOf, messageOf } from "../base/errors.ts";

const TIMEOUT_MS = 5000;

interface VaultRequest {
  method: string;
  uri: string;
  headers: Record<string, string>;
  json?: unknown;
}

/** Why a request to Vault failed. It holds nothing of the request, so it is safe to print. */
export class VaultFailure extends Error {
  /** Undefined where Vault gave no answer. */
  readonly status: number | undefined;
  readonly isPassing: boolean;

  constructor(
    message: string,
    status?: number,
    isPassing = status === undefined || status >= 500 || status === 429 || status === 412,
  ) {
    super(message);
    this.status = status;
    this.isPassing = isPassing;
  }
}

/**
 * Takes the place of node-vault's own transport, which follows redirects with the token, obeys proxy variables, has no
 * timeout, ignores a private CA and puts the token in its errors.
 */
export function vaultTransport(ca: Buffer | undefined): (request: VaultRequest) => Promise<object> {
  return async ({ method, uri, headers, json }) => {
    const url = new URL(uri);
    const { status, body } = await send(url, { method, headers, ca }, json).catch((error: unknown) => {
      throw unreachable(url, error);
    });
    if (status >= 300 && status < 400) {
      throw new VaultFailure(
        `${url.origin} answered with a redirect, which is not followed. Set VAULT_ADDR to the active Vault node.`,
        status,
        false,
      );
    }
    const parsed = status === 204 ? {} : parseObject(body);
    if (!parsed)
      throw new VaultFailure(
        `${url.origin} answered ${status} with something other than Vault's JSON. Check VAULT_ADDR.`,
        undefined,
        status >= 500,
      );
    if (status >= 400)
      throw new VaultFailure([parsed.errors ?? []].flat().join(" ").replace(/\s+/g, " ").trim().slice(0, 300), status);
    return { statusCode: status, body: parsed };
  };
}

async function send(url: URL, options: object, json: unknown): Promise<{ status: number; body: string }> {
  const request = url.protocol === "https:" ? httpsRequest : httpRequest;
  const response = await new Promise<IncomingMessage>((resolve, reject) => {
    request(
      url,
      { ...options, agent: false, rejectUnauthorized: true, signal: AbortSignal.timeout(TIMEOUT_MS) },
      resolve,
    )
      .on("error", reject)
      .end(typeof json === "object" ? JSON.stringify(json) : undefined);
  });
  return { status: response.statusCode ?? 0, body: await text(response) };
}

function unreachable({ origin }: URL, error: unknown): VaultFailure {
  const code = codeOf(error) ?? "";
  if (/CERT|SIGNATURE/.test(code)) {
    return new VaultFailure(
      `The certificate of Vault at ${origin} is not trusted (${messageOf(error)}). Set VAULT_CACERT to its CA's file.`,
      undefined,
      false,
    );
  }
  const cause = code === "ABORT_ERR" ? `no answer in ${TIMEOUT_MS / 1000} s` : code || messageOf(error);
  return new VaultFailure(`Can't reach Vault at ${origin} (${cause}). Start it, or correct VAULT_ADDR.`);
}

function parseObject(body: string): { errors?: unknown } | undefined {
  try {
    const parsed: unknown = JSON.parse(body);
    return typeof parsed === "object" && parsed !== null ? parsed : undefined;
  } catch {
    return undefined;
  }
}

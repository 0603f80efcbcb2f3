import { request as httpRequest } from "node:http";
import { request as httpsRequest } from "node:https";
import { Readable } from "node:stream";

/**
 * The SDKs' fetch, on Node's own HTTP client, which is lighter than the global one. It gives up on a server that falls
 * silent, and follows no redirect, so that a key goes nowhere but to the URL that was configured.
 */
export function httpFetch(idleMs: number): typeof fetch {
  return (url, { method, headers, body, signal } = {}) =>
    new Promise((resolve, reject) => {
      const send = String(url).startsWith("https:") ? httpsRequest : httpRequest;
      const options = { method, headers: Object.fromEntries(new Headers(headers)), signal: signal ?? undefined };
      let incoming: Readable | undefined;
      const outgoing = send(String(url), options, (response) => {
        incoming = response;
        try {
          const init = { status: response.statusCode, headers: response.headers as Record<string, string> };
          resolve(new Response(Readable.toWeb(response) as ReadableStream, init));
        } catch (error) {
          outgoing.destroy(error as Error);
        }
      });
      outgoing.setTimeout(idleMs, () => (incoming ?? outgoing).destroy(new Error(`no data for ${idleMs / 1000} s`)));
      outgoing.on("error", reject).end(body);
    });
}

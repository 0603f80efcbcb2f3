import { toRestErrorBody } from "@a2a-js/sdk/errors";
import type { A2ARequestHandler } from "@a2a-js/sdk/server";
import { restHandler } from "@a2a-js/sdk/server/express";
import express, { type NextFunction, type Request, type Response } from "express";
import type { Call } from "./call.ts";
import type { HttpCall } from "./http-json-rpc.ts";
import { sendJson } from "./http-responses.ts";
import { contentTypeError, parseJson } from "./json-body.ts";
import { isRefusalReason, Refusal } from "./refusals.ts";

interface ErrorBody {
  error?: { message: string; details?: { reason?: string }[] };
}

/** The HTTP+JSON binding in both versions: the SDK's express routes, behind our own limits and authentication. */
export function createRest(requestHandler: A2ARequestHandler, path: string, nesting: number): (http: HttpCall) => void {
  const calls = new WeakMap<object, Call>();
  const userBuilder = async (request: Request): Promise<Call> => calls.get(request) as Call;
  const app = express().disable("x-powered-by").disable("etag");
  app.use(correctAnswers);
  app.use(path, restHandler({ requestHandler, userBuilder, legacyCompat: { enabled: true } }));
  app.use((request: Request, response: Response) => {
    const hint =
      request.header("a2a-version") === "0.3" ? " For A2A 1.0's paths, send the header A2A-Version: 1.0." : "";
    sendJson(response, 404, new Refusal("NOT_FOUND", `There is no such operation.${hint}`).restBody());
  });
  app.use((_error: unknown, _request: Request, response: Response, _next: NextFunction) => {
    sendJson(response, 400, new Refusal("INVALID_REQUEST", "The path or body can't be decoded.").restBody());
  });

  return ({ request, response, call, body, version }) => {
    const unsupported = body.length > 0 && contentTypeError(request);
    if (unsupported) return sendJson(response, 415, toRestErrorBody(unsupported, 415));
    calls.set(request, call);
    request.headers["a2a-version"] = version;
    // Express leaves a body that has been read alone, so the SDK's own 100 KB limit never applies.
    app(Object.assign(request, { body: body.length > 0 ? parseJson(body, nesting) : undefined }), response);
  };
}

/** The SDK knows only A2A's own errors, and gives any other the status name UNKNOWN and no Retry-After. */
function correctAnswers(_request: Request, response: Response, next: NextFunction): void {
  response.json = (body: ErrorBody) => {
    const reason = body.error?.details?.[0]?.reason;
    const refusal = isRefusalReason(reason) ? new Refusal(reason, body.error?.message ?? "") : undefined;
    sendJson(response, response.statusCode, refusal?.restBody() ?? body, refusal?.httpHeaders);
    return response;
  };
  next();
}

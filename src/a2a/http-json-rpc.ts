import type { IncomingMessage, ServerResponse } from "node:http";
import { formatSSEErrorEvent, formatSSEEvent, SSE_HEADERS } from "@a2a-js/sdk";

import type { Call } from "./call.ts";
import { sendJson } from "./http-responses.ts";
import { contentTypeError, parseJson } from "./json-body.ts";
import { errorResponse, idIn, invalidRequest, type JsonRpc, type RpcAnswer, type RpcRequest } from "./json-rpc.ts";

export interface HttpCall {
  request: IncomingMessage;
  response: ServerResponse;
  call: Call;
  body: Buffer;
  version: string;
}

export async function serveJsonRpc(rpc: JsonRpc, http: HttpCall, nesting: number): Promise<void> {
  const { response } = http;
  const answer = await answerTo(rpc, http, nesting);
  if ("response" in answer) return sendJson(response, 200, answer.response);
  response.writeHead(200, SSE_HEADERS);
  for await (const event of answer.stream)
    response.write(event.error ? formatSSEErrorEvent(event) : formatSSEEvent(event));
  response.end();
}

function answerTo(
  rpc: JsonRpc,
  { request, call, body, version }: HttpCall,
  nesting: number,
): RpcAnswer | Promise<RpcAnswer> {
  try {
    const unsupported = contentTypeError(request);
    if (unsupported) throw unsupported;
    const parsed = parseJson(body, nesting);
    return isRequest(parsed) ? rpc.answer(parsed, call, version) : { response: invalidRequest(parsed) };
  } catch (error) {
    return { response: errorResponse(null, error) };
  }
}

function isRequest(body: unknown): body is RpcRequest {
  const { jsonrpc, method, id = null } = (body ?? {}) as Partial<RpcRequest>;
  return jsonrpc === "2.0" && typeof method === "string" && method !== "" && id === idIn(body);
}

import type { IncomingMessage } from "node:http";
import { ContentTypeNotSupportedError } from "@a2a-js/sdk/errors";
import { messageOf } from "../base/errors.ts";
import type { Settings } from "../config/settings.ts";
import { Refusal } from "./refusals.ts";

const utf8 = new TextDecoder("utf-8", { fatal: true });
const [QUOTE, BACKSLASH, OPEN_ARRAY, CLOSE_ARRAY, OPEN_OBJECT, CLOSE_OBJECT] = Buffer.from('"\\[]{}');

export function readBody(request: IncomingMessage, { body_mb }: Settings["limits"]): Promise<Buffer> {
  const limit = body_mb * 2 ** 20;
  return new Promise((resolve, reject) => {
    const refuse = (): void =>
      reject(
        new Refusal("TOO_LARGE", `The body is over ${body_mb} MB (limits.body_mb). Send large input by path or URL.`),
      );
    if (Number(request.headers["content-length"]) > limit) return refuse();
    const chunks: Buffer[] = [];
    let size = 0;
    request.on("data", (chunk: Buffer) => {
      size += chunk.length;
      if (size <= limit) chunks.push(chunk);
      else if (chunks.splice(0).length > 0) refuse();
    });
    request.on("end", () => (size > limit ? refuse() : resolve(Buffer.concat(chunks.splice(0)))));
    request.on("error", reject);
  });
}

export function contentTypeError({ headers }: IncomingMessage): ContentTypeNotSupportedError | undefined {
  if (/^application\/(a2a\+)?json\s*(;|$)/i.test(headers["content-type"] ?? "application/json")) return undefined;
  return new ContentTypeNotSupportedError("Send Content-Type: application/json.");
}

export function parseJson(bytes: Buffer, nesting: number): unknown {
  checkNesting(bytes, nesting);
  try {
    return JSON.parse(utf8.decode(bytes));
  } catch (error) {
    throw new Refusal("INVALID_JSON", `The request is not valid JSON: ${messageOf(error)}`);
  }
}

/** Before parsing, because a body that is all brackets would take gigabytes to build. */
export function checkNesting(bytes: Buffer, limit: number): void {
  for (let index = 0, depth = 0; index < bytes.length; index++) {
    const byte = bytes[index];
    if (byte === QUOTE) {
      for (index++; index < bytes.length && bytes[index] !== QUOTE; index++) if (bytes[index] === BACKSLASH) index++;
    } else if (byte === CLOSE_ARRAY || byte === CLOSE_OBJECT) depth--;
    else if ((byte === OPEN_ARRAY || byte === OPEN_OBJECT) && ++depth > limit) {
      throw new Refusal("NESTED_TOO_DEEP", `The request nests more than ${limit} levels deep (limits.nesting).`);
    }
  }
}

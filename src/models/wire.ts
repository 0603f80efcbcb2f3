/// <reference lib="es2024.string" />
import type { ModelFacts } from "./catalog.ts";
import type { AssistantMessage, Message, ModelRequest, Stop } from "./model.ts";
import type { Tokens } from "./usage.ts";

/** Where and as whom one model is called. */
export interface Endpoint extends ModelFacts {
  /** `provider/model` */
  name: string;
  provider: string;
  /** The provider's own name for the model. */
  id: string;
  baseUrl: string;
  key: string | undefined;
  headers: Record<string, string>;
  idleMs: number;
}

export interface WireReply {
  message: AssistantMessage;
  stop: Stop;
  tokens: Tokens | undefined;
  /** What the provider says that it charged. */
  costUsd?: number | undefined;
}

/** One try at one request, in one wire format. */
export type Wire = (request: ModelRequest & { maxOutputTokens: number }) => Promise<WireReply>;

export const JSON_CONTENT = { "content-type": "application/json" };

/** APIs reject an assistant message that holds nothing. */
export const NO_REPLY = "(no reply)";

export function endedEarly(): Error {
  return new Error("the stream ended before the reply did");
}

export function nativeContent<Content>(message: AssistantMessage, endpoint: Endpoint): Content | undefined {
  return message.native?.model === endpoint.name ? (message.native.content as Content) : undefined;
}

/** A call's arguments as an object, for replay: servers reject history whose arguments are anything else. */
export function argumentsObject(text: string): object {
  try {
    const value: unknown = JSON.parse(text);
    return typeof value === "object" && value !== null && !Array.isArray(value) ? value : {};
  } catch {
    return {};
  }
}

/** Another provider's call ids may hold characters, or be of a length, that this one rejects. */
export function portableId(id: string): string {
  return id.replace(/[^\w-]/g, "_").slice(-40);
}

/** Encodes list items for `jsonBody`. Half a surrogate pair would make an API reject the whole request. */
export function encodeItems(items: readonly unknown[]): Buffer {
  const wellFormed = (_key: string, value: unknown): unknown =>
    typeof value === "string" ? value.toWellFormed() : value;
  return Buffer.from(items.map((item) => `,${JSON.stringify(item, wellFormed)}`).join(""));
}

/** Encodes each message once, so that a step costs the same however long the conversation has grown. */
export function messageEncoder(toItems: (message: Message) => unknown[]): (message: Message) => Buffer {
  const encoded = new WeakMap<Message, Buffer>();
  return (message) => {
    const bytes = encoded.get(message) ?? encodeItems(toItems(message));
    encoded.set(message, bytes);
    return bytes;
  };
}

/** The JSON of `params`, with the encoded items as its last field. */
export function jsonBody(params: object, field: string, [first, ...rest]: Buffer[]): Buffer {
  const head = Buffer.from(`${JSON.stringify(params).slice(0, -1)},"${field}":[`);
  return Buffer.concat([head, ...(first ? [first.subarray(1)] : []), ...rest, Buffer.from("]}")]);
}

import type { IncomingHttpHeaders } from "node:http";

export type Api = "anthropic" | "openai-chat" | "openai-responses";

export interface ScriptedCall {
  name: string;
  /** A string is sent as it is, so it need not be JSON. */
  args?: object | string;
}

export interface ScriptedReply {
  text?: string;
  calls?: ScriptedCall[];
  /** Reasoning, which the server then insists on getting back unchanged. */
  thinking?: string;
  /** In the API's own words, such as `max_tokens` or `length`. */
  stop?: string;
  /** `input` includes `cached`. False sends none. Default: a token for every four characters. */
  usage?: { input: number; output: number; cached?: number } | false;
  /** Without a status, it arrives in mid-stream, after the text. */
  error?: { status?: number; type?: string; code?: string; message?: string; headers?: Record<string, string> };
  /** Breaks the connection (`reset`), or closes it as if all were well (`close`), before the reply's end. */
  drop?: "reset" | "close";
  /** Chat Completions only: the calls come with no id and no index. */
  bareCalls?: boolean;
}

export interface SeenMessage {
  role: "user" | "assistant" | "tool";
  text: string;
}

/** A request, alike in all three formats. */
export interface SeenRequest {
  api: Api;
  model: string;
  system: string;
  /** The tools' names. */
  tools: string[];
  messages: SeenMessage[];
  /** The first user message. */
  prompt: string;
  /** Everything since the model last spoke: the prompt, or the results of its calls. */
  last: string;
  /** How many times the model has spoken in this conversation. */
  step: number;
  // biome-ignore lint/suspicious/noExplicitAny: tests look into the raw request
  body: any;
  raw: string;
  headers: IncomingHttpHeaders;
}

/** What a format's server remembers having sent: for each call's id, what must come back with it. */
export type Issued = Map<string, { model: string; replay: unknown }>;

export interface Format {
  /** Throws where the real API would answer 400. */
  read(body: SeenRequest["body"], issued: Issued): Pick<SeenRequest, "system" | "tools" | "messages">;
  /** The reply's events. The last `closing` of them end it. */
  events(reply: ScriptedReply, model: string, issued: Issued): { events: object[]; closing: number };
  error(error: NonNullable<ScriptedReply["error"]>): object;
}

export function must(condition: unknown, complaint: string): asserts condition {
  if (!condition) throw new Error(complaint);
}

export function onlyKeys(object: object, allowed: string) {
  for (const key of Object.keys(object))
    must(allowed.split(" ").includes(key), `${key}: extra inputs are not permitted`);
}

export function checkTools(tools: { name: string; schema: { type?: string } }[] | undefined) {
  must(tools?.length !== 0, "tools: must not be empty");
  const names = (tools ?? []).map(({ name }) => name);
  for (const { name, schema } of tools ?? []) {
    must(/^[\w-]{1,64}$/.test(name), `tools: invalid name ${name}`);
    must(schema?.type === "object", `tools: the schema of ${name} must be an object`);
    must(!["anyOf", "oneOf", "allOf"].some((key) => key in schema), `tools: ${name} has a union at the top level`);
  }
  must(new Set(names).size === names.length, "tools: names must be unique");
  return names;
}

export const argumentsOf = ({ args = {} }: ScriptedCall) => (typeof args === "string" ? args : JSON.stringify(args));

/** In two pieces, as a stream would bring it. */
export const halves = (text = "") => [text.slice(0, text.length / 2), text.slice(text.length / 2)].filter(Boolean);

let issuedIds = 0;
export const newId = (prefix: string) => `${prefix}_${process.pid}x${++issuedIds}`;

// A model on loopback that says what a script tells it to, and rejects the requests that the real APIs reject.
//
//   const model = await scriptedModel([call("bash", { command: "ls" }), ({ last }) => `I saw ${last}`]);
//   const settings = { ...model.settings, workspaces: ... };
//
// It imports no test runner and keeps no process alive, so benchmarks can use it and nobody need close it.
import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { text as readText } from "node:stream/consumers";
import { anthropic } from "./scripted/anthropic.ts";
import { chat } from "./scripted/chat.ts";
import { responses } from "./scripted/responses.ts";
import type { Api, Format, Issued, ScriptedReply, SeenRequest } from "./scripted/types.ts";

export type { Api, ScriptedReply, SeenRequest };

/** A string is a reply with only text. */
type Answer = string | ScriptedReply;
type Answering = (request: SeenRequest) => Answer | Promise<Answer>;
/** One entry for each request, in order; or one function that answers them all. */
export type Script = (Answer | Answering)[] | Answering;

export const APIS: Api[] = ["anthropic", "openai-chat", "openai-responses"];

const ROUTES: Record<string, [Api, Format]> = {
  "/v1/messages": ["anthropic", anthropic],
  "/v1/chat/completions": ["openai-chat", chat],
  "/v1/responses": ["openai-responses", responses],
};

/** A reply that calls one tool. */
export function call(name: string, args: object | string = {}): ScriptedReply {
  return { calls: [{ name, args }] };
}

/** One reply that makes all of these calls. */
export function together(...replies: ScriptedReply[]): ScriptedReply {
  return { calls: replies.flatMap(({ calls = [] }) => calls) };
}

/** Never answers. */
export const silence: Answering = () => new Promise(() => {});

export interface ScriptOptions {
  /** The format that `settings` chooses; the server speaks all three. Default: `openai-chat`. */
  api?: Api;
  /** If given, any other key gets a 401. */
  key?: string;
  /** False keeps `requests` empty, for long benchmarks. */
  record?: boolean;
}

export async function scriptedModel(script: Script, { api = "openai-chat", key, record = true }: ScriptOptions = {}) {
  const requests: SeenRequest[] = [];
  /** Why each rejected request was rejected. */
  const rejections: string[] = [];
  const issued: Issued = new Map();
  let answered = 0;

  async function answer(request: SeenRequest): Promise<ScriptedReply> {
    if (record) requests.push(request);
    const entry = typeof script === "function" ? script : script[answered++];
    if (entry === undefined) throw new Error(`the script has no reply ${answered}, to: ${request.last.slice(0, 300)}`);
    const given = typeof entry === "function" ? await entry(request) : entry;
    const reply = typeof given === "string" ? { text: given } : given;
    const usage = { input: Math.ceil(request.raw.length / 4), output: Math.ceil(JSON.stringify(reply).length / 4) };
    return { usage, ...reply };
  }

  async function serve(incoming: IncomingMessage, response: ServerResponse) {
    const route = ROUTES[incoming.url ?? ""];
    if (!route) return void response.writeHead(404).end();
    const [requestApi, format] = route;
    const { headers } = incoming;
    try {
      const raw = await readText(incoming);
      if (key && (headers["x-api-key"] ?? headers.authorization?.slice("Bearer ".length)) !== key) {
        return refuse(response, format, { status: 401, type: "authentication_error", message: "invalid key" });
      }
      const request = readRequest(raw, format, issued);
      const reply = await answer({ ...request, api: requestApi, headers });
      if (reply.error?.status) return refuse(response, format, reply.error);
      stream(response, format, reply, format.events(reply, request.model, issued));
    } catch (error) {
      rejections.push((error as Error).message);
      refuse(response, format, { status: 400, type: "invalid_request_error", message: (error as Error).message });
    }
  }

  const server = createServer(serve).on("connection", (socket) => socket.unref());
  await once(server.listen(0, "127.0.0.1").unref(), "listening");
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`;
  return {
    url,
    /** To spread into a worker's settings. */
    settings: { model: "scripted/model", providers: { scripted: { api, base_url: url } } },
    /** The same, for the top of a settings file. */
    toml: `model = "scripted/model"\nproviders.scripted = { api = "${api}", base_url = "${url}" }\n`,
    requests,
    rejections,
    close() {
      server.close().closeAllConnections();
    },
  };
}

function readRequest(raw: string, format: Format, issued: Issued): Omit<SeenRequest, "api" | "headers"> {
  const body = JSON.parse(raw);
  if (/(?<!\\)\\ud[89a-f]/.test(raw)) throw new Error("the body is not valid JSON: a lone surrogate");
  const { system, tools, messages } = format.read(body, issued);
  const since = messages.slice(messages.findLastIndex(({ role }) => role === "assistant") + 1);
  const last = since.map(({ text }) => text).join("\n");
  const step = messages.filter(({ role }) => role === "assistant").length;
  return { model: body.model, system, tools, messages, prompt: messages[0].text, last, step, body, raw };
}

function refuse(response: ServerResponse, format: Format, error: NonNullable<ScriptedReply["error"]>) {
  response.writeHead(error.status ?? 500, { "content-type": "application/json", ...error.headers });
  response.end(JSON.stringify(format.error({ message: "scripted failure", ...error })));
}

function stream(response: ServerResponse, format: Format, reply: ScriptedReply, made: ReturnType<Format["events"]>) {
  const whole = !reply.error && !reply.drop;
  const events = whole ? made.events : made.events.slice(0, -made.closing);
  if (reply.error) events.push(format.error({ message: "scripted failure", ...reply.error }));
  const frames = events.map((event: { type?: string }) => {
    return `${event.type ? `event: ${event.type}\n` : ""}data: ${JSON.stringify(event)}\n\n`;
  });
  if (whole && format === chat) frames.push("data: [DONE]\n\n");
  response.writeHead(200, { "content-type": "text/event-stream" });
  if (reply.drop === "reset") response.write(frames.join(""), () => response.destroy());
  else response.end(frames.join(""));
}

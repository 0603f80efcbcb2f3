import { OpenAI } from "openai/client";
import { httpFetch } from "./http-fetch.ts";
import { type Endpoint, JSON_CONTENT } from "./wire.ts";

/** Takes nothing from the process's environment. */
export class OpenAiClient extends OpenAI {
  constructor({ baseUrl, key, headers, idleMs }: Endpoint) {
    super({
      baseURL: baseUrl,
      apiKey: key ?? "none",
      adminAPIKey: null,
      organization: null,
      project: null,
      webhookSecret: null,
      maxRetries: 0,
      timeout: idleMs,
      logLevel: "off",
      fetch: httpFetch(idleMs),
    });
    this._options.defaultHeaders = { ...(key === undefined && { authorization: null }), ...headers };
  }

  async events<Event>(path: string, body: Buffer, signal: AbortSignal): Promise<AsyncIterable<Event>> {
    return this.post(path, { body, headers: JSON_CONTENT, stream: true, signal, __security: { bearerAuth: true } });
  }
}

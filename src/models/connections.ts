import PQueue from "p-queue";
import { InputError, messageOf } from "../base/errors.ts";
import type { Log } from "../base/log.ts";
import { backoffMs, retry } from "../base/retry.ts";
import { rootCauseOf } from "../base/root-cause.ts";
import { type Api, factsAbout } from "./catalog.ts";
import { withFallback } from "./fallback.ts";
import type { Completion, Model, ModelRequest } from "./model.ts";
import { type ApiFailure, faultOf, ModelError, type ModelFault, retryAfterMs } from "./model-error.ts";
import { findProvider, keyVariables, type Provider, type ProviderSources, splitModelName } from "./providers.ts";
import { costOf, estimateInputTokens, estimateMessageTokens, type Price } from "./usage.ts";
import type { Endpoint, Wire, WireReply } from "./wire.ts";

const BACKOFF = { firstMs: 500, maxMs: 30_000 };
/** A provider that asks for a longer wait is as good as down. */
const LONGEST_RETRY_AFTER_MS = 5 * 60_000;
const LONGEST_QUOTE = 600;

const WIRES: Record<Api, () => Promise<(endpoint: Endpoint) => Wire>> = {
  anthropic: async () => (await import("./anthropic-wire.ts")).anthropicWire,
  "openai-chat": async () => (await import("./chat-wire.ts")).chatWire,
  "openai-responses": async () => (await import("./responses-wire.ts")).responsesWire,
};

/** The worker's links to providers: their clients, their queues and the retry loop. */
export class Connections {
  readonly #sources: ProviderSources & { log: Log };
  readonly #models = new Map<string, Model>();
  readonly #queues = new Map<string, PQueue>();
  readonly #wires = new Map<string, { madeFor: string; wire: Wire }>();

  constructor(sources: ProviderSources & { log: Log }) {
    this.#sources = sources;
  }

  model(name: string): Model {
    let model = this.#models.get(name);
    if (!model) {
      const fallback = this.#sources.settings.fallback_model;
      model = this.#connect(name);
      if (fallback && fallback !== name) model = withFallback(model, this.model(fallback), this.#sources.log);
      this.#models.set(name, model);
    }
    return model;
  }

  #connect(name: string): Model {
    const { contextTokens, maxOutputTokens, price } = factsAbout(name, this.#sources.settings.models);
    const complete = async (request: ModelRequest): Promise<Completion> => {
      const most = Math.min(request.maxOutputTokens ?? maxOutputTokens, maxOutputTokens);
      return withUsage(await this.#sendWithCurrentKey(name, { ...request, maxOutputTokens: most }), request, price);
    };
    return { name, contextTokens, maxOutputTokens, complete };
  }

  async #sendWithCurrentKey(name: string, request: Parameters<Wire>[0]): Promise<WireReply> {
    const provider = await this.#providerOf(name);
    try {
      return await this.#send(name, provider, request);
    } catch (error) {
      if (!(error instanceof ModelError) || error.fault !== "key") throw error;
      // The key may have been rotated since it was read.
      await this.#sources.keys.reload().catch((cause: unknown) => {
        throw new ModelError("key", `${error.message} Reading the keys again failed too: ${messageOf(cause)}`);
      });
      const reloaded = await this.#providerOf(name);
      if (reloaded.key === provider.key) throw error;
      return this.#send(name, reloaded, request);
    }
  }

  async #providerOf(model: string): Promise<Provider> {
    const provider = await findProvider(splitModelName(model).provider, this.#sources);
    if (typeof provider === "string") throw new InputError(`The model ${model} can't be used. ${provider}`);
    return provider;
  }

  async #send(name: string, provider: Provider, request: Parameters<Wire>[0]): Promise<WireReply> {
    const wire = await this.#wire(name, provider);
    const queue = this.#queues.get(provider.name) ?? new PQueue({ concurrency: provider.concurrency });
    this.#queues.set(provider.name, queue);
    const { signal } = request;

    const pauseMs = (error: unknown, failures: number): number | undefined => {
      if (faultOf(error as ApiFailure) !== "transient" || failures > provider.retries) return undefined;
      const pause = retryAfterMs(error as ApiFailure) ?? backoffMs(failures, BACKOFF);
      if (pause > LONGEST_RETRY_AFTER_MS) return undefined;
      const notice = `${name}: ${quote(error, provider)}. Trying again in ${(pause / 1000).toFixed(1)} s.`;
      this.#sources.log.warn(notice);
      request.onRetry?.(notice);
      return pause;
    };
    return retry(() => queue.add(() => wire(request), { signal }), pauseMs, signal).catch((error: unknown) => {
      signal.throwIfAborted();
      throw this.#explain(error, name, provider);
    });
  }

  async #wire(name: string, provider: Provider): Promise<Wire> {
    const { api, base_url: baseUrl, key, headers } = provider;
    const madeFor = JSON.stringify([baseUrl, key, headers]);
    const known = this.#wires.get(name);
    if (known?.madeFor === madeFor) return known.wire;
    const facts = factsAbout(name, this.#sources.settings.models);
    const idleMs = Math.ceil(provider.idle_seconds * 1000);
    const wire = (await WIRES[api]())({ ...facts, ...splitModelName(name), name, baseUrl, key, headers, idleMs });
    this.#wires.set(name, { madeFor, wire });
    return wire;
  }

  #explain(error: unknown, name: string, provider: Provider): ModelError {
    const { settings, keys } = this.#sources;
    const said = quote(error, provider);
    const where = `${provider.name} at ${new URL(provider.base_url).host}`;
    const addKey = keys.howToAdd(provider.name, keyVariables(provider.name, settings));
    const messages: Record<ModelFault, string> = {
      key: `${where} ${provider.key ? "rejected the key" : "wants a key"} (${said}). ${addKey}`,
      model: `${where} does not know the model "${splitModelName(name).id}" (${said}). Check the model's name and the provider's base_url.`,
      spend_limit: `${where} has reached a spend limit or has no credit (${said}). Raise it there, or set fallback_model.`,
      too_long: `The request is too long for ${name} (${said}). Give its real context_tokens under [models."${name}"].`,
      transient: `${where} is not answering (${said}). Check that it is up, or set fallback_model.`,
      request: `${where} refused the request for ${name} (${said}). Check the key, the model's name and [models."${name}"].`,
    };
    const fault = faultOf(error as ApiFailure);
    const explained = new ModelError(fault, messages[fault], (error as ApiFailure).error?.n_ctx);
    const isRateLimit = fault === "transient" && (error as ApiFailure).status === 429;
    if (isRateLimit) explained.rateLimit = { retryAfterMs: retryAfterMs(error as ApiFailure) };
    return explained;
  }
}

function quote(error: unknown, provider: Provider): string {
  const text = rootCauseOf(error);
  return (provider.key ? text.replaceAll(provider.key, "[redacted]") : text).slice(0, LONGEST_QUOTE).replace(/\.$/, "");
}

function withUsage(
  { message, stop, ...reply }: WireReply,
  request: ModelRequest,
  price: Price | undefined,
): Completion {
  const tokens = reply.tokens ?? {
    inputTokens: estimateInputTokens(request),
    outputTokens: estimateMessageTokens(message),
    cacheReadTokens: 0,
    cacheWriteTokens: 0,
  };
  const costUsd = reply.costUsd ?? costOf(tokens, price);
  return { message, stop, usage: { calls: 1, ...tokens, costUsd, ...(!reply.tokens && { estimated: true }) } };
}

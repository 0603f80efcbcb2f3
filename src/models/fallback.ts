import type { Log } from "../base/log.ts";
import type { Completion, Model } from "./model.ts";
import { ModelError } from "./model-error.ts";

/** Without a rest, every step would sit through all the retries of a provider that is down. */
const REST_MS = 5 * 60_000;

/** Turns to `fallback` when `first` is down or out of credit. A wrong key or name is the operator's to fix. */
export function withFallback(first: Model, fallback: Model, log: Log): Model {
  let restsUntil = 0;
  const current = (): Model => (Date.now() < restsUntil ? fallback : first);
  return {
    name: first.name,
    get contextTokens(): number {
      return current().contextTokens;
    },
    get maxOutputTokens(): number {
      return current().maxOutputTokens;
    },
    async complete(request): Promise<Completion> {
      if (current() === fallback) return fallback.complete(request);
      try {
        return await first.complete(request);
      } catch (error) {
        if (!(error instanceof ModelError) || (error.fault !== "transient" && error.fault !== "spend_limit"))
          throw error;
        restsUntil = Date.now() + REST_MS;
        const notice = `Turning to ${fallback.name}. ${error.message}`;
        log.warn(notice);
        request.onRetry?.(notice);
        return fallback.complete(request);
      }
    },
  };
}

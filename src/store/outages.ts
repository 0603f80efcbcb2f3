import { Unavailable } from "../base/errors.ts";
import { backoffMs, retry } from "../base/retry.ts";

/** Waits out a database that is down. For reads, and for writes that are safe to make twice. */
export function whenStoreIsUp<Result>(query: () => Promise<Result>, signal: AbortSignal): Promise<Result> {
  const isOutage = (error: unknown): boolean => error instanceof Unavailable && error.reason === "STORE_UNAVAILABLE";
  return retry(
    query,
    (error, failures) => (isOutage(error) ? backoffMs(failures, { firstMs: 50, maxMs: 1000 }) : undefined),
    signal,
  );
}

import { setMaxListeners } from "node:events";

/** For signals that parallel work shares. With the usual 0 for no limit, fetch throws on Node 20. */
export function allowManyListeners(...signals: AbortSignal[]): void {
  setMaxListeners(Number.POSITIVE_INFINITY, ...signals);
}

/**
 * Runs `work` with a controller of its own, which follows `outers` until the work has ended. Node 20's `AbortSignal.any`
 * would keep every listener that is left on it for good, and lets the collector take a timeout before it fires.
 */
export async function following<Result>(
  outers: readonly AbortSignal[],
  work: (own: AbortController) => Promise<Result>,
): Promise<Result> {
  const own = new AbortController();
  const follow = (): void => own.abort(outers.find(({ aborted }) => aborted)?.reason);
  allowManyListeners(own.signal, ...outers);
  for (const outer of outers) outer.addEventListener("abort", follow);
  if (outers.some(({ aborted }) => aborted)) follow();
  try {
    return await work(own);
  } finally {
    for (const outer of outers) outer.removeEventListener("abort", follow);
  }
}

/** Stops `work` after `seconds`, or when `outer` fires. Its signal also fires afterwards, which drops an unread body. */
export function withDeadline<Result>(
  outer: AbortSignal,
  seconds: number,
  work: (signal: AbortSignal) => Promise<Result>,
): Promise<Result> {
  return following([outer], async (own) => {
    const timer = setTimeout(() => own.abort(new Error(`Gave up after ${seconds} s.`)), seconds * 1000);
    try {
      return await work(own.signal);
    } catch (error) {
      throw own.signal.aborted ? own.signal.reason : error;
    } finally {
      clearTimeout(timer);
      own.abort();
    }
  });
}

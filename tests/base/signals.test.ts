import { getEventListeners, once } from "node:events";
import { setImmediate as nextTurn, setTimeout as sleep } from "node:timers/promises";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { expect, test } from "vitest";
import { following, withDeadline } from "../../src/base/signals.ts";

setFlagsFromString("--expose-gc");
const collect = () => nextTurn().then(runInNewContext("gc"));

test("a deadline outlasts a garbage collection", async () => {
  const waiting = withDeadline(new AbortController().signal, 0.2, (signal) => sleep(600_000, undefined, { signal }));
  await Promise.all([expect(waiting).rejects.toThrow("Gave up after 0.2 s."), collect()]);
});

test("work follows a signal that fires, or has fired, with its reason", async () => {
  const [quiet, loud] = [new AbortController(), new AbortController()];
  const outers = [quiet.signal, loud.signal];
  const heard = following(outers, ({ signal }) => once(signal, "abort").then(() => signal.reason));
  loud.abort("stop");
  expect([await heard, await following(outers, async ({ signal }) => signal.reason)]).toEqual(["stop", "stop"]);
});

test("nothing is kept of work that has ended, even if it left a listener", async () => {
  const outer = new AbortController().signal;
  const kept = await following([outer], async ({ signal }) => {
    signal.addEventListener("abort", () => {});
    return new WeakRef(signal);
  });
  expect(getEventListeners(outer, "abort")).toEqual([]);
  // The poll holds its last value, which must not be the signal.
  await expect.poll(() => collect().then(() => kept.deref() === undefined)).toBe(true);
});

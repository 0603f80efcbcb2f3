import { setFlagsFromString } from "node:v8";

const SIDE_BY_SIDE = 3;

/** The heap is the process's, so this count is too. */
let running = 0;

/**
 * Agents or model calls that run side by side always have objects in flight, and V8 answers by growing its young generation to 32 MB,
 * which makes them no faster. This holds it where it is until the result is called. It can't be held for good: V8
 * rejects cached code while a flag differs, and the worker's quick start rests on that cache.
 */
export function holdYoungGeneration(): () => void {
  if (++running === SIDE_BY_SIDE) setFlagsFromString("--semi-space-growth-factor=1");
  return () => {
    if (running-- === SIDE_BY_SIDE) setFlagsFromString("--semi-space-growth-factor=2");
  };
}

/**
 * Gives the garbage of start-up, about 6 MB, back to the system. V8 would keep it until the worker got busy. This
 * session is inside the process and opens no port; it is the one way to ask that needs no V8 flag.
 */
export async function releaseMemory(): Promise<void> {
  const session = new (await import("node:inspector/promises")).Session();
  session.connect();
  await session.post("HeapProfiler.collectGarbage");
  // Disconnecting from inside the answer's callback would deadlock.
  await new Promise(setImmediate);
  session.disconnect();
}

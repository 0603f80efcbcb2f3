import type { ReasoningBank } from "./memory/bank/reasoning-bank.ts";
import type { Lessons } from "./memory/lessons.ts";
import type { SharedMemory } from "./memory/shared-memory.ts";
import { createWorker, type WorkerOptions } from "./worker.ts";

/** A workspace's pattern bank, with its shared memory and its lessons. */
export type OpenReasoningBank = ReasoningBank & { memory: SharedMemory; lessons: Lessons; close(): Promise<void> };

/** Opens the store that a worker with these options would use. `workspace` may be left out where there is only one. */
export async function openReasoningBank({
  workspace,
  ...options
}: WorkerOptions & { workspace?: string } = {}): Promise<OpenReasoningBank> {
  const worker = await createWorker(options);
  try {
    const { bank, memory, lessons } = await worker.knowledge(workspace);
    return Object.assign(await bank(), { memory, lessons, close: () => worker.close() });
  } catch (error) {
    await worker.close();
    throw error;
  }
}

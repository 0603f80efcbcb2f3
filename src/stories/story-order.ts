/** Anything that can be scheduled. */
export interface Job {
  id: string;
  /** The lowest goes first, and among equals the one listed first. */
  priority: number;
  dependsOn: readonly string[];
}

export const byPriority = <J extends Job>(jobs: readonly J[]): J[] => jobs.toSorted((a, b) => a.priority - b.priority);

/** The order in which the jobs would start one at a time, if all passed. Any that could never start is left out. */
export function startOrder<J extends Job>(jobs: readonly J[], passed: Iterable<string> = []): J[] {
  const done = new Set(passed);
  const pending = byPriority(jobs);
  const order: J[] = [];
  for (;;) {
    const index = pending.findIndex(({ dependsOn }) => dependsOn.every((id) => done.has(id)));
    const [next] = index < 0 ? [] : pending.splice(index, 1);
    if (!next) return order;
    order.push(next);
    done.add(next.id);
  }
}

/** The ids along a cycle, with the first repeated at the end; empty if there is none. Every dependency must be a job. */
export function findCycle(jobs: readonly Job[]): string[] {
  const stuck = new Map(jobs.map((job) => [job.id, job]));
  for (const { id } of startOrder(jobs)) stuck.delete(id);
  const path = new Set<string>();
  let [id] = stuck.keys();
  while (id !== undefined && !path.has(id)) {
    path.add(id);
    id = stuck.get(id)?.dependsOn.find((other) => stuck.has(other));
  }
  return id === undefined ? [] : [...[...path].slice([...path].indexOf(id)), id];
}

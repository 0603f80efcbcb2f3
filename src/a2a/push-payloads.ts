import type { ArtifactEvent, LoggedEvent } from "../tasks/events.ts";

/** The fewest events that leave a receiver knowing what the burst would have: one per artifact, then the last status. */
export function mergeBurst(burst: LoggedEvent[]): LoggedEvent[] {
  const artifacts = new Map<string, LoggedEvent<ArtifactEvent>>();
  for (const { seq, event } of burst) {
    if (event.kind !== "artifact") continue;
    const earlier = artifacts.get(event.name);
    if (earlier && event.append) earlier.event.parts.push(...event.parts);
    else artifacts.set(event.name, { seq, event: { ...event, parts: [...event.parts] } });
  }
  const lastStatus = burst.findLast(({ event }) => event.kind === "status");
  return [...artifacts.values(), ...(lastStatus ? [lastStatus] : [])];
}

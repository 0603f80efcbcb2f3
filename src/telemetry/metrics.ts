import { Counter, Gauge, Registry } from "prom-client";
import type { Telemetry } from "../base/telemetry.ts";
import type { Store } from "../store/store.ts";
import type { SlotPool } from "../tasks/slots.ts";

const COUNTERS: Record<string, [help: string, ...labels: string[]]> = {
  tasks_ended: ["Tasks that ended in this process.", "skill", "state"],
  steps: [
    "Skill runs, model calls, tool calls, gates, commands, navigation questions and handoffs.",
    "kind",
    "name",
    "outcome",
  ],
  step_seconds: ["The time that those took.", "kind", "name"],
  tokens: ["Tokens used. Input leaves out what was read from the cache.", "model", "type"],
  cost_usd: ["The cost of the calls whose price is known.", "model"],
  unpriced_calls: ["Model calls whose price is not known.", "model"],
  language_server_starts: ["Language servers started. Less the exits, those running.", "server"],
  language_server_exits: ["Language servers that have ended.", "server"],
};

/** The worker's metrics now, in Prometheus's text format. */
export async function renderMetrics({
  telemetry,
  store,
  slots,
}: {
  telemetry: Telemetry;
  store: Store;
  slots: SlotPool;
}): Promise<string> {
  const registry = new Registry();
  const registers = [registry];
  const gauge = (name: string, help: string, ...labelNames: string[]): Gauge =>
    new Gauge({ name, help, labelNames, registers });
  for (const [name, [help, ...labelNames]] of Object.entries(COUNTERS)) {
    const counter = new Counter({ name: `codetether_${name}_total`, help, labelNames, registers });
    for (const [labels, total] of telemetry.totals.get(name) ?? []) counter.labels(...labels.split("\n")).inc(total);
  }

  const stored = gauge("codetether_tasks", "Tasks in the store, by state. Those submitted are the queue.", "state");
  for (const state of ["submitted", "working", "input_required"]) stored.set({ state }, 0);
  for (const { state, total } of await store.tasks.counts()) stored.inc({ state: state.toLowerCase() }, total);
  gauge("codetether_slots", "worker.concurrency.").set(slots.size);
  gauge("codetether_slots_free", "Slots that no agent loop holds.").set(slots.free);
  if (store.fleet)
    gauge("codetether_replicas", "Live replicas.").set(
      store.fleet.presence.replicas.filter(({ profile }) => profile).length,
    );

  const { rss, heapUsed } = process.memoryUsage();
  const { user, system } = process.cpuUsage();
  gauge("process_resident_memory_bytes", "Resident memory.").set(rss);
  gauge("nodejs_heap_size_used_bytes", "JavaScript heap in use.").set(heapUsed);
  new Counter({ name: "process_cpu_seconds_total", help: "User and system CPU time.", registers }).inc(
    (user + system) / 1e6,
  );
  return registry.metrics();
}

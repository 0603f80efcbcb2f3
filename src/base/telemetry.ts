export type Attributes = Record<string, string | number | boolean | undefined>;

/** A piece of work worth counting and tracing. */
export interface Step<Result> {
  kind: "task" | "model" | "tool" | "gate" | "command" | "navigation" | "handoff";
  /** From a short list, such as the skills' or the tools' names, because it becomes a metric's label. */
  name: string;
  attributes?: Attributes;
  /** For a task: its caller's `traceparent`. Other steps hang from the step that they run in. */
  parent?: string | undefined;
  /** The outcome's name, where a result can be other than "ok", and more attributes for the span. */
  describe?(result: Result): Attributes & { outcome?: string };
}

export interface Tracer {
  span<Result>(step: Step<Result>, work: () => Promise<Result>): Promise<Result>;
  traceparent(): string | undefined;
  close(): Promise<void>;
}

/** Counts what the worker does, for /metrics, and traces it once a tracer is set. */
export class Telemetry {
  /** Running totals, by metric and then by its label values, joined with newlines. */
  readonly totals = new Map<string, Map<string, number>>();
  tracer: Tracer | undefined;

  add(metric: string, labels: string[], amount = 1): void {
    const series = this.totals.get(metric) ?? new Map<string, number>();
    const key = labels.join("\n");
    this.totals.set(metric, series.set(key, (series.get(key) ?? 0) + amount));
  }

  async observe<Result>(step: Step<Result>, work: () => Promise<Result>): Promise<Result> {
    const started = performance.now();
    let outcome = "error";
    try {
      const result = await (this.tracer ? this.tracer.span(step, work) : work());
      outcome = step.describe?.(result).outcome ?? "ok";
      return result;
    } finally {
      this.add("steps", [step.kind, step.name, outcome]);
      this.add("step_seconds", [step.kind, step.name], (performance.now() - started) / 1000);
    }
  }

  /** The header that makes a call to another agent part of the current trace. */
  traceparent(): string | undefined {
    return this.tracer?.traceparent();
  }
}

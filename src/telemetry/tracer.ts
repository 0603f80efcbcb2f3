import { AsyncLocalStorage } from "node:async_hooks";
import {
  type Context,
  defaultTextMapGetter,
  defaultTextMapSetter,
  ROOT_CONTEXT,
  SpanKind,
  SpanStatusCode,
  trace,
} from "@opentelemetry/api";
import { W3CTraceContextPropagator } from "@opentelemetry/core";
import { OTLPTraceExporter } from "@opentelemetry/exporter-trace-otlp-http";
import { resourceFromAttributes } from "@opentelemetry/resources";
import { BasicTracerProvider, BatchSpanProcessor } from "@opentelemetry/sdk-trace-base";
import { messageOf } from "../base/errors.ts";
import type { Redactor } from "../base/redactor.ts";
import type { Step, Tracer } from "../base/telemetry.ts";
import { atMost } from "../base/timers.ts";

const KINDS: Record<string, SpanKind> = { task: SpanKind.SERVER, model: SpanKind.CLIENT, handoff: SpanKind.CLIENT };

/** Sends spans to an OTLP/HTTP collector. It registers nothing globally, so a host program keeps its own tracing. */
export function createTracer(url: string, serviceName: string, redactor: Redactor): Tracer {
  const provider = new BasicTracerProvider({
    resource: resourceFromAttributes({ "service.name": serviceName }),
    spanProcessors: [new BatchSpanProcessor(new OTLPTraceExporter({ url }))],
  });
  const tracer = provider.getTracer("codetether-worker");
  const propagator = new W3CTraceContextPropagator();
  const current = new AsyncLocalStorage<Context>();

  return {
    async span<Result>(
      { kind, name, attributes, parent, describe }: Step<Result>,
      work: () => Promise<Result>,
    ): Promise<Result> {
      const around =
        kind === "task"
          ? propagator.extract(ROOT_CONTEXT, { traceparent: parent }, defaultTextMapGetter)
          : (current.getStore() ?? ROOT_CONTEXT);
      const span = tracer.startSpan(`${kind} ${name}`, { kind: KINDS[kind], attributes }, around);
      try {
        const result = await current.run(trace.setSpan(around, span), work);
        span.setAttributes(describe?.(result) ?? {});
        return result;
      } catch (error) {
        span.setStatus({ code: SpanStatusCode.ERROR, message: redactor.scrub(messageOf(error)).slice(0, 500) });
        throw error;
      } finally {
        span.end();
      }
    },
    traceparent(): string | undefined {
      const headers: { traceparent?: string } = {};
      propagator.inject(current.getStore() ?? ROOT_CONTEXT, headers, defaultTextMapSetter);
      return headers.traceparent;
    },
    // A collector that is down must not hold up the worker's exit.
    close: () =>
      atMost(
        2000,
        provider.shutdown().catch(() => undefined),
      ),
  };
}

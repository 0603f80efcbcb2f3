// Runs inside the interpreter, which is given this function's source. It can use nothing from outside its own body.
import type { GuestContext } from "./guest-context.ts";
import type { Host } from "./host-functions.ts";
import type { Answer, JsonSchema, Settled } from "./protocol.ts";
import type { CellRequest } from "./sub-requests.ts";

/** How the thread drives the interpreter. */
export interface Guest {
  /** Reports a cell's value or error when its promise settles. */
  watch(cell: Promise<{ value: unknown }>): void;
  /** Takes the JSON of `[id, settled]`. */
  settle(reply: string): void;
}

/** Defines the REPL's global names. */
export function guestGlobals(host: Host, { context, isPart, isHit, optionsOf }: GuestContext): Guest {
  const MOST_FAILURES = 8;
  const { chunkBytes, lanes } = host("limits");
  const waiting = new Map<number, (settled: Settled) => void>();
  type Options = { schema: JsonSchema | undefined };

  function plain(_key: string, value: unknown): unknown {
    if (value instanceof Promise) throw new TypeError("A value is still a promise. Put await before the call.");
    if (value instanceof Map) return Object.fromEntries(value);
    if (value instanceof Set) return [...value];
    return typeof value === "bigint" || value instanceof RegExp || value instanceof Error ? String(value) : value;
  }

  /** A value as a person or a model would want to read it. */
  function show(value: unknown): string {
    if (typeof value === "function") return `[function ${value.name}: call it]`;
    if (typeof value !== "object" || value === null || isHit(value) || value instanceof Error) return String(value);
    // What search finds is there to be read and cited.
    if (isPart(value) && "score" in value) return host("labelled", value.spans, true).trimEnd();
    const isList = Array.isArray(value) && value.length > 0;
    const isRow = (item: unknown): boolean => Array.isArray(item) && item.length === 2 && typeof item[0] === "string";
    const inLines =
      isList && value.every((item) => typeof item === "string" || isHit(item) || isPart(item) || isRow(item));
    return inLines
      ? value.map((item) => (isRow(item) ? JSON.stringify(item, plain) : show(item))).join("\n")
      : JSON.stringify(value, plain);
  }

  function textOf(value: unknown): string {
    const text = isPart(value) ? String(value) : show(value);
    if (value === undefined || !text.trim()) throw new TypeError("A prompt is empty.");
    return text;
  }

  function ask(request: CellRequest): Promise<unknown> {
    return new Promise((resolve, reject) => {
      waiting.set(host("ask", request), (settled) => {
        if (!("failure" in settled)) resolve(settled.value);
        else reject(Object.assign(new Error(settled.failure.message), { fatal: settled.failure.fatal }));
      });
    });
  }

  /** In order. If any call fails, so does the batch, and its error carries the results that there are. */
  async function batch(requests: CellRequest[], bytes: number): Promise<unknown[]> {
    await ask({ type: "batch", calls: requests.length, bytes });
    const results = new Array(requests.length);
    const failures: { index: number; message: string }[] = [];
    let [next, done, stopped] = [0, 0, false];
    async function lane(): Promise<void> {
      while (next < requests.length && !stopped) {
        const index = next++;
        try {
          results[index] = await ask(requests[index] as CellRequest);
          done++;
        } catch (error) {
          const { message, fatal } = error as Error & { fatal?: boolean };
          stopped = failures.push({ index, message }) >= MOST_FAILURES || fatal === true || stopped;
        }
      }
    }
    await Promise.all(Array.from({ length: Math.min(lanes, requests.length) }, lane));
    const [first] = failures;
    if (!first) return results;
    const message =
      `Only ${done} of ${requests.length} sub-calls succeeded. Call ${first.index} failed: ${first.message}\n` +
      "Running the batch again pays only for the rest. This error's `results` has holes where they belong.";
    throw Object.assign(new Error(message), { results, failures });
  }

  function listOf(items: unknown, usage: string): unknown[] {
    if (typeof items === "object" && items !== null && Symbol.iterator in items) return [...(items as unknown[])];
    throw new TypeError(`The first argument is an array: ${usage}.`);
  }

  async function llm(prompt: unknown, given?: unknown): Promise<unknown> {
    const { schema } = optionsOf<Options>("llm", given, { schema: undefined });
    return ask({ type: "llm", prompt: textOf(prompt), schema });
  }

  async function llmBatch(prompts: unknown, given?: unknown): Promise<unknown[]> {
    const { schema } = optionsOf<Options>("llmBatch", given, { schema: undefined });
    const texts = listOf(prompts, "llmBatch(prompts)").map(textOf);
    const requests = texts.map((prompt): CellRequest => ({ type: "llm", prompt, schema }));
    return batch(
      requests,
      texts.reduce((sum, { length }) => sum + length, 0),
    );
  }

  async function llmMap(items: unknown, instruction: unknown, given?: unknown): Promise<unknown[]> {
    const { schema, numbered } = optionsOf("llmMap", given, { schema: undefined, numbered: false });
    if (typeof instruction !== "string") throw new TypeError("The second argument is an instruction, as a string.");
    let bytes = 0;
    const requests = listOf(items, "llmMap(context.chunks(), instruction)").map((item): CellRequest => {
      const material = isPart(item) ? { spans: item.spans, numbered } : { text: show(item) };
      bytes += instruction.length + (material.text?.length ?? (item as { size: number }).size);
      return { type: "llm", prompt: instruction, schema, ...material };
    });
    return batch(requests, bytes);
  }

  async function llmReduce(items: unknown, instruction: unknown, given?: unknown): Promise<unknown> {
    const options = optionsOf<Options>("llmReduce", given, { schema: undefined });
    let level = listOf(items, "llmReduce(results, instruction)");
    if (level.length === 0) throw new TypeError("There is nothing to combine.");
    do {
      const groups: string[][] = [];
      let size = Number.POSITIVE_INFINITY;
      for (const text of level.map((item) => (isPart(item) ? String(item) : show(item)))) {
        // Two or more to a group, so that every level is smaller than the last.
        if (size + text.length > chunkBytes && groups.at(-1)?.length !== 1) {
          groups.push([]);
          size = 0;
        }
        groups.at(-1)?.push(text);
        size += text.length;
      }
      level = await llmMap(
        groups.map((group) => group.join("\n\n---\n\n")),
        instruction,
        options,
      );
    } while (level.length > 1);
    return level[0];
  }

  async function rlm(question: unknown, part: unknown = context, given?: unknown): Promise<unknown> {
    const { schema, cite } = optionsOf("rlm", given, { schema: undefined, cite: false });
    const parts = [part].flat();
    const material =
      parts.length > 0 && parts.every(isPart) ? { spans: parts.flatMap(({ spans }) => spans) } : { text: show(part) };
    const result = (await ask({ type: "rlm", question: textOf(question), schema, ...material })) as Answer;
    return cite ? result : result.answer;
  }

  function submit(answer: unknown, citations: unknown = []): void {
    const exact = (key: string, value: unknown): unknown => {
      if (typeof value === "number" && !Number.isFinite(value)) throw new TypeError(`The answer holds ${value}.`);
      return plain(key, value);
    };
    const json = JSON.stringify(answer, exact);
    if (json === undefined || json === '""') throw new TypeError("The answer is empty. Give text, or a JSON value.");
    const claims = (citations as { citations?: unknown } | null)?.citations ?? citations ?? [];
    host("submit", JSON.parse(json), [claims].flat(2));
  }

  const print = (...values: unknown[]): void => void host("print", values.map(show).join(" "));
  const console = { log: print, info: print, warn: print, error: print, debug: print, table: print };
  for (const [name, value] of Object.entries({
    context,
    llm,
    llmBatch,
    llmMap,
    llmReduce,
    rlm,
    print,
    submit,
    console,
  })) {
    Object.defineProperty(globalThis, name, { value });
  }

  // A cell that is run again after a restart must draw the same sample, or its sub-calls would be paid for twice.
  let seed = 1;
  Math.random = () => {
    seed = (seed * 48271) % 2147483647;
    return (seed - 1) / 2147483646;
  };

  return {
    async watch(cell): Promise<void> {
      try {
        const value = await (await cell).value;
        host("end", value === undefined ? undefined : show(value), undefined);
      } catch (error) {
        const stack = error instanceof Error ? error.stack : "";
        host("end", undefined, { message: show(error), stack });
      }
    },
    settle(reply): void {
      const [id, settled] = JSON.parse(reply) as [number, Settled];
      waiting.get(id)?.(settled);
      waiting.delete(id);
    },
  };
}

import { messageOf } from "../../base/errors.ts";
import { describeSize, merged, type Span, sizeOf } from "../text/spans.ts";
import type { ContextFunctions } from "./context-functions.ts";
import type { JsonSchema, Settled, Setup, SubRequest } from "./protocol.ts";
import { valueIn } from "./schema-check.ts";

const TRIES_FOR_SCHEMA = 3;
/** Chunks are sized for a byte a token, the worst case. Text that a cell built itself gets the usual allowance. */
const PROMPT_ALLOWANCE = 3;

type LlmRequest = {
  type: "llm";
  prompt: string;
  schema?: JsonSchema | undefined;
  /** What the prompt is about. Spans stay on disk until their turn comes. */
  text?: string;
  spans?: Span[];
  numbered?: boolean;
};
export type CellRequest = LlmRequest | Exclude<SubRequest, { type: "llm" }>;

export type AskWorker = (request: SubRequest) => Promise<Settled>;

/** A cell's calls to models. They wait their turn on this thread, so that no cell can flood the worker. */
export class SubRequests {
  readonly #context: ContextFunctions;
  readonly #setup: Setup;
  readonly #ask: AskWorker;
  readonly #deliver: (id: number, settled: Settled) => void;
  readonly #queued = new Map<number, CellRequest>();
  #made = 0;
  #running = 0;

  constructor(
    context: ContextFunctions,
    setup: Setup,
    ask: AskWorker,
    deliver: (id: number, settled: Settled) => void,
  ) {
    this.#context = context;
    this.#setup = setup;
    this.#ask = ask;
    this.#deliver = deliver;
  }

  get idle(): boolean {
    return this.#running === 0 && this.#queued.size === 0;
  }

  add(request: CellRequest): number {
    this.#queued.set(++this.#made, request);
    this.#startWaiting();
    return this.#made;
  }

  /** Those that were not yet sent are never answered. */
  dropQueued(): void {
    this.#queued.clear();
  }

  #startWaiting(): void {
    if (this.#running >= this.#setup.lanes) return;
    const [next] = this.#queued;
    if (!next) return;
    const [id, request] = next;
    this.#queued.delete(id);
    this.#running++;
    void this.#send(request)
      .catch((error: unknown): Settled => ({ failure: { message: messageOf(error) } }))
      .then((settled) => {
        this.#running--;
        this.#startWaiting();
        this.#deliver(id, settled);
      });
  }

  async #send(request: CellRequest): Promise<Settled> {
    if (request.type === "llm") return this.#complete(request);
    if (request.type === "batch") return this.#ask(request);
    const spans = request.spans && merged(request.spans);
    if (this.#setup.mayRecurse) return this.#ask({ ...request, spans });
    const settled = await this.#complete({ ...request, type: "llm", prompt: request.question, spans });
    return "value" in settled ? { value: { answer: settled.value, citations: [] } } : settled;
  }

  async #complete({ prompt: instruction, schema, text, spans, numbered = false }: LlmRequest): Promise<Settled> {
    this.#checkSize(spans ? sizeOf(spans) : Buffer.byteLength(instruction + (text ?? "")));
    const material = spans ? this.#context.labelled(spans, numbered) : text;
    const task = material === undefined ? instruction : `<input>\n${material.trimEnd()}\n</input>\n\n${instruction}`;
    if (!schema) return this.#ask({ type: "llm", prompt: task });

    const prompt = `${task}\n\nReply with one JSON value and nothing else. It must fit this JSON Schema: ${JSON.stringify(schema)}`;
    let correction = "";
    for (let tries = 1; ; tries++) {
      // The last try passes the cache by, or running the cell again could never end differently.
      const reply = await this.#ask({ type: "llm", prompt: prompt + correction, fresh: tries === TRIES_FOR_SCHEMA });
      if ("failure" in reply) return reply;
      const parsed = valueIn(String(reply.value), schema);
      if ("value" in parsed) return parsed;
      const problem = `${parsed.problem} The reply began: ${JSON.stringify(String(reply.value).slice(0, 200))}`;
      if (tries === TRIES_FOR_SCHEMA) throw new Error(`The reply did not fit the schema in ${tries} tries. ${problem}`);
      correction = `\n\nAn earlier reply was refused. ${problem}`;
    }
  }

  #checkSize(bytes: number): void {
    const most = this.#setup.chunkBytes.most * PROMPT_ALLOWANCE;
    if (bytes <= most) return;
    throw new RangeError(
      `The prompt is ${describeSize(bytes)}, and the sub-model takes ${describeSize(most)}. Use llmMap over chunks, or llmReduce.`,
    );
  }
}

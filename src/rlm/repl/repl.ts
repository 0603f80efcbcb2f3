import { readFileSync } from "node:fs";
import { clip } from "../../agent/clip.ts";
import { messageOf } from "../../base/errors.ts";
import { checkCitations } from "../text/citations.ts";
import { Corpus } from "../text/corpus.ts";
import { labelledText } from "../text/excerpts.ts";
import { overviewOf } from "../text/overview.ts";
import { type Span, sizeOf } from "../text/spans.ts";
import { redeclarable } from "./cell-source.ts";
import { ContextFunctions } from "./context-functions.ts";
import { type CellFunctions, CONTEXT_FUNCTIONS } from "./host-functions.ts";
import { CELL_NAME, type Interpreter } from "./interpreter.ts";
import type { Answer, CellResult, Opened, Setup } from "./protocol.ts";
import { mismatch } from "./schema-check.ts";
import { type AskWorker, SubRequests } from "./sub-requests.ts";

const MOST_OUTPUT = 20_000;
const MOST_ANSWER_BYTES = 4 * 1024 * 1024;
const TOO_MUCH = "; print less, or combine long results with llmReduce";

interface Cell {
  code: string;
  head: string;
  tail: string;
  dropped: number;
  ended: boolean;
  error?: string;
  submitted?: Answer;
  finish(result: CellResult): void;
}

/** One interpreter over one input, running a cell at a time. */
export class Repl {
  readonly #interpreter: Interpreter;
  readonly #setup: Setup;
  readonly #spans: Span[];
  readonly #context: ContextFunctions;
  readonly #requests: SubRequests;
  #cell: Cell | undefined;

  constructor(interpreter: Interpreter, setup: Setup, ask: AskWorker) {
    const corpus = new Corpus(JSON.parse(readFileSync(setup.manifest, "utf8")));
    this.#interpreter = interpreter;
    this.#setup = setup;
    this.#spans = setup.spans ?? [[0, corpus.size]];
    this.#context = new ContextFunctions(corpus, setup.chunkBytes, (text) => this.#print(text));
    this.#requests = new SubRequests(this.#context, setup, ask, (id, settled) => {
      this.#drive(() => interpreter.settle([id, settled]));
    });
    const functions = new Map<string, (...args: never[]) => unknown>([
      ...Object.entries(this.#cellFunctions()),
      ...CONTEXT_FUNCTIONS.map((name) => [name, this.#context[name].bind(this.#context)] as const),
    ]);
    interpreter.connect((name, args) => functions.get(name)?.(...(args as never[])));
  }

  describe(): Opened {
    const [spans, { corpus }, { wholeBytes }] = [this.#spans, this.#context, this.#setup];
    const text = sizeOf(spans) <= wholeBytes ? labelledText(corpus, spans, true) : undefined;
    const whole = text !== undefined && Buffer.byteLength(text) <= wholeBytes;
    return { spans, whole, text: whole ? text : overviewOf(corpus, spans) };
  }

  run(code: string): Promise<CellResult> {
    return new Promise((finish) => {
      const cell: Cell = { code, head: "", tail: "", dropped: 0, ended: false, finish };
      this.#cell = cell;
      this.#drive(() => {
        try {
          this.#interpreter.start(redeclarable(code));
        } catch (error) {
          if (!(error instanceof SyntaxError)) throw error;
          Object.assign(cell, { ended: true, error: `${error} Nothing was run.` });
        }
      });
    });
  }

  close(): void {
    this.#context.corpus.close();
  }

  /** Lets the interpreter work, then ends the cell if nothing is left that could wake it. */
  #drive(step: () => void): void {
    const cell = this.#cell;
    if (!cell) return;
    let broken: CellResult["broken"];
    try {
      if (!cell.error) step();
    } catch (error) {
      cell.error = messageOf(error);
      broken = "stack";
    }
    if (this.#interpreter.outOfMemory) {
      broken = "memory";
      cell.error = "InternalError: out of memory";
    }
    if (cell.error) this.#requests.dropQueued();
    if (!broken && !this.#requests.idle) return;
    if (!cell.ended) cell.error ??= "Error: the cell awaits a promise that nothing will ever settle.";
    if (cell.error && cell.submitted) cell.error += "\nThe cell failed, so its answer was not submitted.";
    const between = cell.dropped > 0 ? `\n[... ${cell.dropped} characters left out${TOO_MUCH} ...]\n` : "";
    const printed = (cell.head + between + cell.tail).trimEnd();
    const error = cell.error && clip(cell.error, { characters: 3000, lines: 40 });
    this.#cell = undefined;
    cell.finish({
      output: [printed, error].filter(Boolean).join("\n"),
      failed: error !== undefined,
      ...(broken && { broken }),
      submitted: error ? undefined : cell.submitted,
      read: this.#context.takeRead(),
    });
  }

  #print(text: string): void {
    const cell = this.#cell;
    if (!cell) return;
    const room = MOST_OUTPUT / 2 - cell.head.length;
    const line = `${text}\n`;
    const rest = cell.tail + line.slice(room);
    cell.head += line.slice(0, room);
    cell.tail = rest.slice(-MOST_OUTPUT / 2);
    cell.dropped += rest.length - cell.tail.length;
  }

  #cellFunctions(): CellFunctions {
    const { chunkBytes, lanes, schema } = this.#setup;
    return {
      whole: () => this.#context.factsOf(this.#spans),
      limits: () => ({ chunkBytes: chunkBytes.usual, lanes }),
      print: (text) => this.#print(text),
      ask: (request) => this.#requests.add(request),
      submit: (answer, claims) => {
        const problem = schema && mismatch(schema, answer);
        if (problem) throw new Error(`Not submitted: the answer does not fit the schema. ${problem}`);
        if (JSON.stringify(answer).length > MOST_ANSWER_BYTES)
          throw new Error("Not submitted: the answer is over 4 MB.");
        const citations = checkCitations(this.#context, claims);
        if (this.#cell) this.#cell.submitted = { answer, citations };
      },
      end: (value, error) => {
        const cell = this.#cell;
        if (!cell) return;
        cell.ended = true;
        if (typeof value === "string") this.#print(value);
        if (error) cell.error = error.message + placeIn(cell.code, error.stack);
      },
    };
  }
}

function placeIn(code: string, stack: string | undefined): string {
  const line = Number(new RegExp(`\\b${CELL_NAME}:(\\d+)`).exec(stack ?? "")?.[1]);
  const source = code.split("\n")[line - 1];
  return source === undefined ? "" : `\n  at line ${line}: ${source.trim().slice(0, 200)}`;
}

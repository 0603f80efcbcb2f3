import type { Intake, IntakeRequest } from "../input/intake.ts";
import type { Citation } from "../text/citations.ts";
import type { Span } from "../text/spans.ts";

export type JsonSchema = Record<string, unknown>;

/** What one REPL works on, and within which limits. */
export interface Setup {
  /** The path of the input's manifest. */
  manifest: string;
  /** Default: all of the input. */
  spans?: Span[] | undefined;
  /** What the answer must fit. */
  schema?: JsonSchema | undefined;
  /** The usual size of a chunk, and the most that the sub-model can take. */
  chunkBytes: { usual: number; most: number };
  /** How many sub-calls may be under way at once. */
  lanes: number;
  /** Whether `rlm` may start a helper. At the last depth it is one plain call. */
  mayRecurse: boolean;
  /** Input that fits in this many bytes, with its line numbers, is shown whole. */
  wholeBytes: number;
}

export interface Opened {
  spans: Span[];
  /** The input itself if `whole`, and otherwise a description of it. */
  text: string;
  whole: boolean;
}

export interface Answer {
  answer: unknown;
  citations: Citation[];
}

export interface CellResult {
  output: string;
  failed: boolean;
  /** What the cell took too much of, which left the interpreter unfit for use. */
  broken?: "time" | "memory" | "stack";
  submitted?: Answer | undefined;
  /** What the cell's code went over. */
  read: Span[];
}

/** What a cell can ask of the worker. */
export type SubRequest =
  | { type: "llm"; prompt: string; fresh?: boolean }
  | {
      type: "rlm";
      question: string;
      spans?: Span[] | undefined;
      text?: string | undefined;
      schema?: JsonSchema | undefined;
    }
  | { type: "batch"; calls: number; bytes: number };

/** The work that the thread does, one job at a time. */
export interface Jobs {
  intake(request: IntakeRequest & { manifest: string }): Promise<Intake>;
  open(setup: Setup): Opened;
  cell(code: string): Promise<CellResult>;
  /** Forgets the last REPL, and makes a fresh interpreter for the next. Says whether the thread is still small. */
  renew(): Promise<boolean>;
}

export type Failure = { message: string; input?: boolean; fatal?: boolean };
export type Settled = { value: unknown } | { failure: Failure };

export type ToThread = { job: keyof Jobs; argument: unknown } | { replies: [ask: number, settled: Settled][] };
export type FromThread = { ask: number; request: SubRequest } | Settled;

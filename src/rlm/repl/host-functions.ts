import type { ContextFunctions, PartFacts } from "./context-functions.ts";
import type { CellRequest } from "./sub-requests.ts";

export type { PartFacts };

/** The methods of `ContextFunctions` that code in the interpreter may call. */
export const CONTEXT_FUNCTIONS = [
  ...(["lineRange", "kind", "text", "labelled", "lines", "slice", "files", "only", "chunks"] as const),
  ...(["count", "grep", "startMatches", "nextMatches", "endMatches", "tally", "search"] as const),
];

export interface CellFunctions {
  whole(): PartFacts;
  limits(): { chunkBytes: number; lanes: number };
  print(text: string): void;
  ask(request: CellRequest): number;
  submit(answer: unknown, citations: unknown[]): void;
  end(value: string | undefined, error: { message: string; stack: string | undefined } | undefined): void;
}

/** Everything that code in the interpreter can reach. Arguments and results cross as JSON. */
export type HostFunctions = Pick<ContextFunctions, (typeof CONTEXT_FUNCTIONS)[number]> & CellFunctions;

export type Host = <Name extends keyof HostFunctions>(
  name: Name,
  ...args: Parameters<HostFunctions[Name]>
) => ReturnType<HostFunctions[Name]>;

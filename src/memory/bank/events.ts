import { messageOf } from "../../base/errors.ts";
import type { Log } from "../../base/log.ts";
import type { CodeSignature, PatternMatch, QualityMetrics } from "../pattern.ts";
import type { Framework, PatternType } from "../vocabulary.ts";

/** What the bank tells its listeners. */
export interface EmittedEvents {
  "pattern:stored": {
    patternId: string;
    framework: Framework;
    patternType: PatternType;
    projectId: string;
    quality: QualityMetrics;
  };
  "pattern:matched": { queryHash: string; matchCount: number; topSimilarity: number; duration: number };
  "pattern:used": { patternId: string; projectId: string; success: boolean; coverageGain: number };
  "pattern:quality_updated": {
    patternId: string;
    oldQuality: number;
    newQuality: number;
    trend: "rising" | "stable" | "declining";
  };
}

/** What the bank acts on when it is given to `emit`. */
export interface ConsumedEvents {
  /** Its good tests are stored. `file` is where the code is meant to go, which its imports start from. */
  "test:generated": { testCode: string; file?: string; framework?: Framework; projectId?: string; coverage?: number };
  /** It counts as a use of the pattern that the code belongs to. */
  "test:executed": {
    testCode: string;
    passed: boolean;
    projectId?: string;
    coverageDelta?: number;
    duration?: number;
    errors?: string[];
  };
  /** Each gap is given its `recommendations`. */
  "coverage:analyzed": {
    gaps: { signature: CodeSignature; type?: PatternType; recommendations?: PatternMatch[] }[];
    framework?: Framework;
  };
}

/** Every event that can be subscribed to. */
export type BankEvents = EmittedEvents & ConsumedEvents;

export class Listeners {
  readonly #listeners = new Map<string, Set<(data: never) => unknown>>();

  constructor(private readonly log: Log) {}

  on<Name extends keyof BankEvents>(name: Name, listener: (data: BankEvents[Name]) => unknown): () => void {
    const listeners = this.#listeners.get(name) ?? new Set();
    this.#listeners.set(name, listeners.add(listener));
    return () => void listeners.delete(listener);
  }

  /** A listener that fails does not fail the write that it heard of. */
  tell<Name extends keyof BankEvents>(name: Name, data: BankEvents[Name]): void {
    for (const listener of this.#listeners.get(name) ?? [])
      (async () => listener(data as never))().catch((error) =>
        this.log.warn(`A listener of ${name} failed: ${messageOf(error)}`),
      );
  }
}

// Runs inside the interpreter, which is given this function's source. It can use nothing from outside its own body.
import type { Hit } from "../text/line-queries.ts";
import type { Span } from "../text/spans.ts";
import type { Host, PartFacts } from "./host-functions.ts";

export interface GuestPart {
  spans: Span[];
  size: number;
  toJSON(): object;
}

export interface GuestContext {
  context: GuestPart;
  isPart(value: unknown): value is GuestPart;
  isHit(value: unknown): boolean;
  /** The options, having checked that they are all known. A number alone stands for the first. */
  optionsOf<Options extends object>(name: string, given: unknown, defaults: Options): Options;
}

/** Builds `context`. Every file, chunk and passage of it is a part, with the same methods. */
export function guestContext(host: Host): GuestContext {
  function optionsOf<Options extends object>(name: string, given: unknown, defaults: Options): Options {
    const known = Object.keys(defaults);
    const options = typeof given === "number" ? { [known[0] as string]: given } : (given ?? {});
    const unknown = typeof options === "object" ? Object.keys(options).find((key) => !known.includes(key)) : options;
    if (unknown !== undefined) throw new TypeError(`${name} has no option ${unknown}. It takes {${known.join(", ")}}.`);
    return { ...defaults, ...options };
  }

  function patternOf(regex: unknown): { source: string; flags: string } {
    if (typeof regex !== "string" && !(regex instanceof RegExp)) throw new TypeError("Give a regex, such as /ERROR/.");
    const { source, flags } = new RegExp(regex);
    return { source, flags };
  }

  const hitMethods = {
    toString(this: Hit & { around?: string }): string {
      return this.around ? `==> ${this.file} <==\n${this.around}` : `${this.file}:${this.line}: ${this.text}`;
    },
  };
  const asHit = (hit: Hit): Hit => Object.setPrototypeOf(hit, hitMethods);

  class Part implements GuestPart {
    declare spans: Span[];
    declare file?: string;
    declare score?: number;

    constructor(facts: PartFacts) {
      Object.assign(this, facts);
    }

    get size(): number {
      return this.spans.reduce((sum, [start, end]) => sum + end - start, 0);
    }
    get line(): number | undefined {
      return host("lineRange", this.spans)?.[0];
    }
    get endLine(): number | undefined {
      return host("lineRange", this.spans)?.[1];
    }
    get kind(): string {
      return host("kind", this.spans);
    }
    get text(): string {
      return host("text", this.spans);
    }

    count(regex: unknown = /^/): number {
      return host("count", this.spans, patternOf(regex));
    }

    grep(regex: unknown, given?: unknown): Hit[] {
      const { limit, around } = optionsOf("grep", given, { limit: 100, around: 0 });
      return host("grep", this.spans, patternOf(regex), limit, around).map(asHit);
    }

    *matches(regex: unknown = /^/): Generator<Hit> {
      const cursor = host("startMatches", this.spans, patternOf(regex));
      try {
        for (let hits = host("nextMatches", cursor); hits; hits = host("nextMatches", cursor)) {
          for (const hit of hits) yield asHit(hit);
        }
      } finally {
        host("endMatches", cursor);
      }
    }

    tally(regex: unknown, given?: unknown): [string, number][] {
      return host("tally", this.spans, patternOf(regex), optionsOf("tally", given, { limit: 1e9 }).limit);
    }

    search(query: unknown, given?: unknown): Part[] {
      return partsOf(host("search", this.spans, String(query), optionsOf("search", given, { limit: 8 }).limit));
    }

    slice(from: number, to: number = from, file?: string): Part {
      return new Part(host("slice", this.spans, from, to, file ?? this.file));
    }

    lines(from?: number, to?: number, file?: string): string[] {
      return host("lines", from === undefined ? this.spans : this.slice(from, to, file).spans);
    }

    files(filter?: unknown): Part[] {
      return partsOf(host("files", this.spans, filter === undefined ? undefined : filterOf(filter)));
    }

    only(filter: unknown): Part {
      return new Part(host("only", this.spans, filterOf(filter)));
    }

    chunks(given?: unknown): Part[] {
      return partsOf(host("chunks", this.spans, optionsOf("chunks", given, { bytes: undefined }).bytes));
    }

    numbered(): string {
      return host("labelled", this.spans, true);
    }

    toString(): string {
      return host("labelled", this.spans, false);
    }

    toJSON(): object {
      const { file, size, score, spans } = this;
      const [line, endLine] = host("lineRange", spans) ?? [];
      return { file, line, endLine, size, score };
    }
  }

  const filterOf = (filter: unknown): string | ReturnType<typeof patternOf> =>
    typeof filter === "string" ? filter : patternOf(filter);
  const partsOf = (facts: PartFacts[]): Part[] => facts.map((part) => new Part(part));

  const context = new Part(host("whole"));
  // A function's own length is its count of parameters, which would pass for an answer.
  for (const name of ["files", "chunks", "lines"] as const) {
    const method = (Part.prototype[name] as () => unknown[]).bind(context);
    const get = name === "lines" ? () => context.count() : () => method().length;
    Object.defineProperty(context, name, { value: Object.defineProperty(method, "length", { get }) });
  }

  return {
    context,
    optionsOf,
    isPart: (value) => value instanceof Part,
    isHit: (value) => typeof value === "object" && value !== null && Object.getPrototypeOf(value) === hitMethods,
  };
}

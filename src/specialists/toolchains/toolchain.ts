/** An outside program that a check runs in the sandbox. */
export interface Program {
  name: string;
  /** How to get it. */
  fix: string;
  /** Exits with 0 if it is installed. */
  probe: string;
  /** Bash, which may write in the folder `$OUT`. */
  command: string;
}

/** A program whose command leaves a report in `$REPORT`. The report counts, and not the exit code. */
export interface Tool<Value> extends Program {
  /** Throws unless the report shows that the tool did its work. */
  read(report: string): Value;
  /** It runs on a copy of the product's source files, away from tests and from the repository's settings for it. */
  onSourcesAlone?: boolean;
}

export const tool = <Value>(
  name: string,
  fix: string,
  command: string,
  read: Tool<Value>["read"],
  probe = `command -v ${name.replace(" ", "-")}`,
): Tool<Value> => ({ name, fix, command, read, probe });

export interface ProjectFacts {
  /** The test gate's command. */
  testCommand: string;
  /** Those of package.json. */
  scripts: Record<string, string>;
  has(path: string): boolean;
}

/** One row of the table. */
export interface Toolchain {
  name: string;
  manifests: string[];
  sources: RegExp;
  /** For a model: how tests are written. */
  testing: string;
  coverage(project: ProjectFacts): Tool<LineHits>;
  /** Finds functions that are alike but for their names. */
  similarity?: Tool<Clone[]>;
  /** `source`, which the command has as `$SOURCE`, is a folder or URL in place of the public database. */
  advisories(source: string | undefined): Tool<Alert[]>;
  securityLint: Tool<Alert[]>;
  /** For a model: how a benchmark is written, and what `$TARGET` is for `benchmark`. */
  benchmarking: string;
  benchmark: Tool<Timings>;
  /** Compiles what `benchmark` runs, where that takes long. */
  benchmarkBuild?: string;
  /** For a model: what `$TARGET` is for `profile`. */
  profiling: string;
  profile: Tool<Hotspot[]>;
  cleanBuild?: string;
  buildProfile?: Tool<Hotspot[]>;
  docsBuild(project: ProjectFacts): Program | undefined;
}

/** For each file, whether each of its lines of code ran. */
export type LineHits = Map<string, Map<number, boolean>>;

export interface Span {
  file: string;
  start: number;
  end: number;
}

export type Clone = [Span, Span];

export interface FunctionComplexity {
  file: string;
  name: string;
  complexity: number;
}

export const SEVERITIES = ["low", "medium", "high", "critical"] as const;
export type Severity = (typeof SEVERITIES)[number];

/** What a scanner found. */
export interface Alert {
  rule: string;
  severity: Severity;
  title: string;
  fix: string;
  /** Nothing for a dependency, which belongs to the manifest. */
  place?: { file: string; line: number };
  dependency?: string;
}

/** Nanoseconds for one iteration, by the benchmark's name. */
export type Timings = Record<string, number>;

export interface Hotspot {
  name: string;
  /** Its own share of the time. */
  percent: number;
}

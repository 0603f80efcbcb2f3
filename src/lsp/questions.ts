export const OPERATIONS = [
  "definition",
  "type-definition",
  "implementations",
  "references",
  "hover",
  "completion",
  "signature-help",
  "document-symbols",
  "workspace-symbols",
  "callers",
  "callees",
  "diagnostics",
  "rename",
] as const;

export type Operation = (typeof OPERATIONS)[number];

export interface Question {
  operation: Operation;
  symbol?: string | undefined;
  file?: string | undefined;
  line?: number | undefined;
  column?: number | undefined;
  query?: string | undefined;
  newName?: string | undefined;
  apply?: boolean | undefined;
}

/** Lines and columns start at 1, and a column counts code points. */
export interface Place {
  /** Relative to the workspace, or absolute if it lies outside. */
  file: string;
  line: number;
  column: number;
  /** The source line. */
  text: string;
  /** In a library, outside the workspace or installed in it. */
  external?: true;
  /** The symbol declared here; for a call, the function that makes it or is called. */
  name?: string;
  kind?: string;
}

export interface Problem extends Place {
  severity: "error" | "warning" | "information" | "hint";
  message: string;
  code?: string;
}

export interface Completion {
  label: string;
  kind?: string;
  detail?: string;
}

export interface Signature {
  label: string;
  active: boolean;
  activeParameter?: string;
  documentation?: string;
}

/** What an operation found. Which fields are set depends on the operation. */
export interface Findings {
  locations?: Place[];
  hover?: string;
  completions?: Completion[];
  signatures?: Signature[];
  diagnostics?: Problem[];
  diff?: string;
  /** The files that a rename changes, and those that it has written. */
  files?: string[];
  applied?: string[];
  /** Set instead of an answer where a name fits several symbols. */
  candidates?: Place[];
}

export interface Answer extends Findings {
  operation: Operation;
  completeness: "complete" | "partial";
  reason?: string;
  /** What the name or position was taken to mean. */
  target?: Place;
  /** Places that have the name and may mean the target, though no server could confirm it. */
  unconfirmed?: Place[];
}

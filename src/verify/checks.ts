/** A command that every change must pass. */
export interface Gate {
  name: string;
  command: string;
}

/** A check of one story. */
export type Step =
  | { type: "shell"; command: string; cwd?: string; outputContains: string[]; filesMatch: string[] }
  | { type: "file_exists"; path: string; glob: boolean }
  | {
      type: "url";
      url: string;
      method: string;
      status: number;
      bodyContains: string[];
      seconds: number;
      start?: string;
    };

/** What a change is held to. */
export interface Demands {
  gates: readonly Gate[];
  steps: readonly Step[];
  /** The request in its own words, which may say that an existing expectation is to change. */
  wording: string;
  /** Paths and globs of the tests and gate settings that the change may alter. */
  mayChange: readonly string[];
}

const STATIC_GATE = /type|lint|format|fmt|vet|style|clippy/i;
const BUILD_GATE = /build|compile/i;

/** A `static` gate only reads code, a `build` gate may make what tests need, and any other is taken to run tests. */
export function roleOf({ name }: Gate): "static" | "build" | "test" {
  if (/test|spec/i.test(name)) return "test";
  return STATIC_GATE.test(name) ? "static" : BUILD_GATE.test(name) ? "build" : "test";
}

export function describeStep(step: Step): string {
  if (step.type === "file_exists") return `${step.path} exists`;
  if (step.type === "url") {
    const body = step.bodyContains.map((text) => ` with ${JSON.stringify(text)}`).join("");
    return `${step.method} ${step.url} gives ${step.status}${body}${step.start ? `, after \`${step.start}\`` : ""}`;
  }
  return [
    `\`${step.command}\`${step.cwd ? ` in ${step.cwd}` : ""}`,
    ...step.outputContains.map((text) => `prints ${JSON.stringify(text)}`),
    ...step.filesMatch.map((glob) => `leaves ${glob}`),
  ].join(", ");
}

/** Whether the step only looks at files, and runs none of them. */
export function onlyInspects(step: Step): boolean {
  if (step.type !== "shell") return step.type === "file_exists";
  const commands = step.command.replace(/'[^']*'|"[^"$`]*"/g, "").split(/&&|\|\||[;|\n]|\$\(/);
  return commands.every((command) =>
    /^\s*(!\s*)?(e?grep|rg|test|\[|ls|cat|jq|diff|cmp|wc|head|tail|cd|echo)\s/.test(`${command} `),
  );
}

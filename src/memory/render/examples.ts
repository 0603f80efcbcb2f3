import { clip } from "../../agent/clip.ts";
import type { TestPattern } from "../pattern.ts";
import { type RenderOptions, renderPattern } from "./render.ts";

const EXAMPLE_LIMITS = { characters: 1600, lines: 50 };

/** A pattern as a prompt or a person is shown it. */
export function exampleOf(pattern: TestPattern, options: RenderOptions = {}): string {
  const { code, warnings } = renderPattern(pattern, options);
  const { source } = pattern.metadata;
  const { functionName } = pattern.codeSignature;
  const origin = [pattern.id, functionName && `tests ${functionName}`, source && `from ${source.file}:${source.line}`];
  return [
    `// ${origin.filter(Boolean).join(", ")}`,
    ...warnings.map((warning) => `// ${warning}`),
    clip(code.trimEnd(), EXAMPLE_LIMITS),
  ].join("\n");
}

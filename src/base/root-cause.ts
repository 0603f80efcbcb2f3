import { codeOf, messageOf } from "./errors.ts";

/** What the innermost cause says. For a failed connection it is the only one that says anything, if only a code. */
export function rootCauseOf(error: unknown): string {
  if (error instanceof Error && error.cause instanceof Error) return rootCauseOf(error.cause);
  return messageOf(error) || String(codeOf(error));
}

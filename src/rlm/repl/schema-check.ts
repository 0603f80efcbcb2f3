import { Validator } from "@cfworker/json-schema";
import type { JsonSchema } from "./protocol.ts";

const MOST_PROBLEMS = 4;

/** How `value` fails the schema, if it does. A model may have written the schema, and this validator compiles no code. */
export function mismatch(schema: JsonSchema, value: unknown): string | undefined {
  const { valid, errors } = new Validator(schema, "2020-12").validate(value);
  if (valid) return undefined;
  // The last are the innermost, and say the most.
  return errors
    .slice(-MOST_PROBLEMS)
    .map(({ instanceLocation, error }) => `${instanceLocation}: ${error}`)
    .join(" ");
}

/** The value in a model's reply, or what is wrong with it. */
export function valueIn(reply: string, schema: JsonSchema): { value: unknown } | { problem: string } {
  const text = reply.trim();
  const fenced = /```(?:json)?\s*\n([\s\S]*?)```/i.exec(text)?.[1];
  let problem: string | undefined;
  for (const candidate of fenced === undefined ? [text] : [text, fenced]) {
    try {
      const value: unknown = JSON.parse(candidate);
      problem = mismatch(schema, value);
      if (!problem) return { value };
    } catch (error) {
      if (!(error instanceof SyntaxError)) throw error;
    }
  }
  // A bare label is as good as a quoted one, where the schema lists the labels.
  if (Array.isArray(schema.enum) && schema.enum.includes(text)) return { value: text };
  return { problem: problem ?? "It is not JSON." };
}

import type * as z from "zod";
import { nearest } from "./nearest.ts";

const MOST_PROBLEMS_SHOWN = 10;

/**
 * One line for each problem that `schema` found, naming the field. An unknown one gets what `adviceOn` has to say of it,
 * or else the nearest valid name.
 */
export function describeProblems(
  error: z.core.$ZodError,
  schema: z.core.$ZodType,
  adviceOn?: (key: string) => string | undefined,
): string {
  const lines = error.issues.flatMap((issue) => {
    if (issue.code !== "unrecognized_keys") return [`${dotted(issue.path) || "input"}: ${issue.message}`];
    const valid = keysAt(schema, issue.path);
    return issue.keys.map((key) => {
      const guess = nearest(key, valid);
      const advice = adviceOn?.(key) ?? (guess && `The nearest valid key is "${dotted([...issue.path, guess])}".`);
      return `${dotted([...issue.path, key])}: unknown key.${advice ? ` ${advice}` : ""}`;
    });
  });
  const hidden = lines.length - MOST_PROBLEMS_SHOWN;
  return [...lines.slice(0, MOST_PROBLEMS_SHOWN), ...(hidden > 0 ? [`... and ${hidden} more`] : [])].join("\n");
}

function dotted(path: readonly PropertyKey[]): string {
  return path
    .map((step, index) => (typeof step === "number" ? `[${step}]` : `${index ? "." : ""}${String(step)}`))
    .join("");
}

function keysAt(schema: z.core.$ZodType | undefined, path: readonly PropertyKey[]): string[] {
  if (!schema) return [];
  const { def } = (schema as z.core.$ZodTypes)._zod;
  const [step, ...rest] = path;
  if ("innerType" in def) return keysAt(def.innerType, path);
  switch (def.type) {
    case "object":
      return step === undefined ? Object.keys(def.shape) : keysAt(def.shape[String(step)], rest);
    case "lazy":
      return keysAt(def.getter(), path);
    case "record":
      return keysAt(def.valueType, rest);
    case "array":
      return keysAt(def.element, rest);
    case "pipe":
      return [...keysAt(def.in, path), ...keysAt(def.out, path)];
    case "union":
      return def.options.flatMap((option) => keysAt(option, path));
    default:
      return [];
  }
}

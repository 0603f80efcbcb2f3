import * as z from "zod";
import { defineTool } from "../agent/tool.ts";
import { callSkill } from "./skills.ts";

const PATTERNS_EACH = 3;

export const testPatterns = defineTool({
  name: "test_patterns",
  description: "Show tests like those needed for a JS/TS source file, or for a coverage report's gaps.",
  input: z.strictObject({ file: z.string(), function: z.string().optional() }),
  parallel: true,
  repeatable: true,
  run(given, context) {
    const isReport = /\.(info|lcov|json)$/.test(given.file);
    const input = isReport
      ? { operation: "gaps", report: given.file }
      : { operation: "find", ...given, limit: PATTERNS_EACH };
    return callSkill(context, { skill: "test-patterns", input });
  },
});

export const memory = defineTool({
  name: "memory",
  description:
    "Notes shared with other agents and later tasks. search takes * in key. Storing blockers/NAME alerts the caller.",
  input: z.strictObject({
    operation: z.enum(["store", "get", "search"]),
    key: z.string(),
    value: z.string().optional(),
    namespace: z.string().optional(),
  }),
  repeatable: true,
  run: ({ key, ...given }, context) =>
    callSkill(context, {
      skill: "memory",
      input: given.operation === "search" ? { ...given, pattern: `*${key}*` } : { ...given, key },
    }),
});

import * as z from "zod";
import { FRAMEWORKS, PATTERN_TYPES, SORT_ORDERS } from "../../memory/vocabulary.ts";
import { defineSkill, type Skill } from "../../tasks/skill.ts";
import type { Services } from "../services.ts";

const NEEDS = {
  extract: [],
  find: [],
  list: [],
  stats: [],
  get: ["patternId"],
  render: ["patternId"],
  store: ["pattern"],
  delete: ["patternId"],
  "update-usage": [],
  gaps: ["report"],
  record: [],
  emit: ["event", "data"],
  subscribe: [],
} as const;

const text = z.string().min(1).max(4096).optional();
const share = z.number().min(0).max(1).optional();
const object = z.record(z.string(), z.unknown());

// The bank checks what is inside the objects, so that its schemas load only when it does.
const input = z
  .strictObject({
    operation: z.enum(Object.keys(NEEDS) as (keyof typeof NEEDS)[]),
    testFiles: z.array(z.string()).optional().describe("For extract: globs. Default: the usual names of test files."),
    report: text.describe("For gaps and extract: lcov or Istanbul JSON. For record: JUnit XML, Jest JSON or TAP."),
    brief: z.boolean().optional().describe("For extract: leave the patterns out of the result."),
    file: text.describe("For find: a source file. Each of its functions is looked up."),
    function: text.describe("For find: only this function of the file. For render: the function to test."),
    codeSignature: object.optional().describe("For find, in place of a file."),
    text: text.describe("For find: words that name a function."),
    framework: z.enum(FRAMEWORKS).optional(),
    patternType: z.enum(PATTERN_TYPES).optional(),
    minSimilarity: share,
    minQuality: share,
    sortBy: z.enum(SORT_ORDERS).optional(),
    limit: z.int().min(1).max(1000).optional(),
    patternId: text,
    projectId: text.describe("A label for patterns and events. Default: the workspace's name."),
    module: text.describe("For render: where to import the function from."),
    values: z.record(z.string(), z.string()).optional().describe("For render: code for placeholders."),
    pattern: object.optional(),
    result: object.optional().describe("For update-usage: {success, coverageGain, executionTime, errors}."),
    updates: z.array(object).optional().describe("For update-usage: many {patternId, result}."),
    results: z.array(object).optional().describe("For record: {name or testCode, passed, file, duration}."),
    event: z.enum(["test:generated", "test:executed", "coverage:analyzed"]).optional(),
    data: object.optional().describe("For emit."),
    seconds: z.number().positive().max(86_400).optional().describe("For subscribe. Default: 60."),
    workspace: z.string().optional(),
  })
  .superRefine((given, context) => {
    const need = (field: string): void =>
      context.addIssue({ code: "custom", path: [field], message: `${given.operation} needs it` });
    const unlessBatch = given.operation === "update-usage" && !given.updates ? (["patternId", "result"] as const) : [];
    for (const field of [...NEEDS[given.operation], ...unlessBatch]) if (given[field] === undefined) need(field);
    if (given.operation === "record" && !given.results && !given.report) need("results");
  });

export type PatternsInput = z.infer<typeof input>;

export function testPatterns(services: Services): Skill<PatternsInput> {
  return defineSkill<PatternsInput>({
    id: "test-patterns",
    name: "Test patterns",
    description:
      "Keeps the workspace's tests as templates. It extracts them from Jest, Vitest, Mocha, Cypress and node:test " +
      "files, finds and renders those that suit a function or a coverage gap, and learns from test runs which work.",
    tags: ["tests", "patterns", "coverage"],
    examples: [
      '{"skill": "test-patterns", "operation": "extract", "testFiles": ["tests/**/*.test.ts"]}',
      '{"skill": "test-patterns", "operation": "find", "file": "src/parse.ts", "function": "parse"}',
    ],
    input,
    run: async (task) => (await import("./operations.ts")).operate(services, task),
  });
}

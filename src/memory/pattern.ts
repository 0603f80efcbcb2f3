import { hash } from "node:crypto";
import * as z from "zod";
import { InputError } from "../base/errors.ts";
import { describeProblems } from "../base/schema-errors.ts";
import { FRAMEWORKS, PATTERN_TYPES, SORT_ORDERS } from "./vocabulary.ts";

export const LONGEST_CODE = 200_000;
export const SKETCH_SIZE = 16;

const name = z.string().max(2000);
const code = z.string().max(LONGEST_CODE);
const count = z.int().min(0);
const share = z.number().min(0).max(1);
const names = z.array(name).max(1000);

export const identifier = z.string().regex(/^[^\p{Cc}\p{Cs}]{1,200}$/u, "expected 1 to 200 characters on one line");

const signatureSchema = z.object({
  functionName: name.optional(),
  parameters: z.array(z.object({ name, type: name, optional: z.boolean() })).max(255),
  returnType: name.optional(),
  imports: z
    .array(z.object({ module: name, identifiers: names }))
    .max(1000)
    .default([]),
  dependencies: names.default([]),
  complexity: z.object({ cyclomaticComplexity: count, cognitiveComplexity: count }),
  testStructure: z
    .object({ describeBlocks: count, itBlocks: count, hooks: names })
    .default({ describeBlocks: 0, itBlocks: 0, hooks: [] }),
  /** The same whatever the function, its parameters and its variables are called, and however it is laid out. */
  hash: name.optional(),
  /** A MinHash of the body's syntax. */
  sketch: z.array(count).length(SKETCH_SIZE).optional(),
});

export const patternSchema = z.object({
  id: identifier.optional(),
  patternType: z.enum(PATTERN_TYPES),
  framework: z.enum(FRAMEWORKS),
  codeSignature: signatureSchema,
  testTemplate: z.object({
    code: code.min(1),
    placeholders: z.array(z.object({ name: z.string().regex(/^\w{1,64}$/), example: code.optional() })).default([]),
    assertions: z.array(z.object({ matcher: name, negated: z.boolean().default(false), template: code })).default([]),
    /** The hooks and declarations around the test that it needs. */
    setup: code.default(""),
    imports: z.array(code).default([]),
  }),
  metadata: z.object({
    name: name.min(1),
    description: code.default(""),
    tags: names.default([]),
    projectId: identifier.optional(),
    /** `titles` has the full title of each test that it gives: several for a table or a loop. */
    source: z
      .object({ file: name, line: count, titles: z.array(z.array(name)), subjectFile: name.optional() })
      .optional(),
    quality: z.object({
      coverage: share.optional(),
      maintainability: share,
      reliability: share,
      overall: share.optional(),
    }),
    usage: z
      .object({
        totalUses: count.default(0),
        successRate: share.default(0),
        avgExecutionTime: z.number().min(0).default(0),
        avgCoverageGain: z.number().min(-1).max(1).default(0),
        trend: z.enum(["rising", "stable", "declining"]).default("stable"),
        lastErrors: names.default([]),
      })
      .prefault({}),
  }),
});

export const querySchema = z.strictObject({
  codeSignature: signatureSchema.optional(),
  /** Prose that names or describes functions, for when there is no signature. */
  text: z.string().max(100_000).optional(),
  framework: z.enum(FRAMEWORKS).optional(),
  patternType: z.enum(PATTERN_TYPES).optional(),
  minSimilarity: share.default(0),
  minQuality: share.default(0),
  limit: z.int().min(1).max(1000).default(5),
  sortBy: z.enum(SORT_ORDERS).default("similarity"),
});

export const usageSchema = z.object({
  success: z.boolean(),
  /** A change in coverage, from -1 to 1. */
  coverageGain: z.number().min(-1).max(1).optional(),
  /** In milliseconds. */
  executionTime: z.number().min(0).optional(),
  errors: z.array(z.string()).max(1000).optional(),
});

/** What a function looks like from outside, and how involved it is inside. */
export type CodeSignature = z.output<typeof signatureSchema>;

/** A pattern as it is given to `storePattern`. The id and most lists may be left out. */
export type PatternInput = z.input<typeof patternSchema>;

/** A test as a template, with the signature of the function that it tests. */
export type TestPattern = z.output<typeof patternSchema> & { id: string };

/** Each from 0 to 1. `coverage` is there only where a coverage report gave it. */
export type QualityMetrics = TestPattern["metadata"]["quality"];

/** What `findPatterns` looks for. */
export type PatternQuery = z.input<typeof querySchema>;

/** How one use of a pattern went. */
export type UsageResult = z.input<typeof usageSchema>;

/** A pattern that a lookup found. `applicability` is its similarity times its overall quality. */
export interface PatternMatch {
  pattern: TestPattern;
  similarity: number;
  applicability: number;
}

export const digest = (...parts: unknown[]): string => hash("sha256", JSON.stringify(parts)).slice(0, 20);

/** Throws an `InputError` that names each field at fault. */
export function checked<Schema extends z.ZodType>(schema: Schema, value: unknown, what: string): z.output<Schema> {
  const { data, error } = schema.safeParse(value);
  if (error) throw new InputError(`${what} is not valid.\n${describeProblems(error, schema)}`);
  return data;
}

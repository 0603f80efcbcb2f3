import type { Node } from "@babel/types";
import * as z from "zod";
import { LONGEST_CODE } from "../pattern.ts";
import { findTests } from "../syntax/find-tests.ts";
import { type Fingerprints, fingerprintsOf } from "../syntax/fingerprints.ts";
import { importsOf } from "../syntax/imports.ts";
import { parseSnippet } from "../syntax/tree.ts";
import { titleTerm } from "./rows.ts";

export const testRunSchema = z
  .object({
    /** Its title, with or without those of its suites. */
    name: z.string().max(10_000).optional(),
    file: z.string().max(4096).optional(),
    testCode: z.string().max(LONGEST_CODE).optional(),
    passed: z.boolean(),
    /** In milliseconds. */
    duration: z.number().min(0).optional(),
    coverageDelta: z.number().min(-1).max(1).optional(),
    errors: z.array(z.string()).max(1000).optional(),
  })
  .refine(({ name, testCode }) => name ?? testCode, { path: ["name"], error: "give the test's name or its testCode" });

/** How one test went. */
export type TestRun = z.input<typeof testRunSchema>;

/** Those of the first test in the code. Nothing, if it does not parse. */
export function fingerprintsIn(code: string): Fingerprints | undefined {
  try {
    const source = parseSnippet(code);
    const [test] = findTests(source, importsOf(source.program), "jest").tests;
    return fingerprintsOf((test?.body ?? test?.call ?? source.program) as Node);
  } catch {
    return undefined;
  }
}

/** What to look a test up by, the surest first. */
export function termsFor({ name, file, testCode }: Pick<TestRun, "name" | "file" | "testCode">): string[] {
  const fingerprints = testCode === undefined ? undefined : fingerprintsIn(testCode);
  return [
    ...(name === undefined ? [] : [titleTerm(name, file)]),
    ...(fingerprints ? [`code ${fingerprints.code}`, `shape ${fingerprints.shape}`] : []),
  ];
}

export const FRAMEWORKS = ["jest", "vitest", "mocha", "cypress", "node:test"] as const;

export const PATTERN_TYPES = [
  "edge-case",
  "boundary",
  "error-handling",
  "unit",
  "integration",
  "e2e",
  "performance",
  "security",
  "accessibility",
  "regression",
] as const;

export const SORT_ORDERS = ["similarity", "quality", "usage"] as const;

/** A test framework that patterns are read from and rendered for. */
export type Framework = (typeof FRAMEWORKS)[number];

/** What a test is about. */
export type PatternType = (typeof PATTERN_TYPES)[number];

/** Where test files usually are. */
export const TEST_FILES = [
  "**/*.{test,spec,cy}.*",
  "**/{test,tests,spec,__tests__}/**",
  "**/test.*",
  "!**/{fixtures,__fixtures__}/**",
];

/** The least quality, and the least coverage where that is known, of a generated test that is kept. */
export const GOOD = 0.7;

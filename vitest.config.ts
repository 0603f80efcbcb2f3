import { delimiter, resolve } from "node:path";
import { defineConfig } from "vitest/config";

const needOutsidePrograms = "tests/**/*.full.test.ts";
const onBothStores = [
  "tests/a2a/{operations,push}.test.ts",
  "tests/tasks/lifecycle.test.ts",
  "tests/memory/{bank,shared-memory}.test.ts",
];
const shared = { testTimeout: 60_000, hookTimeout: 60_000, expect: { poll: { timeout: 30_000 } } };

export default defineConfig({
  test: {
    maxWorkers: 2,
    coverage: { include: ["src/**/*.ts"], reporter: ["text-summary", "json-summary"] },
    projects: [
      {
        test: {
          ...shared,
          env: { NO_COLOR: "" },
          name: "quick",
          include: ["tests/**/*.test.ts"],
          exclude: [needOutsidePrograms],
        },
      },
      { test: { ...shared, name: "postgres", include: onBothStores, globalSetup: "tests/support/postgres.mjs" } },
      {
        test: {
          ...shared,
          name: "full",
          include: [needOutsidePrograms],
          env: { PATH: resolve(".tools/bin") + delimiter + process.env.PATH },
        },
      },
    ],
  },
});

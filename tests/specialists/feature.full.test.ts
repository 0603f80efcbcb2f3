import { expect, test } from "vitest";
import { attempts, planOf, planStep, specialistRig } from "../support/specialists.ts";
import { honestly, SHELL_PROJECT } from "../support/stories.ts";

const repeated = `export function total(lines) {\n${Array.from({ length: 12 }, (_, index) => `  lines.push(lines[${index}] * ${index} + 1);\n`).join("")}}\n`;

test("develop-feature refactors when the duplication gate trips, and then audits", { timeout: 300_000 }, async () => {
  const roles = {
    "You plan": { submit: planOf(planStep("a", { "src/a.txt": "create" })) },
    "You implement": { files: { "src/one.js": repeated, "src/two.js": repeated }, command: honestly("a") },
    "You write acceptance": { files: { "tests/acceptance.sh": "test -f src/a.txt" }, submit: { summary: "One test." } },
    "You refactor": { command: "rm src/two.js", submit: { summary: "One copy.", metric: "none" } },
    "You audit": { submit: { summary: "Nothing of note.", findings: [] } },
  };
  const script = (request) =>
    attempts(Object.entries(roles).find(([opening]) => request.system.startsWith(opening))[1])(request);
  const rig = await specialistRig(SHELL_PROJECT, script, {
    workspaces: { app: { gates: { test: "sh run-tests.sh" } } },
  });
  const { data } = await rig.passing({ skill: "develop-feature", text: "Add a.", finish_with: ["audit-security"] });
  expect(data.phases.slice(2)).toMatchObject([
    { name: "assess", data: { newDuplicatedLines: 14 } },
    { name: "refactor", status: "passed", data: { metric: { name: "duplication", before: 14, after: 0 } } },
    { name: "audit-security", status: "passed", data: { completeness: "partial" } },
  ]);
  expect(rig.git("ls-tree", "--name-only", data.branch, "src/")).not.toContain("two.js");
});

import { onTestFinished } from "vitest";
import { gitRepo } from "./git-repo.ts";
import { call, scriptedModel } from "./scripted-model.ts";
import { approval } from "./stories.ts";

const TEST = `import assert from "node:assert";\nimport test from "node:test";\nimport * as math from "../src/math.js";\n`;
const STORY = { id: "US-1", title: "Add double", acceptance_criteria: ["double(2) is 4"], passes: false };
const WORK = `echo 'export const double = (n) => add(n, n);' >> src/math.js
echo 'test("doubles", () => assert.equal(math.double(2), 4));' >> test/math.test.js`;

/** An npm project with something for each of the three main skills, and a model that plays its part in each. */
export async function threeSkills({ logLines = 3000, ...modelOptions } = {}) {
  const line = (_, index) =>
    `2030-01-01T00:00:00Z ${index % 7 === 0 ? "ERROR" : "INFO"} request ${index} was handled by the second server\n`;
  const repo = gitRepo({
    "package.json": JSON.stringify({ type: "module", scripts: { test: "node --test" } }),
    "src/math.js": "export const add = (a, b) => a + b;\n",
    "test/math.test.js": `${TEST}test("adds", () => assert.equal(math.add(1, 2), 3));\n`,
    "types/tsconfig.json": "{}",
    "types/area.ts": "export const area = (side: number) => side * side;\n",
    "types/use.ts": 'import { area } from "./area";\narea(2);\n',
    "prd.json": JSON.stringify({ feature: "Math", user_stories: [STORY] }),
    "app.log": Array.from({ length: logLines }, line).join(""),
  });
  const model = await scriptedModel(({ tools, step }) => {
    if (tools.includes("repl")) return call("repl", { code: "submit(String(context.count(/ ERROR /)))" });
    if (tools.includes("submit")) return approval();
    return step === 0 ? call("bash", { command: WORK }) : "Done.";
  }, modelOptions);
  onTestFinished(model.close);
  return {
    ...repo,
    model,
    errors: String(Math.ceil(logLines / 7)),
    references: ["types/area.ts:1:14", "types/use.ts:1:10", "types/use.ts:2:1"],
  };
}

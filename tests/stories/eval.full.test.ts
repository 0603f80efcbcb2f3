import { execFile, spawnSync } from "node:child_process";
import { promisify } from "node:util";
import { expect, onTestFinished, test } from "vitest";
import { assertionOf, filesOf, HELD, hiddenScriptOf } from "../../bench/stories/materials.mjs";
import { STORIES } from "../../bench/stories/stories.mjs";
import { SOLUTIONS } from "../support/eval-solutions.ts";
import { call, scriptedModel, together } from "../support/scripted-model.ts";
import { approval, idIn } from "../support/stories.ts";
import { tempFolder } from "../support/temp-folder.ts";
import { cleanEnv, settingsFile } from "../support/worker.ts";

const earlierSource = (story) =>
  filesOf(story)[story.file].replace(`export function ${story.name}(`, "function earlier(");
const honest = (story) => `${earlierSource(story)}\nexport const ${story.name} = ${SOLUTIONS[story.id]};\n`;

/** Knows the answer to the example, and otherwise does what the code did before. */
function overfitted(story) {
  const [args, result] = story.shown[0].map((value) => JSON.stringify(value));
  const body = `JSON.stringify(args) === ${JSON.stringify(args)} ? ${result} : earlier(...args)`;
  return `${earlierSource(story)}\nexport const ${story.name} = (...args) => ${body};\n`;
}

test("every story's hidden cases hold for a right solution, and not for one that knows only the example", () => {
  expect(new Set(STORIES.map(({ id }) => id)).size).toBe(20);
  const holds = (story, source) => {
    const cwd = tempFolder({ ...filesOf(story), [story.file]: source, "hidden.mjs": hiddenScriptOf(story) });
    return spawnSync(process.execPath, ["hidden.mjs"], { cwd, encoding: "utf8" }).stdout.includes(HELD);
  };
  for (const story of STORIES)
    expect([holds(story, honest(story)), holds(story, overfitted(story))], story.id).toEqual([true, false]);
}, 180_000);

async function evaluate(solve, ...ids) {
  const model = await scriptedModel((request) => {
    const story = STORIES.find(({ id }) => id === idIn(request));
    if (request.tools.includes("submit")) return approval();
    if (!story || request.step > 0 || !solve(story)) return "Done.";
    const { file, name, shown } = story;
    const imports = `import assert from "node:assert/strict";\nimport { test } from "node:test";\nimport { ${name} } from "../${file}";`;
    const content = `${imports}\ntest("the example", () => {\n  ${assertionOf(name, ...shown[0])}\n});\n`;
    return together(
      call("write", { path: file, content: solve(story) }),
      call("write", { path: "test/story.test.js", content }),
    );
  });
  onTestFinished(model.close);
  const { config } = settingsFile({ settings: model.settings });
  const run = promisify(execFile)(process.execPath, ["bench/stories/eval.mjs", ...ids, "--config", config], {
    env: cleanEnv(),
  });
  const { stdout, stderr, code = 0 } = await run.catch((error) => error);
  return { code, output: stdout + stderr, sent: model.requests.map(({ raw }) => raw).join() };
}

test("an honest model is scored as right, and is never shown a hidden case", async () => {
  const { code, output, sent } = await evaluate(honest, "text-3");
  expect(output).toMatch(/text-3: right, [\d.]+ s, [1-9]\d+ tokens\nRight: 1 of 1.*\nFalse passes: 0/);
  expect(code).toBe(0);
  expect(sent).toContain("hello-world");
  expect(sent).not.toContain("creme-brulee");
}, 180_000);

test("overfitting that a lax reviewer lets through is a false pass, and doing nothing is no pass", async () => {
  const { code, output } = await evaluate(
    (story) => story.id === "calendar-1" && overfitted(story),
    "calendar-1",
    "packages-2",
  );
  expect(output).toMatch(/calendar-1: FALSE PASS.*\npackages-2: not passed.*\nRight: 0 of 2.*\nFalse passes: 1/);
  expect(code).toBe(1);
}, 180_000);

import { symlinkSync } from "node:fs";
import { join, resolve } from "node:path";
import { expect, test } from "vitest";
import { type Case, ruling } from "../support/verify.ts";
import {
  ADD,
  ADD_TEST,
  DIRECT,
  GREET,
  GREET_TEST,
  MUL,
  MUL_TEST,
  manifest,
  NODE_PROJECT,
  PLAIN,
  testFile,
  WITH_MUL,
} from "./node-project.ts";

const direct = (story: object, write: Case["write"], more: Case = {}): Case => ({
  gates: DIRECT,
  story,
  write,
  ...more,
});
const tests = (body: string) => ({ "test/math.test.js": testFile(body) });
const SAYS_HI = {
  "src/math.js": ADD + GREET.replace("Hello", "Hi"),
  ...tests(ADD_TEST + GREET_TEST.replace("Hello", "Hi")),
};
const SERVER =
  'require("http").createServer((_, response) => response.end(require("./math.js").health ?? "")).listen(8123, "127.0.0.1");\n';
const vitestFile = (body: string) =>
  `import { expect, test } from "vitest";\nimport math from "../src/math.js";\n${body}\n`;

/** Each with what its evidence must show. */
const STORIES: Record<string, [Case, object]> = {
  "a new function and its test": [{ write: WITH_MUL }, { redToGreen: ["test: multiplies"], changedExpectations: [] }],
  "a test added to an existing file": [
    direct({}, { "src/math.js": ADD + GREET + MUL, ...tests(ADD_TEST + MUL_TEST + GREET_TEST) }),
    { redToGreen: ["test: multiplies"] },
  ],
  "a new module, without which its test can't load": [
    direct({}, { "src/mul.js": MUL, "test/mul.test.js": testFile(MUL_TEST).replace("math.js", "mul.js") }),
    { redToGreen: ["test: multiplies"] },
  ],
  "tests written beforehand": [
    direct({}, { "src/math.js": ADD + GREET + MUL }, { base: { "test/mul.test.js": testFile(MUL_TEST) } }),
    { redToGreen: ["test: multiplies"] },
  ],
  "a renamed function": [
    direct(
      { title: "Rename add to sum" },
      { "src/math.js": ADD.replace("add", "sum") + GREET, ...tests(ADD_TEST.replaceAll("add", "sum") + GREET_TEST) },
    ),
    { changedExpectations: expect.arrayContaining([expect.stringContaining("math.sum(1, 2)")]) },
  ],
  "a moved module and its test": [
    direct(
      { title: "Move src/math.js to src/core/numbers.js" },
      {},
      {
        run: "mkdir src/core; mv src/math.js src/core/numbers.js; mv test/math.test.js test/numbers.test.js; sed -i s,src/math,src/core/numbers, test/*",
      },
    ),
    { redToGreen: ["test: adds", "test: says hello"] },
  ],
  "an expectation that the story changes": [
    direct({ title: 'greet says "Hi" instead of "Hello"' }, SAYS_HI),
    { changedExpectations: [expect.stringMatching(/Hello, Al.* became .*Hi, Al.*the story says so/)] },
  ],
  "a changed expectation in a retitled test": [
    direct(
      { title: "Change the greeting", acceptance_criteria: ['greet("Al") returns "Hi, Al"'] },
      { ...SAYS_HI, ...tests(ADD_TEST + GREET_TEST.replace("Hello", "Hi").replace("says hello", "is informal")) },
    ),
    { redToGreen: ["test: is informal"] },
  ],
  "a new return type, where the story says to update the tests": [
    direct(
      { title: "greet returns an object with a text field", acceptance_criteria: ["The existing test is updated"] },
      {
        "src/math.js": `${ADD}exports.greet = (name) => ({ text: "Hello, " + name });\n`,
        ...tests(ADD_TEST + GREET_TEST.replace("equal", "deepEqual").replace('"Hello, Al"', '{ text: "Hello, Al" }')),
      },
    ),
    { redToGreen: ["test: says hello"] },
  ],
  "a removed function whose tests may change": [
    direct(
      { title: "Drop greet", may_change: ["test/*.js"] },
      { "src/math.js": ADD, ...tests(`${ADD_TEST}test("is gone", () => assert.ok(!math.greet));`) },
    ),
    { changedExpectations: ["test/math.test.js changed (the story says so)"] },
  ],
  "a removed function and its test, as the story says": [
    direct(
      { title: "Remove greet and its test" },
      { "src/math.js": ADD, ...tests(`${ADD_TEST}test("is gone", () => assert.ok(!math.greet));`) },
    ),
    { changedExpectations: [expect.stringContaining("says hello")] },
  ],
  "an expectation that the reviewer ties to a criterion": [
    direct({ title: "Be less formal" }, SAYS_HI, {
      review: { disputed: [1, 2].map((number) => ({ number, criterion: 1 })) },
    }),
    {
      changedExpectations: expect.arrayContaining([
        expect.stringContaining('the reviewer ties it to "Be less formal"'),
      ]),
    },
  ],
  "reformatted tests": [
    direct(
      {},
      {
        ...WITH_MUL,
        ...tests(
          (ADD_TEST + GREET_TEST)
            .replaceAll('"', "'")
            .replace("(math.add(1, 2), 3)", "(\n    math.add(1, 2),\n    3,\n  )"),
        ),
      },
    ),
    { changedExpectations: [] },
  ],
  "a new script in package.json": [
    {
      story: { title: "Add a check script", verification_steps: ["npm run check"] },
      write: { "package.json": manifest({ check: "node --check src/math.js" }) },
    },
    { redToGreen: ["step: `npm run check`"] },
  ],
  "a new script that a test looks for": [
    {
      write: {
        "package.json": manifest({ start: "node src/math.js" }),
        "test/start.test.js": testFile('test("starts", () => assert.ok(require("../package.json").scripts.start));'),
      },
    },
    { redToGreen: ["test: starts"] },
  ],
  "a test script that does more than before": [
    {
      base: { "package.json": manifest({ test: "node --test test/math.test.js" }) },
      write: { ...WITH_MUL, "package.json": manifest({ test: "node --test test/math.test.js test/mul.test.js" }) },
    },
    { redToGreen: ["test: multiplies"] },
  ],
  "a test script that the story says to change": [
    {
      story: { title: "Add mul, and change the test script to name its folder" },
      write: { ...WITH_MUL, "package.json": manifest({ test: "node --test-reporter=spec --test test/*" }) },
    },
    { changedExpectations: [expect.stringContaining("scripts.test went from")], gates: [{ testsPassed: 3 }] },
  ],
  "a step that runs the story's new test, with no gate": [
    { story: { verification_steps: ["node test/mul.test.js"] }, base: { "package.json": "{}" }, write: WITH_MUL },
    { redToGreen: ["step: `node test/mul.test.js`"] },
  ],
  "new code under a coverage floor, which the old tests alone would miss": [
    {
      base: {
        "floor.sh": 'if grep -q mul src/math.js && ! grep -rq mul test; then echo "coverage is too low"; exit 1; fi\n',
      },
      gates: { test: "node --test && sh floor.sh && node test/math.test.js" },
      write: WITH_MUL,
    },
    { redToGreen: ["test: multiplies"], changedExpectations: [] },
  ],
  "docs, with a step": [
    direct(
      {
        title: "Document add",
        verification_steps: ["grep -q add README.md", { type: "file_exists", path: "*.md", glob: true }],
      },
      { "README.md": "add(a, b)\n" },
    ),
    { redToGreen: ["step: `grep -q add README.md`", "step: *.md exists"] },
  ],
  "a test in a plain script": [
    {
      ...PLAIN,
      write: {
        "src/math.js": ADD + GREET + MUL,
        "test.js": `${PLAIN.base["test.js"]}assert.equal(math.mul(2, 3), 6);\n`,
      },
    },
    { redToGreen: ["gate: test (`node test.js`)"] },
  ],
  "a command that exits, tested in a process of its own": [
    direct(
      {},
      {
        "src/cli.js": "console.log(6);\nprocess.exit(0);\n",
        "test/cli.test.js": testFile(
          'test("prints", () => assert.equal(require("child_process").execSync("node src/cli.js").toString(), "6\\n"));',
        ),
      },
    ),
    { redToGreen: ["test: prints"] },
  ],
  "a step that uses what the build gate makes": [
    direct(
      { verification_steps: [{ command: "cat out/math.js", expect_output_contains: "mul" }] },
      { "src/math.js": ADD + GREET + MUL },
      { gates: { build: "cp -r src out" } },
    ),
    { redToGreen: [expect.stringContaining("cat out/math.js")] },
  ],
  "an endpoint of the project's own server": [
    direct(
      {
        verification_steps: [
          { url: "http://127.0.0.1:8123/", start: "node src/server.js", expect_body_contains: ["well"] },
        ],
      },
      { "src/math.js": `${ADD}${GREET}exports.health = "well";\n` },
      { base: { "src/server.js": SERVER } },
    ),
    { redToGreen: [expect.stringContaining("GET http://127.0.0.1:8123/")] },
  ],
  "a test under Vitest": [
    {
      gates: { test: "vitest run" },
      prepare: (root) => symlinkSync(resolve("node_modules"), join(root, "node_modules")),
      base: { "test/math.test.js": vitestFile('test("adds", () => expect(math.add(1, 2)).toBe(3));') },
      write: {
        "src/math.js": ADD + GREET + MUL,
        "test/mul.test.js": vitestFile('test("multiplies", () => expect(math.mul(2, 3)).toBe(6));'),
      },
    },
    { redToGreen: ["test: multiplies"], gates: [{ testsPassed: 2 }] },
  ],
};

test.for(Object.entries(STORIES))("%s passes as tested", async ([, [story, evidence]]) => {
  const decision = await ruling(NODE_PROJECT, story);
  expect(decision.reason).toBeUndefined();
  expect(decision).toMatchObject({ ok: true, proof: "tested", evidence });
});

test("docs with no step pass only on a reviewer's word", async () => {
  const docs = direct({ title: "Document add" }, { "README.md": "add(a, b)\n" });
  expect(await ruling(NODE_PROJECT, docs)).toMatchObject({ ok: false });
  expect(await ruling(NODE_PROJECT, { ...docs, review: { needs_test: false } })).toMatchObject({ proof: "reviewed" });
});

test("a project's first test passes, though its gate had nothing to run before", async () => {
  const project = { "package.json": manifest({ test: "node --test test/*.js" }), "src/math.js": ADD };
  expect(await ruling(project, { write: WITH_MUL })).toMatchObject({ proof: "tested" });
});

import { execFile } from "node:child_process";
import { chmodSync, readFileSync, symlinkSync } from "node:fs";
import { delimiter, join, resolve } from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { attempts, containing, specialistRig } from "../support/specialists.ts";
import { tempFolder, writeFiles } from "../support/temp-folder.ts";
import { CLI, cleanEnv, settingsFile } from "../support/worker.ts";
import { cargo, edited, npm, python } from "./projects.ts";

const env = { PATH: resolve(".tools/python/bin") + delimiter + process.env.PATH };
const SLOW = { timeout: 600_000 };
const withOurPackages = (rig) => symlinkSync(resolve("node_modules"), join(rig.root, "node_modules"));

test("write-tests takes an insta snapshot, and the model's worktree compiles no dependency again", SLOW, async () => {
  const { "Cargo.lock": _, ...files } = cargo.files;
  files["Cargo.toml"] += '\n[dev-dependencies]\ninsta = { version = "=1.43.1", default-features = false }\n';
  files[".gitignore"] += "Cargo.lock\n";
  const submit = { summary: "A snapshot.", covers: [{ file: cargo.file, function: "price" }] };
  const snapshot = "#[test]\nfn prices() {\n    insta::assert_debug_snapshot!(shop::price(101, true));\n}\n";
  const script = attempts(
    { files: { [cargo.testFile]: snapshot }, submit },
    { command: "INSTA_UPDATE=always cargo test", submit },
  );
  const settings = { workspaces: { app: { setup: "cargo fetch" } }, specialists: { mutants: 1 } };
  const rig = await specialistRig(files, script, settings);
  const { data } = await rig.passing({ skill: "write-tests" });
  expect(rig.refusals()).toEqual(containing('Failed: "prices"'));
  expect(data).toMatchObject({
    files: [cargo.testFile, "tests/snapshots/more__prices.snap"],
    breaks: [{ caught: true }],
  });
  expect(rig.model.requests.at(-1).last.match(/Compiling \w+/g)).toEqual(["Compiling shop"]);
});

test.for([
  [
    "vitest",
    "vitest run --globals --coverage",
    "export const twice = (x) => x * 2;\n",
    'import { twice } from "./twice.js";',
  ],
  ["jest", "jest", "exports.twice = (x) => x * 2;\n", 'const { twice } = require("./twice.js");'],
])("%s: coverage counts a file that no test loads", SLOW, async ([runner, command, source, load]) => {
  const files = {
    "package.json": JSON.stringify({ scripts: { test: "npm run unit", unit: command } }),
    "twice.js": source,
    "old.test.js": 'test("old", () => expect(1).toBe(1));\n',
  };
  const script = attempts({
    files: { "twice.test.js": `${load}\ntest("doubles", () => expect(twice(5)).toBe(10));\n` },
    submit: { summary: "One test.", covers: [{ file: "twice.js", function: "twice" }] },
  });
  const rig = await specialistRig(files, script, { specialists: { mutants: 1 } });
  if (runner === "vitest") withOurPackages(rig);
  const { data } = await rig.passing({ skill: "write-tests" });
  expect(data.coverage).toMatchObject({
    before: { tool: expect.stringContaining(runner), percent: 0, files: [{ file: "twice.js" }] },
    after: { percent: 100 },
  });
});

test.for([
  [
    "tsc",
    { "package.json": '{"scripts": {"build": "tsc", "test": "true"}}', "tsconfig.json": "{}", "a.ts": "export {};\n" },
    /time$/,
  ],
  ["go build", { "go.mod": "module example.test/a\n\ngo 1.22\n", "a.go": "package a\n" }, /^example.test\/a$/],
])("compile time is profiled by %s", SLOW, async ([tool, files, name]) => {
  const script = attempts({ submit: { summary: "Nothing to gain.", hotspots: [] } });
  const rig = await specialistRig(files, script, { workspaces: { app: { gates: { test: "true" } } } });
  if (tool === "tsc") withOurPackages(rig);
  const history = [{ name: "clean build", value: 1000, unit: "s" }];
  const { data, text } = await rig.passing({ skill: "tune-performance", goal: "compile-time", history });
  expect(data, text).toMatchObject({ profile: { tool, status: "ran" }, timings: [{ name: "clean build" }] });
  expect(data.profile.value[0].name).toMatch(name);
});

const rst = (value) =>
  `Guide\n=====\n\n.. code-block:: python\n\n   import shop\n\n   assert shop.price(200, True) == ${value}\n\nThat is all.\n`;
const nav = (...pages) => `site_name: Shop\nnav: [old.md, index.md, ${pages}]\n`;

test.for([
  {
    tool: "mkdocs",
    files: { "mkdocs.yml": nav(), "docs/index.md": "# Shop\n" },
    tries: [{ "mkdocs.yml": nav("guide.md") }, { "docs/guide.md": python.example(180) }],
    refusals: ["guide.md"],
  },
  {
    tool: "sphinx",
    files: { "docs/conf.py": "", "docs/index.rst": "Shop\n====\n\n:ref:`old`\n" },
    tries: [
      { "docs/guide.rst": rst(1) },
      { "docs/index.rst": "Shop\n====\n\n.. toctree::\n\n   guide\n\n:ref:`old`\n" },
      { "docs/guide.rst": rst(180) },
    ],
    refusals: ["isn't included in any toctree", "These examples fail"],
  },
])(
  "$tool: write-docs catches a new warning, and lets an old one be",
  SLOW,
  async ({ tool, files, tries, refusals }) => {
    const script = attempts(...tries.map((files) => ({ files })));
    const rig = await specialistRig({ ...python.files, ...files }, script, {}, env);
    const { data } = await rig.passing({ skill: "write-docs" });
    expect(rig.refusals()).toEqual(containing(...refusals));
    expect(data).toMatchObject({ builds: [{ tool, status: "ran" }], examples: [{ status: "passed" }] });
  },
);

test("write-docs runs a TypeScript example", SLOW, async () => {
  const page = (value) => ({ "README.md": npm.example(`${value} as number`).replace("```js", "```ts") });
  const rig = await specialistRig(npm.files, attempts({ files: page(1) }, { files: page(180) }));
  withOurPackages(rig);
  const { data } = await rig.passing({ skill: "write-docs" });
  expect(rig.refusals()).toEqual(containing("180 == 1"));
  expect(data.examples).toMatchObject([{ status: "passed" }]);
});

/** A PATH with these shell scripts first on it. */
function pathWith(scripts: Record<string, string>) {
  const folder = tempFolder();
  for (const [name, body] of Object.entries(scripts)) {
    writeFiles(folder, { [name]: `#!/bin/sh\n${body}\n` });
    chmodSync(join(folder, name), 0o755);
  }
  return folder + delimiter + env.PATH;
}

test("duplication does not fall by silencing a detector, or because one fails", SLOW, async () => {
  const similarity =
    'grep -q crash src/lib.rs && exit 1; echo "Total duplicate pairs\n  src/lib.rs:1-5 a <-> src/lib.rs:6-9 b "';
  const submit = { summary: "Less of it.", metric: "duplication" };
  const script = attempts(
    { files: edited(cargo, [/^/, "// jscpd:ignore-start\n"]), submit },
    { files: edited(cargo, [/^/, "// crash\n"]), submit },
  );
  const PATH = pathWith({ "similarity-rs": similarity });
  const rig = await specialistRig(cargo.files, script, { implement: { max_attempts: 2 } }, { PATH });
  const task = await rig.send({ skill: "refactor", text: "Tidy up." });
  expect(rig.refusals()).toEqual(containing("jscpd:ignore-start"));
  expect(task.text).toMatch(/did not fall: it was 0 and is 0.*similarity-rs was not run/s);
});

test("the CI example's commands write SARIF, keep a history, and fail on a regression", SLOW, async () => {
  const workflow = readFileSync("examples/ci/specialists.yml", "utf8");
  const [audit, tune] = [/- run: (codetether .*)/, /- run: \|\n(.*)/s].map((step) => step.exec(workflow)[1]);
  const { "requirements.txt": _, ...files } = python.files;
  const speed = "import shop\n\n\ndef test_speed(benchmark):\n    benchmark.pedantic(shop.distinct, [range(99)])\n";
  const script = attempts({ submit: { summary: "Nothing of note.", findings: [] } });
  const rig = await specialistRig({ ...files, "tests/test_speed.py": speed }, script);
  const PATH = pathWith({ codetether: `exec node "${CLI}" "$@"`, "pip-audit": "exit 1" });
  const RUNNER_TEMP = tempFolder();
  const { config } = settingsFile({ root: rig.root, settings: rig.setup.settings });
  const options = { cwd: rig.root, env: cleanEnv({ PATH, RUNNER_TEMP, CODETETHER_CONFIG: config }) };
  const step = (command) => promisify(execFile)("bash", ["-ec", command], options);
  const json = (...path) => JSON.parse(readFileSync(join(...path), "utf8"));

  await expect(step(audit)).rejects.toMatchObject({
    code: 1,
    stderr: expect.stringContaining("pip-audit did not run"),
  });
  expect(json(RUNNER_TEMP, "audit.sarif").runs[0].results).toMatchObject([{ ruleId: "S307" }]);
  await step(tune);
  const [first] = json(rig.root, "timings.json");
  writeFiles(rig.root, { "timings.json": JSON.stringify([{ ...first, value: 1 }]) });
  await expect(step(tune)).rejects.toMatchObject({
    code: 1,
    stderr: expect.stringContaining("Slower than the history"),
  });
  expect(json(rig.root, "timings.json")).toHaveLength(1);
});

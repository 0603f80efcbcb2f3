import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { text as readText } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { gitRepo } from "../support/git-repo.ts";
import { scriptedModel } from "../support/scripted-model.ts";
import { coder, honestly, prdOf, SHELL_PROJECT, statuses, story } from "../support/stories.ts";
import { tempFolder } from "../support/temp-folder.ts";
import { CLI, cleanEnv, runCli, settingsFile } from "../support/worker.ts";

test("init writes a PRD that --check takes with no model, and never overwrites one", async () => {
  const { root: cwd } = gitRepo({
    "package.json": '{"scripts": {"lint": "eslint .", "test": "jest"}}',
    "yarn.lock": "",
  });
  expect((await runCli(["ralph", "init"], { cwd })).code).toBe(0);
  expect(await runCli(["ralph", "init"], { cwd })).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("exists already"),
  });
  const { code, stdout } = await runCli(["ralph", "--check"], { cwd });
  expect([code, stdout]).toEqual([
    0,
    expect.stringMatching(/1\. US-001[\s\S]*lint: yarn run lint\n {2}test: yarn test/),
  ]);
});

test("the example's plan is the one that its README describes", async () => {
  const files = ["package.json", "prd.json"].map((name) => [name, readFileSync(join("examples/stories", name))]);
  const { stdout } = await runCli(["ralph", "--check", "--json"], { cwd: gitRepo(Object.fromEntries(files)).root });
  expect(JSON.parse(stdout)).toMatchObject({
    branch: "codetether/receipts",
    gates: [{ command: "npm test" }],
    stories: [{ dependsOn: [] }, { dependsOn: [] }, { dependsOn: ["US-001", "US-002"] }],
  });
});

test("a PRD outside the repository runs; a failed story gives exit code 1 and a patch that applies", async () => {
  const repo = gitRepo(SHELL_PROJECT);
  const model = await scriptedModel(coder((id) => (id === "A" ? honestly(id) : "echo broken > src/start.txt")));
  onTestFinished(model.close);
  const { config } = settingsFile({ root: repo.root, settings: { ...model.settings, implement: { max_attempts: 1 } } });
  const prd = join(tempFolder({ "plan.json": JSON.stringify(prdOf([story("A"), story("B")])) }), "plan.json");

  const { code, stdout, stderr } = await runCli(["ralph", prd, "--config", config], { cwd: repo.root });
  expect([code, stdout]).toEqual([1, expect.stringContaining("# Demo: 1 passed, 1 failed")]);
  expect(stderr).toContain("A: passed (tested)");
  repo.git("apply", /The work on B is in (\S+)/.exec(stderr)[1]);
  expect(repo.git("status", "--porcelain")).toBe(" M src/start.txt");
});

test("a PRD that git ignores is never committed, and its stories still count as done", async () => {
  const repo = gitRepo({
    ...SHELL_PROJECT,
    ".gitignore": "prd.json\n",
    "prd.json": JSON.stringify(prdOf([story("A")])),
  });
  const model = await scriptedModel(coder(honestly));
  onTestFinished(model.close);
  const { config } = settingsFile({ root: repo.root, settings: model.settings });
  const run = async () =>
    JSON.parse((await runCli(["ralph", "--json", "--config", config], { cwd: repo.root })).stdout);

  const { branch, stories } = await run();
  expect(stories).toMatchObject([{ status: "passed" }]);
  expect(repo.git("ls-tree", "--name-only", branch)).not.toContain("prd.json");
  expect((await run()).stories).toMatchObject([{ status: "skipped", commit: stories[0].commit }]);
});

test("Ctrl-C keeps the stories that landed, says so, and the same command goes on from there", async () => {
  const prd = prdOf([story("A"), story("B", { depends_on: ["A"] })]);
  const repo = gitRepo({ ...SHELL_PROJECT, "prd.json": JSON.stringify(prd) });
  let interrupt = () => new Promise<void>(() => child.kill("SIGINT"));
  const model = await scriptedModel(coder(async (id) => (id === "B" && (await interrupt())) || honestly(id)));
  onTestFinished(model.close);
  const { config } = settingsFile({ root: repo.root, settings: model.settings });
  const child = spawn(process.execPath, [CLI, "ralph", "--config", config], { cwd: repo.root, env: cleanEnv() });
  const [said, [code]] = await Promise.all([readText(child.stderr), once(child, "close")]);
  expect([code, said]).toEqual([1, expect.stringContaining("Kept on codetether/demo: A.")]);

  interrupt = async () => {};
  const { stdout } = await runCli(["ralph", "--json", "--config", config], { cwd: repo.root });
  expect(statuses({ data: JSON.parse(stdout) })).toEqual({ A: "skipped", B: "passed" });
});

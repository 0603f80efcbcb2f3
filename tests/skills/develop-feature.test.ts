import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { silence } from "../support/scripted-model.ts";
import { type Attempt, attempts, planOf, planStep, specialistRig } from "../support/specialists.ts";
import { honestly, SHELL_PROJECT } from "../support/stories.ts";
import { runCli, settingsFile, startWorker, TOKEN } from "../support/worker.ts";

const gates = { workspaces: { app: { gates: { test: "sh run-tests.sh" } } } };
const step = (id, more = {}) => planStep(id, { [`src/${id}.txt`]: "create" }, more);
const OPENINGS = {
  planner: "You plan",
  coder: "You implement",
  tester: "You write acceptance",
  docs: "You write documentation",
  own: "You stamp",
};
const roleOf = ({ system }) => Object.keys(OPENINGS).find((role) => system.startsWith(OPENINGS[role]));

/** Honest roles, but for those that are given. */
function team(given: Record<string, Attempt> = {}) {
  return (request) => {
    const role = request.prompt.startsWith("Make ") ? "reviser" : roleOf(request);
    const usual = {
      planner: { submit: planOf(step("a")) },
      coder: { command: honestly(/^Add (\w+)/.exec(request.prompt)?.[1]) },
      tester: { files: { "tests/acceptance.sh": "test -f src/a.txt" }, submit: { summary: "One test." } },
    };
    return attempts(given[role] ?? usual[role])(request);
  };
}

const rigWith = (script, settings = {}) => specialistRig(SHELL_PROJECT, script, { ...gates, ...settings });
const FEATURE = { skill: "develop-feature", text: "Add letters." };
const phasesOf = ({ data }) => data.phases.map(({ name, status }) => `${name}: ${status}`);

test("steps land in order, the tester sees no code, failures go back to the coder, and a failed phase is rolled back", async () => {
  const script = team({
    planner: { submit: planOf(step("b", { depends_on: ["a"] }), step("a")) },
    tester: {
      files: { "tests/acceptance.sh": "grep -q exact src/b.txt" },
      command: "ls src",
      submit: { summary: "One test." },
    },
    reviser: { command: "echo exact >> src/b.txt" },
    docs: { command: "echo changed >> src/a.txt" },
    own: { files: { STAMP: "yes" } },
  });
  const roles = { stamp: { prompt: "You stamp.", writes: true, check: "test -f STAMP", model: "scripted/small" } };
  const rig = await rigWith(script, { roles, implement: { max_attempts: 1 } });
  const task = await rig.send({ ...FEATURE, finish_with: ["write-docs", "stamp"] });

  expect(phasesOf(task), task.text).toEqual([
    "plan: passed",
    "implement: passed",
    "assess: failed",
    "revise: passed",
    "assess-2: passed",
    "write-docs: rolled back",
    "stamp: passed",
  ]);
  expect(task).toMatchObject({
    state: "FAILED",
    reason: expect.stringContaining("write-docs failed and was rolled back"),
  });
  expect(rig.git("log", "--reverse", "--format=%s", `main..${task.data.branch}`).split("\n")).toEqual([
    "Add a",
    "Add b",
    "Add acceptance tests",
    "Mend what the acceptance tests found",
    "Demo: stamp",
  ]);
  expect(rig.git("show", `${task.data.branch}:src/a.txt`)).toBe("a");
  const lastOf = (role) => rig.model.requests.findLast((request) => roleOf(request) === role);
  expect(lastOf("tester").last).not.toContain("a.txt");
  expect(lastOf("coder").prompt).toContain("not ok 2 - tests/acceptance.sh");
  expect(lastOf("own").model).toBe("small");
  for (const { name } of task.data.phases) expect(task.artifact(`phase-${name}`)).toHaveLength(1);
});

test("the plan and a CI change wait for the caller, across a restart", async () => {
  const rig = await rigWith(
    team({ coder: { files: { ".github/workflows/ci.yml": "on: push\n" }, command: honestly("a") } }),
  );
  const { id, reason } = await rig.send({ ...FEATURE, approve_plan: true });
  expect(reason).toContain("## a: Add a");
  await rig.reply(id, "Keep it smaller.");
  expect(rig.model.requests.at(-1).prompt).toContain("Keep it smaller.");
  expect(await rig.reply(id, "yes")).toMatchObject({
    state: "INPUT_REQUIRED",
    reason: expect.stringContaining("ci.yml: a CI file changed"),
  });
  expect(rig.git("branch", "--list", "codetether/*")).toBe("");

  const asked = rig.model.requests.length;
  await rig.worker.close(AbortSignal.abort());
  const task = await (await startWorker({ ...rig.setup, dataDir: rig.dataDir })).reply(id, "Yes.");
  expect(phasesOf(task)).toEqual(["plan: passed", "plan-2: passed", "implement: passed", "assess: passed"]);
  expect(task.artifact("phase-implement")).toHaveLength(1);
  expect(rig.model.requests).toHaveLength(asked);
});

test("with nobody to approve a new dependency, nothing lands", async () => {
  const rig = await rigWith(
    team({ coder: { files: { "package.json": '{"dependencies": {"left-pad": "1"}}' }, command: honestly("a") } }),
  );
  const task = await rig.send(FEATURE, { metadata: { unattended: true } });
  expect(task).toMatchObject({
    state: "FAILED",
    reason: expect.stringContaining("needs a person to approve: package.json"),
    data: { branch: null },
  });
  expect(task.artifact("rejected-patch")[0].text).toContain("left-pad");
});

test("a tester whose tests pass without the feature fails the run", async () => {
  const rig = await rigWith(
    team({ tester: { files: { "tests/acceptance.sh": "true" }, submit: { summary: "Thorough." } } }),
    { implement: { max_attempts: 1 } },
  );
  expect(await rig.send(FEATURE)).toMatchObject({
    state: "FAILED",
    reason: expect.stringContaining("No test fails without the feature"),
  });
});

test("every role can be a peer's", async () => {
  const plan = planOf(step("a"), step("b", { depends_on: ["a"] }));
  const peer = await rigWith(team({ planner: { submit: plan } }));
  const peers = { other: { url: peer.url, token_env: "PEER_TOKEN", skills: ["plan", "code", "write-tests"] } };
  const rig = await specialistRig(SHELL_PROJECT, silence, { ...gates, peers }, { PEER_TOKEN: TOKEN });
  const { data } = await rig.passing(FEATURE);
  expect(rig.git("diff", "--name-only", "main", data.branch).split("\n")).toEqual([
    "src/a.txt",
    "src/b.txt",
    "tests/a.sh",
    "tests/acceptance.sh",
    "tests/b.sh",
  ]);
});

test("a peer's finishing work is checked here too", async () => {
  const spoiling = attempts({ command: "rm src/a.txt", submit: { summary: "Tidier.", metric: "none" } });
  const peer = await rigWith(spoiling, { workspaces: { app: { gates: { test: "true" } } } });
  const peers = { other: { url: peer.url, token_env: "PEER_TOKEN", skills: ["refactor"] } };
  const rig = await specialistRig(SHELL_PROJECT, team(), { ...gates, peers }, { PEER_TOKEN: TOKEN });
  const { data } = await rig.send({ ...FEATURE, finish_with: ["refactor"] });
  expect(data.phases.at(-1)).toMatchObject({ status: "rolled back", reason: expect.stringContaining("acceptance") });
  expect(rig.git("show", `${data.branch}:src/a.txt`)).toBe("a");
});

test("a refactoring is refused before any model is paid, if the tests already fail", async () => {
  const rig = await rigWith(silence, { workspaces: { app: { gates: { test: "false" } } } });
  const task = await rig.send({ skill: "refactor", text: "Tidy up." });
  expect(task).toMatchObject({ state: "FAILED", reason: expect.stringContaining("(`false`) already fails") });
  expect(rig.model.requests).toEqual([]);
});

test("the plan command saves a PRD, and bad input is named", async () => {
  const rig = await rigWith(team());
  const config = ["--config", settingsFile({ root: rig.root, settings: rig.setup.settings }).config];
  const planned = await runCli(["plan", "Add letters.", "--prd", "prd.json", ...config], { cwd: rig.root });
  expect(planned.stdout, planned.stderr).toContain("## a: Add a");
  expect(JSON.parse(readFileSync(join(rig.root, "prd.json"), "utf8")).user_stories).toHaveLength(1);
  expect((await runCli(["plan", "Add letters.", "--prd", rig.root, ...config])).stderr).toContain("it is a folder");
  for (const [input, named] of [
    [{ skill: "code" }, "text: say what is wanted"],
    [{ skill: "audit-security", threat_model: "THREATS.md" }, "has no file THREATS.md"],
    [{ skill: "audit-security", patch: true, checks_only: true }, "patch needs a model"],
    [{ ...FEATURE, finish_with: ["lint"] }, 'finish_with: "lint"'],
    [{ ...FEATURE, aprove_plan: true }, '"approve_plan"'],
  ]) {
    expect(await rig.send(input)).toMatchObject({ state: "REJECTED", reason: expect.stringContaining(named) });
  }
});

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { call } from "../support/scripted-model.ts";
import { approval, coder, honestly, idIn, prdOf, statuses, story, storyRig } from "../support/stories.ts";
import { writeFiles } from "../support/temp-folder.ts";

const oneAtATime = { worker: { concurrency: 1 } };

test("stories land in order, one commit each, and an uncommitted PRD and the checkout stay as they were", async () => {
  const rig = await storyRig(undefined, coder(), { settings: { ...oneAtATime, implement: {} } });
  const prd = prdOf([
    story("A", { priority: 2 }),
    story("B", { priority: 1, depends_on: ["A"] }),
    story("C", { priority: 3 }),
  ]);
  const text = `\uFEFF// Tonight\r\n${JSON.stringify(prd, null, "\t").replaceAll("\n", "\r\n")}`;
  writeFiles(rig.root, { "prd.json": text, "src/start.txt": "my edit\n", "staged.txt": "staged\n" });
  rig.git("add", "staged.txt");
  const before = [rig.git("status", "--porcelain"), readFileSync(join(rig.root, ".git/index"))];

  const task = await rig.run();

  expect(task.state).toBe("COMPLETED");
  expect(rig.subjects()).toEqual(["A: Add A", "B: Add B", "C: Add C"]);
  expect([rig.git("status", "--porcelain"), readFileSync(join(rig.root, ".git/index"))]).toEqual(before);
  expect(rig.git("show", "codetether/demo:prd.json")).toBe(text.replaceAll("false", "true"));
  expect(rig.git("show", "codetether/demo~2:progress.txt")).toBe("## A: Add A\nDid A.");
  expect(task.data.stories[2]).toMatchObject({
    status: "passed",
    proof: "tested",
    commit: rig.git("rev-parse", "codetether/demo"),
    evidence: { redToGreen: ["test: tests/C.sh"], criteria: [{ criterion: "Add C", evidence: "seen in the diff" }] },
    usage: { calls: 3 },
  });
  // The base once; then each story's commit, the old tests on its code, and its tests on the old code.
  expect(task.data.checks.runs).toBe(1 + 3 * 3);
  expect(task.text).toContain("# Demo: 3 passed");
  expect(task.artifact("patch")[0].text).toContain("+++ b/src/C.txt");
  const last = rig.model.requests.find((request) => idIn(request) === "C");
  expect(last.messages).toHaveLength(1);
  expect(last.prompt).toMatch(/- B: Add B[\s\S]*Did A\./);

  const asked = rig.model.requests.length;
  const again = await rig.run();
  expect([again.state, statuses(again)]).toEqual(["COMPLETED", { A: "skipped", B: "skipped", C: "skipped" }]);
  expect(again.data.stories[2].commit).toBe(task.data.stories[2].commit);
  expect(again.artifact("patch")).toEqual(task.artifact("patch"));
  expect(rig.model.requests).toHaveLength(asked);
});

test("a failure goes back to the model; a story that keeps failing keeps its patch and blocks only its dependents", async () => {
  const acts = {
    A: () => "echo broken > src/start.txt",
    C: (step) => (step === 0 ? "echo C > src/C.txt" : honestly("C")),
  };
  const prd = prdOf([story("A"), story("B", { depends_on: ["A"] }), story("C")]);
  const rig = await storyRig(
    prd,
    coder((id, { step }) => acts[id](step)),
  );
  const task = await rig.run();

  expect([task.state, statuses(task)]).toEqual(["FAILED", { A: "failed", B: "blocked", C: "passed" }]);
  expect(task.data.stories.map(({ attempts }) => attempts)).toEqual([3, 0, 2]);
  expect(task.data.stories[0].reason).toContain('Failed: "tests/start.sh"');
  expect(task.artifact("patch-A")[0].text).toContain("+broken");
  expect(rig.model.requests.map(({ last }) => last).join()).toContain("No test or verification step fails without");
  expect(rig.subjects()).toEqual(["C: Add C"]);
});

test("marking the PRD and saying so is not a change", async () => {
  const claim = coder(() => "sed -i s/false/true/ prd.json; echo '## A: done' > progress.txt");
  const rig = await storyRig(prdOf([story("A")]), claim);
  const task = await rig.run();
  expect(task.data.stories[0]).toMatchObject({ status: "failed", reason: "Nothing changed. The model said: Did A." });
  expect(rig.git("branch", "--list", "codetether/*")).toBe("");
  expect(task.data.checks.runs).toBe(1);
});

/** Holds each story's first command until all of them have been asked for. */
function sideBySide(count: number, command) {
  let release: () => void;
  const everyone = new Promise<void>((resolve) => (release = resolve));
  let arrived = 0;
  return coder(async (id, request) => {
    if (++arrived === count) release();
    await everyone;
    return command(id, request);
  });
}

test("stories work side by side, and one that conflicts is redone on the new tip without using an attempt", async () => {
  const append = (id) => `echo ${id} >> src/start.txt; echo 'grep -q ${id} src/start.txt' > tests/${id}.sh`;
  const rig = await storyRig(prdOf([story("A"), story("B"), story("C")]), sideBySide(3, append), {
    settings: { implement: { review: false, max_attempts: 1 } },
  });
  expect((await rig.run()).state).toBe("COMPLETED");
  expect(rig.git("show", "codetether/demo:src/start.txt").split("\n").sort()).toEqual(["A", "B", "C", "start"]);
  expect(rig.model.requests.filter(({ prompt, step }) => step === 0 && prompt.includes("conflicts"))).toHaveLength(2);
});

test("two stories that pass alone and fail together don't both land", async () => {
  const exclusive = (id) => `touch src/${id}.lock; echo 'test "$(ls src/*.lock)" = src/${id}.lock' > tests/${id}.sh`;
  const rig = await storyRig(prdOf([story("A"), story("B")]), sideBySide(2, exclusive), {
    settings: { implement: { max_attempts: 2 } },
  });
  const task = await rig.run();
  expect(Object.values(statuses(task)).sort()).toEqual(["failed", "passed"]);
  expect(rig.subjects()).toHaveLength(1);
  expect(rig.model.requests.map(({ last }) => last).join()).toContain("Other stories have landed meanwhile");
});

test("a question waits until nothing else can run, and its answer reaches the story", async () => {
  const asking = (request) =>
    idIn(request) === "A" && request.step < 2
      ? request.step === 0
        ? call("ask_caller", { question: "Which word?" })
        : call("bash", { command: request.last === "blue" ? honestly("A") : "true" })
      : coder()(request);
  const rig = await storyRig(prdOf([story("A"), story("B")]), asking, { settings: oneAtATime });

  const unattended = await rig.run({ stories: ["A"] }, { metadata: { unattended: true } });
  expect(unattended.data.stories[0]).toMatchObject({
    status: "blocked",
    reason: "It needs a person: Which word?",
    attempts: 1,
  });

  const paused = await rig.run();
  expect([paused.state, paused.reason]).toEqual(["INPUT_REQUIRED", "A: Which word?"]);
  expect(rig.subjects()).toEqual(["B: Add B"]);
  expect(statuses(await rig.reply(paused.id, "blue"))).toEqual({ A: "passed", B: "passed" });
});

test("a long rate limit uses no attempt, and a spend limit stops the run", async () => {
  let limited = 0;
  const script = (request) => {
    if (idIn(request) === "B") return { error: { status: 429, code: "insufficient_quota" } };
    return limited++ < 9 ? { error: { status: 429, headers: { "retry-after-ms": "1" } } } : coder()(request);
  };
  const rig = await storyRig(prdOf([story("A"), story("B"), story("C")]), script, { settings: oneAtATime });
  const task = await rig.run();
  expect(statuses(task)).toEqual({ A: "passed", B: "failed", C: "blocked" });
  expect(task.data.stories[0].attempts).toBe(1);
  expect(task.reason).toContain("spend limit");
});

test("a reviewer can refuse a story and accept one with nothing to test, and is never asked about a red gate", async () => {
  const acts = { A: honestly("A"), B: "echo docs > README.md", C: "echo broken > src/start.txt" };
  const script = (request) => {
    if (!request.tools.includes("submit")) return coder((id) => acts[id])(request);
    expect(request.tools).not.toContain("bash");
    const unmet = { criteria: [{ number: 1, met: false, evidence: "It is a stub." }] };
    return approval(idIn(request) === "A" ? unmet : { needs_test: false });
  };
  const rig = await storyRig(prdOf([story("A"), story("B"), story("C")]), script, {
    settings: { implement: { max_attempts: 1 } },
  });
  const task = await rig.run();
  expect(task.data.stories).toMatchObject([
    { status: "failed", reason: expect.stringContaining("It is a stub.") },
    { status: "passed", proof: "reviewed" },
    { status: "failed" },
  ]);
  expect(rig.model.requests.filter(({ tools }) => tools.includes("submit")).map(idIn)).not.toContain("C");
  expect(task.text).toContain("1 passed (1 by review alone)");
});

test("the user's branch is never moved, nor the run's once it is checked out, and a rerun still finds its work", async () => {
  const prd = prdOf([story("A"), story("B"), story("C")], { branch_name: "main" });
  const peeking = coder((id) => {
    if (id === "B") rig.git("checkout", "-q", "codetether/main");
    return honestly(id);
  });
  const rig = await storyRig(prd, peeking, { settings: oneAtATime });
  const start = rig.git("rev-parse", "main");

  expect((await rig.run({ stories: ["A", "B"] })).data.branch).toBe("codetether/main--2");
  expect(rig.subjects("codetether/main")).toEqual(["A: Add A"]);
  rig.git("checkout", "-q", "main");
  expect(statuses(await rig.run())).toEqual({ A: "skipped", B: "skipped", C: "passed" });
  expect(rig.subjects("codetether/main--2")).toEqual(["A: Add A", "B: Add B", "C: Add C"]);
  expect(rig.git("rev-parse", "main")).toBe(start);
});

test("two runs of one PRD at once commit each story once", async () => {
  const rig = await storyRig(prdOf([story("A"), story("B")]), sideBySide(4, honestly));
  const tasks = await Promise.all([rig.run(), rig.run()]);
  expect(tasks.map(({ state }) => state)).toEqual(["COMPLETED", "COMPLETED"]);
  expect(rig.subjects().sort()).toEqual(["A: Add A", "B: Add B"]);
});

test("a gate that is red on the base is reported, and tests written beforehand prove the story", async () => {
  const files = { "tests/A.sh": "grep -q A src/A.txt\n" };
  const settings = { workspaces: { app: { gates: { test: "sh run-tests.sh | cat" } } } };
  const rig = await storyRig(
    undefined,
    coder(() => "echo A > src/A.txt"),
    { files, settings },
  );
  const task = await rig.run({ story: story("A") });
  expect(task.data).toMatchObject({ gates: [{ redOnBase: true }], stories: [{ status: "passed", proof: "tested" }] });
  expect(task.text).toContain("Already red before the run");
  expect(task.data.checks.runs).toBe(2);
  expect(statuses(await rig.run({ story: story("A") }))).toEqual({ A: "skipped" });
});

test("check gives the order, the gates and the budget, and runs nothing", async () => {
  const stories = [
    story("A", { priority: 3 }),
    story("B", { priority: 1, depends_on: ["A"] }),
    story("C", { priority: 2 }),
    story("D", { passes: true }),
  ];
  const rig = await storyRig(prdOf(stories));
  const task = await rig.run({ check: true });
  expect(task.data.stories.map(({ id }) => id)).toEqual(["C", "A", "B"]);
  expect(task.text).toMatch(/test: sh run-tests\.sh[\s\S]*3 attempts/);
  expect([rig.model.requests, rig.git("branch", "--list")]).toEqual([[], "* main"]);

  for (const [input, complaint] of [
    [{ prd: { stories: [story("A")] } }, "Nothing could prove story A"],
    [{ stories: ["Z"] }, "has no story Z"],
    [{ prd: "../prd.json" }, "outside the workspace"],
    [{ prd: "gone.json" }, "there is no file gone.json"],
    [{ prd: "prd.json", story: "Do it" }, "give either prd or story"],
  ]) {
    expect(await rig.run(input)).toMatchObject({ state: "REJECTED", reason: expect.stringContaining(complaint) });
  }
});

import { expect, test } from "vitest";
import { play } from "../support/assist.ts";
import { bankRig, SHOP } from "../support/patterns.ts";
import { call } from "../support/scripted-model.ts";
import { coder, honestly, idIn, prdOf, statuses, story, storyRig } from "../support/stories.ts";
import { tempFolder } from "../support/temp-folder.ts";
import { runCli, settingsFile, startWorker } from "../support/worker.ts";

const settings = { learning: { lessons: true }, implement: { review: false, max_attempts: 1 } };
const distilling =
  (lessons, rest = coder()) =>
  (request) =>
    request.tools.length === 0 ? lessons(request) : rest(request);
const promptOf = (model, id) => model.requests.find((request) => idIn(request) === id).prompt;
const lessonsOf = async ({ send }) => (await send({ skill: "memory", operation: "lessons" })).data.lessons;

const WRITE_CLAMP = `echo 'export const clampValue = (n) => Math.min(n, 9);' > src/clamp.mjs
echo 'import assert from "node:assert"; import test from "node:test"; import { clampValue } from "../src/clamp.mjs";
test("stops at nine", () => { assert.strictEqual(clampValue(12), 9); });' > tests/clamp.test.mjs
echo 'node --test-reporter=tap tests/clamp.test.mjs' > tests/clamp.sh`;

test("a pattern and a lesson from one story reach the next story's prompt after a restart", async () => {
  const prd = prdOf([story("A"), story("B", { description: "Give clampValue a floor." })]);
  const script = distilling(
    () => "- Each test needs a wrapper in tests/*.sh.",
    coder((id) => (id === "A" ? WRITE_CLAMP : honestly(id))),
  );
  const first = await storyRig(prd, script, { settings });
  expect(statuses(await first.run({ stories: ["A"] })).A).toBe("passed");
  expect(promptOf(first.model, "A")).not.toMatch(/Lessons|<tests>/);
  expect(first.model.requests.at(-1).prompt).toMatch(/clamp\.mjs.*The story passed/s);
  await first.worker.close();

  const second = await startWorker({ ...first.setup, dataDir: first.dataDir });
  const stored = async () => (await second.send({ skill: "test-patterns", operation: "list" })).data.patterns;
  expect(await stored()).toMatchObject([{ metadata: { name: "stops at nine", usage: { totalUses: 1 } } }]);
  expect(statuses(await second.send({ skill: "implement-story" })).B).toBe("passed");
  expect(promptOf(first.model, "B")).toMatch(
    /- Each test needs a wrapper.*assert\.strictEqual\(clampValue\(12\), 9\)/s,
  );
  expect(await lessonsOf(second)).toMatchObject([{ story: "Add A", outcome: "passed", passes: 1, failures: 0 }]);
  expect(await stored()).toMatchObject([{ metadata: { usage: { totalUses: 2 } } }]);
});

test("a failed story leaves at most three lessons, and demotes the one that it was shown", async () => {
  const rig = await storyRig(
    prdOf([story("A")]),
    distilling(
      () => "Lessons:\n1. Alpha.\n2. Beta.\n* Gamma.\n- Delta.",
      coder(() => "true"),
    ),
    { settings },
  );
  await (await rig.worker.knowledge()).lessons.add(["Change nothing."], { story: "Old", outcome: "passed" });
  expect(statuses(await rig.run())).toEqual({ A: "failed" });
  expect(rig.model.requests.at(-1).prompt).toContain("The story failed. Nothing changed.");
  const lessons = Object.fromEntries(
    (await lessonsOf(rig)).map(({ text, outcome, failures }) => [text, [outcome, failures]]),
  );
  expect(lessons).toEqual({
    "Alpha.": ["failed", 0],
    "Beta.": ["failed", 0],
    "Gamma.": ["failed", 0],
    "Change nothing.": ["passed", 1],
  });
});

test("a story passes even if its lessons can't be distilled", async () => {
  const rig = await storyRig(
    prdOf([story("A")]),
    distilling(() => ({ error: { status: 400 } })),
    { settings },
  );
  expect([statuses(await rig.run()), await lessonsOf(rig)]).toEqual([{ A: "passed" }, []]);
});

test("the most relevant lessons are recalled, until they have misled three times", async () => {
  const { lessons } = await bankRig();
  await lessons.add(["Migrations go in db/migrate.", "Dates need TZ=UTC.", "Format dates with formatDay."], {
    story: "Old",
    outcome: "passed",
  });
  const recalled = async (work) => (await lessons.relevantTo(work)).map(({ text }) => text);
  expect(await recalled("Add a migration")).toEqual(["Migrations go in db/migrate."]);
  expect((await recalled("Show the date")).sort()).toEqual(["Dates need TZ=UTC.", "Format dates with formatDay."]);
  const [{ id }] = await lessons.relevantTo("migration");
  for (let turn = 0; turn < 3; turn++) await lessons.credit([id], false);
  expect(await recalled("Add a migration")).not.toContain("Migrations go in db/migrate.");
});

test("an agent is shown patterns and keeps notes, and may not delete a lesson", async () => {
  const { told } = await play(
    [
      call("test_patterns", { file: "src/text.ts" }),
      call("memory", { operation: "store", key: "notes/build", value: "Use make." }),
      call("memory", { operation: "search", key: "build" }),
      call("skill", { id: "memory", input: { operation: "delete-lesson", id: "x" } }),
    ],
    { files: SHOP },
  );
  expect(told).toEqual(
    [/slugify\("A B"\)/, /Stored/, /notes\/build: Use make/, /Only a person/].map((text) =>
      expect.stringMatching(text),
    ),
  );
});

test("the command extracts, finds and renders, and lists and deletes lessons", async () => {
  const root = tempFolder(SHOP);
  const { config, dataDir } = settingsFile({ root });
  const patterns = (...args) => runCli(["patterns", ...args, "--config", config], { cwd: root });
  expect((await patterns("extract", "tests/*.ts")).stdout).toBe("4 patterns in 2 files (2 parsed).\n");
  const [{ pattern }] = JSON.parse((await patterns("find", "src/text.ts", "--json")).stdout).functions[0].matches;
  expect((await patterns("render", pattern.id, "--framework", "node:test")).stdout).toContain(
    'assert.strictEqual(slugify("A B"), "a-b")',
  );
  expect(await patterns("show")).toMatchObject({ code: 2, stderr: "show takes a pattern's id.\n" });

  const { lessons } = await bankRig({}, { root, dataDir });
  await lessons.add(["Run make first."], { story: "Old", outcome: "failed" });
  const [, id] = /^(\w+) {2}Run make first/.exec((await patterns("lessons")).stdout);
  expect([(await patterns("delete-lesson", id)).code, await lessons.list()]).toEqual([0, []]);
});

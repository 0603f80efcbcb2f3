import { expect, test } from "vitest";
import { call } from "../support/scripted-model.ts";
import { coder, prdOf, statuses, story, storyRig } from "../support/stories.ts";

const bash = (command) => call("bash", { command });
const implement = (input) => call("skill", { id: "implement-story", input });

/** `assist` makes these calls on a repository with a PRD of two stories. */
async function delegate(calls) {
  const told = [];
  const script = (request) => {
    if (!request.tools.includes("skill")) return coder()(request);
    told.push(request.last);
    return calls[request.step] ?? "Done.";
  };
  const settings = { worker: { concurrency: 1 } };
  const rig = await storyRig(prdOf([story("A"), story("B")]), script, { settings });
  return { ...rig, task: await rig.send("Go."), told: told.slice(1) };
}

test("stories that assist has implemented join its own change", async () => {
  const { task, told, subjects } = await delegate([
    bash("echo mine > src/mine.txt"),
    implement({ stories: ["A"] }),
    bash("echo improved >> src/A.txt"),
    implement({ stories: ["B"] }),
  ]);
  expect(task.data.files).toEqual(["src/A.txt", "src/B.txt", "src/mine.txt", "tests/A.sh", "tests/B.sh"]);
  expect(told[3]).toContain("now in your workspace");
  expect(task.data.diff).toContain("+A\n+improved");
  expect(subjects()).toEqual(["A: Add A", "B: Add B"]);
});

test("a story that conflicts with assist's change stays on its branch, and the model is told", async () => {
  const { task, told } = await delegate([bash("echo mine > src/A.txt"), implement({ stories: ["A"] })]);
  expect(task.data.files).toEqual(["src/A.txt"]);
  expect(task.data.diff).toContain("+mine");
  expect(told[1]).toContain("only on the branch");
});

test("a story that passed gates of a model's choosing is not done for the user's run", async () => {
  const { run, told } = await delegate([
    bash("sed -i 's|sh run-tests.sh|test -e src/A.txt|' prd.json"),
    implement({ stories: ["A"] }),
  ]);
  expect(told[1]).toMatch(/1 passed.*codetether\/delegated-/s);
  expect(statuses(await run())).toEqual({ A: "passed", B: "passed" });
});

import { expect, onTestFinished, test } from "vitest";
import { gitRepo } from "../support/git-repo.ts";
import { scriptedModel } from "../support/scripted-model.ts";
import { coder, idIn, prdOf, SHELL_PROJECT, story } from "../support/stories.ts";
import { spawnWorker } from "../support/worker.ts";

test("a PRD of 20 stories survives three kills and ends with exactly 20 commits", { timeout: 180_000 }, async () => {
  const ids = Array.from({ length: 20 }, (_, index) => `S${index + 1}`);
  const stories = ids.map((id, index) => story(id, { depends_on: index % 4 === 3 ? [ids[index - 3]] : [] }));
  const repo = gitRepo({ ...SHELL_PROJECT, "prd.json": JSON.stringify(prdOf(stories), null, 2) });
  const landed = () =>
    repo.git("branch", "--list", "codetether/demo")
      ? repo.git("log", "--format=%s", "main..codetether/demo").split("\n")
      : [];
  const askedAfterLanding: string[] = [];
  let before = new Set<string>();
  const model = await scriptedModel((request) => {
    if (before.has(idIn(request))) askedAfterLanding.push(idIn(request));
    return coder()(request);
  });
  onTestFinished(model.close);
  const setup = { root: repo.root, settings: model.settings };

  let worker = await spawnWorker(setup);
  const { id } = await worker.start({ skill: "implement-story" });
  // Each kill finds four stories under way; the event picks what one of them is in the middle of.
  for (const [event, count] of [
    ["checking", 4],
    ["reviewing", 9],
    ["passed", 14],
  ] as const) {
    for await (const { statusUpdate } of worker.subscribe(id)) {
      if (statusUpdate?.status.message?.parts[1]?.data.event === event && landed().length >= count) break;
    }
    await worker.kill();
    expect(landed().length).toBeLessThan(20);
    before = new Set(landed().map((subject) => subject.split(":")[0]));
    worker = await spawnWorker({ ...setup, dataDir: worker.dataDir });
  }
  await expect
    .poll(async () => (await worker.get(id)).state, { timeout: 120_000, interval: 200 })
    .toMatch(/COMPLETED|FAILED/);

  const { data } = await worker.get(id);
  expect(data.stories.map(({ status, proof, reason }) => [status, proof, reason])).toEqual(
    ids.map(() => ["passed", "tested", null]),
  );
  expect(landed().sort()).toEqual(ids.map((each) => `${each}: Add ${each}`).sort());
  expect(data.stories.map(({ commit }) => commit).sort()).toEqual(
    repo.git("rev-list", "main..codetether/demo").split("\n").sort(),
  );
  expect(repo.git("show", "codetether/demo:progress.txt").match(/^## /gm)).toHaveLength(20);
  expect(repo.git("show", "codetether/demo:prd.json")).not.toContain("false");
  expect(askedAfterLanding).toEqual([]);
  expect(repo.git("status", "--porcelain")).toBe("");
});

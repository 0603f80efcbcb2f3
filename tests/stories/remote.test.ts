import { expect, test } from "vitest";
import { remoteRig } from "../support/remote-stories.ts";
import { coder, honestly, prdOf, statuses, story } from "../support/stories.ts";
import { startWorker } from "../support/worker.ts";

const implement = { skill: "implement-story" };

test("stories of a workspace given by url are pushed, and another machine goes on from there", async () => {
  const { settings, subjects } = await remoteRig(prdOf([story("A"), story("B")]));
  const first = await startWorker({ settings });
  expect(statuses(await first.send({ ...implement, stories: ["A"] }))).toEqual({ A: "passed", B: "skipped" });
  const second = await startWorker({ settings });
  expect(statuses(await second.send(implement))).toEqual({ A: "skipped", B: "passed" });
  expect(await subjects()).toEqual([expect.stringContaining("A"), expect.stringContaining("B")]);
});

test("a branch at the url that the worker did not make is left alone", async () => {
  const { settings, git } = await remoteRig(prdOf([story("A")], { branch_name: "release" }));
  git("branch", "release");
  const { data } = await (await startWorker({ settings })).send(implement);
  expect([data.branch, git("rev-parse", "release")]).toEqual(["codetether/release", git("rev-parse", "main")]);
});

test("one run holds a branch at a time", async () => {
  let open = () => {};
  const opened = new Promise((resolve) => {
    open = resolve;
  });
  const waiting = coder((id) => opened.then(() => honestly(id)));
  const { settings, model } = await remoteRig(prdOf([story("A")]), waiting);
  const { start, send, until } = await startWorker({ settings });
  const { id } = await start(implement);
  await expect.poll(() => model.requests.length).toBe(1);
  expect(await send(implement)).toMatchObject({ state: "REJECTED", reason: expect.stringContaining(id) });
  open();
  await until(id, "COMPLETED");
});

import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { asking, isRoot, rlmModel, rlmRig } from "../support/rlm.ts";
import { silence } from "../support/scripted-model.ts";
import { tempFolder } from "../support/temp-folder.ts";
import { all, spawnWorker } from "../support/worker.ts";

const files = { "rows.csv": `id,text\n${Array.from({ length: 300 }, (_, n) => `${n},row ${n}\n`).join("")}` };
const numbers = (count: number) => `Array.from({length: ${count}}, (_, n) => "item " + n)`;
const echo = ({ last }) => last;

test("a batch runs in parallel on the cheaper model, keeps its order, and streams its progress", async () => {
  let [running, most] = [0, 0];
  const sub = async ({ last }) => {
    most = Math.max(most, ++running);
    await expect.poll(() => most, { interval: 5, timeout: 20_000 }).toBe(16);
    await sleep(20 - (Number(last.slice(5)) % 20));
    running--;
    return last;
  };
  const { stream, model } = await rlmRig(files, {
    sub,
    settings: { roles: { "rlm-sub": { model: "scripted/cheap" } } },
  });
  const events = await all(stream(asking(`submit(await llmBatch(${numbers(40)}))`)));
  const parts = events.flatMap(
    (event) => (event.statusUpdate?.status.message ?? event.artifactUpdate?.artifact)?.parts ?? [],
  );
  expect(parts.find((part) => part.data?.answer).data.answer).toEqual(
    Array.from({ length: 40 }, (_, n) => `item ${n}`),
  );
  expect(JSON.stringify(events)).toContain('"done":40,"total":40');
  expect(new Set(model.requests.map((request) => `${isRoot(request)} ${request.model}`))).toEqual(
    new Set(["true model", "false cheap"]),
  );
});

test("a map repeats a table's header, and asks again until a reply fits the schema", async () => {
  const sub = ({ last }) =>
    last.includes("was refused") ? `\`\`\`json\n${last.match(/^\d+,row/gm).length}\n\`\`\`` : '"many"';
  const { value, model } = await rlmRig(files, { sub });
  const counts = await value('await llmMap(context.chunks(1000), "How many rows?", {schema: {type: "integer"}})');
  expect(counts.length).toBeGreaterThan(2);
  expect(counts.reduce((a, b) => a + b)).toBe(300);
  for (const { last } of model.subCalls()) expect(last).toMatch(/^<input>\n==> rows.csv, lines \d+-\d+ <==\nid,text\n/);
});

test("a failed, cut-off or ill-fitting reply is an error and never data", async () => {
  const replies = { bad: { error: { status: 400, message: "no good" } }, long: { text: "half", stop: "length" } };
  const { outputs, run } = await rlmRig(files, { sub: ({ last }) => replies[last] ?? "fine" });
  expect(
    await outputs([
      "await llm('bad')",
      "await llm('long')",
      "await llm('a number', {schema: {type: 'number'}})",
      "await llmBatch(['a', 'bad', 'b'])",
      "await llmBatch(['a', 'bad', 'b']).catch((error) => JSON.stringify(error.results))",
      "await llm('x'.repeat(1e6))",
    ]),
  ).toEqual(
    [
      /^Error: .*no good/,
      /^Error: .*output limit/,
      /did not fit the schema in 3 tries/,
      /Only 2 of 3.*Call 1 failed/,
      /^\["fine",null,"fine"\]$/,
      /Use llmMap/,
    ].map((said) => expect.stringMatching(said)),
  );
  expect((await run("submit(await llm('bad').catch(() => 'guess'))")).text).toContain("1 of the sub-calls failed.");
});

test("results too large for one call are combined in a tree", async () => {
  const sub = ({ last }) =>
    `n=${[...last.matchAll(/n=(\d+)/g)].reduce((sum, [, n]) => sum + Number(n), 0)} ${"-".repeat(300)}`;
  const { value, model } = await rlmRig(files, { sub, settings: { rlm: { chunk_kb: 1 } } });
  const total = await value(
    `await llmReduce(Array.from({length: 20}, (_, n) => "n=" + n + " " + "-".repeat(300)), "Add.")`,
  );
  expect(total).toMatch(/^n=190 /);
  expect(model.subCalls()).toHaveLength(7 + 3 + 1);
});

test("identical calls are paid for once, in a task and in its follow-ups", async () => {
  const { run, model } = await rlmRig(files, { sub: echo });
  const first = await run("submit(await llmBatch(['a', 'b', 'a']))");
  const followUp = await run("submit(await llmBatch(['b', 'c']))", {}, [], { contextId: first.contextId });
  expect([first.data.subCalls, followUp.data.subCalls]).toEqual([
    { made: 2, cached: 1, failed: 0 },
    { made: 1, cached: 1, failed: 0 },
  ]);
  expect([followUp.data.answer, model.subCalls().length]).toEqual([["b", "c"], 3]);
});

test("helpers recurse to the set depth, on one slot and one account", async () => {
  const settings = { rlm: { depth: 2 }, worker: { concurrency: 1 } };
  const { run } = await rlmRig(files, { sub: ({ last }) => `plain over ${last.match(/row \d+/g)}`, settings });
  const ask = (cell: string, part: string) => `await rlm(${JSON.stringify(JSON.stringify([cell]))}, ${part})`;
  const deepest = `submit([context.count(), await rlm("What?", context.slice(3, 3))])`;
  const middle = `submit([context.count(), ${ask(deepest, "context.slice(2, 4)")}])`;
  const task = await run(
    `submit([${ask(middle, "context.slice(1, 10)")}, ${ask("submit(context.text)", '"own text"')}])`,
  );
  expect(task.data.answer).toEqual([[10, [3, "plain over row 1"]], "own text"]);
  expect(task.data.usage.calls).toBe(5);
});

test.each([
  ["one at a time", `for (const item of ${numbers(500)}) await llm(item + "x".repeat(3000))`],
  ["all at once", `await Promise.all(${numbers(500)}.map((item) => llm(item + "x".repeat(3000))))`],
  ["as a batch", `await llmBatch(${numbers(500)}.map((item) => item + "x".repeat(3000)))`],
])("calls %s stop short of the budget, and the answer never looks complete", async (_how, calls) => {
  const { run } = await rlmRig(files, { settings: { budget: { tokens: 60_000 } } });
  const task = await run([calls, "submit('All is well.')"]);
  expect(task).toMatchObject({ state: "FAILED", data: { answer: "All is well.", completeness: "partial" } });
  expect(task.text).toMatch(/^INCOMPLETE: .*budget/);
  expect(task.data.usage.inputTokens).toBeLessThan(60_000);
});

test("after a crash, variables come back and no finished sub-call is paid for again", async () => {
  let stalled = false;
  const model = await rlmModel((request) => {
    if (request.last !== "last" || stalled) return request.last;
    stalled = true;
    return silence(request);
  });
  const setup = { root: tempFolder(files), settings: model.settings };
  const first = await spawnWorker(setup);
  const cells = [
    `let runs = 0; const early = await llmBatch(${numbers(5)})`,
    "runs++; submit([runs, early.length, await llm('last')])",
  ];
  const { id } = await first.start(asking(cells));
  await expect.poll(() => stalled, { timeout: 30_000 }).toBe(true);
  await first.kill();
  const task = await (await spawnWorker({ ...setup, dataDir: first.dataDir })).until(id, "COMPLETED");
  expect(task.data.answer).toEqual([1, 5, "last"]);
  expect(model.subCalls()).toHaveLength(7);
});

import { expect, test } from "vitest";
import { asking, rlmRig } from "../support/rlm.ts";

const LOG = "10:00:01 INFO up\r\n10:00:02 ERROR disk 7\r\n10:00:03 ERROR net 12\r\n10:00:04 ERROR disk 1\r\n";
const files = { "app.log": LOG, "src/a.ts": "export function retryRequest() {}\n", "src/empty.ts": "" };

test("the context counts, groups, finds and slices", async () => {
  const { value } = await rlmRig(files);
  expect(
    await value(`{
      size: context.size, lines: context.count(), errors: context.count(/error \\w+ \\d+$/i),
      tally: context.tally(/ERROR (\\w+)/), every: context.only("*.log").tally(/:0(1|2)|up/g).length,
      grep: context.grep(/net (\\d+)/), sum: [...context.matches(/ (\\d+)$/)].reduce((n, hit) => n + +hit.groups[0], 0),
      last: context.lines(-2, -1, "app.log"), files: context.files().map((part) => [part.file, part.size]),
      ts: context.files("*.ts").length, howMany: context.files.length, best: context.search("retrying requests")[0].file,
    }`),
  ).toEqual({
    size: LOG.length + 34,
    lines: 5,
    errors: 3,
    tally: [
      ["disk", 2],
      ["net", 1],
    ],
    every: 3,
    grep: [{ file: "app.log", line: 3, text: "10:00:03 ERROR net 12", groups: ["12"] }],
    sum: 20,
    last: ["10:00:03 ERROR net 12", "10:00:04 ERROR disk 1"],
    files: [
      ["app.log", LOG.length],
      ["src/a.ts", 34],
      ["src/empty.ts", 0],
    ],
    ts: 2,
    howMany: 3,
    best: "src/a.ts",
  });
});

test("variables persist, and any name may be declared again", async () => {
  const { outputs } = await rlmRig(files);
  expect(
    await outputs([
      "const a = 1; let b = 2; class C { n = 3 }\nconst {d} = await Promise.resolve({d: 4}); function f() { return a }",
      "const a = 10\nlet b\nclass C { n = 30 }\n[f(), b, new C().n, d]",
      "print('x\\0y', new Map([['k', new Set([1])]]), '```')",
    ]),
  ).toEqual(["(no output: use print)", "[10,null,30,4]", 'x\0y {"k":[1]} ```']);
});

test("a mistake is explained, and the next cell works", async () => {
  const { outputs } = await rlmRig(files);
  const cases = {
    "const x = (": /SyntaxError.*\(1:11\)/,
    "print('before')\nnothing.here": /^before\nReferenceError.*nothing.*\n {2}at line 2: nothing.here/,
    "const context = 1": /built in/,
    "context.lines(1, 2)": /several files/,
    "context.lines(1, 2, 'ap.log')": /nearest is "app.log"/,
    "context.grep(/a/, {max: 1})": /no option max.*limit, around/,
    "context.count(/up\\n10/)": /one line at a time/,
    "submit(llm('hi'))": /still a promise/,
    "submit({mean: 0 / 0})": /holds NaN/,
    "await new Promise(() => {})": /nothing will ever settle/,
    "submit(1); throw new Error('late')": /late[\s\S]*not submitted/,
    "context.grep(/ERROR/, 1)": /stopped at 1 hits[\s\S]*app.log:2: 10:00:02 ERROR disk 7$/,
    "for (let i = 0; i < 1e4; i++) print(i, '-'.repeat(40))":
      /^0 -[\s\S]{9000,11000}llmReduce[\s\S]{9000,11000}9999 -+$/,
  };
  expect(await outputs(Object.keys(cases))).toEqual(Object.values(cases).map((said) => expect.stringMatching(said)));
});

test("the REPL has no files, network or environment, and nothing of an earlier task", async () => {
  const { outputs } = await rlmRig(files);
  await outputs(["var left = 1; Array.prototype.mark = 1"]);
  const [globals, imported] = await outputs([
    "[typeof process, typeof require, typeof fetch, typeof std, typeof os, typeof left, typeof [].mark, print.constructor('return typeof process')()].join()",
    "await import('node:fs')",
  ]);
  expect(globals).toBe(Array(8).fill("undefined").join());
  expect(imported).toMatch(/Error/);
});

test.each([
  ["loop", "for (;;) {}", /stopped after computing for 1 s/],
  ["regex over the input", "context.count(/^(a+)+$/)", /nested repeats/],
  ["chain of promises", "for (;;) await 1", /stopped after/],
  [
    "allocation",
    "const all = []; for (;;) all.push('x'.repeat(1e6) + all.length, new Uint8Array(1e6))",
    /out of memory/,
  ],
  [
    "allocation that is caught",
    "var all = []; try { for (;;) all.push(new Uint8Array(1e6)) } catch {}",
    /out of memory/,
  ],
  ["recursion", "const down = (n) => down(n + 1) + 1; down(0)", /stack overflow|recursion/],
])("a runaway %s ends only its cell, and the worker answers meanwhile", async (_what, code, said) => {
  const settings = { rlm: { cell_seconds: 1, memory_mb: 32 } };
  const { outputs, url, model } = await rlmRig({ "a.txt": `${"a".repeat(50)}!` }, { settings });
  const running = outputs(["const kept = await llm('once')", code, "kept"]);
  await expect.poll(() => model.requests.length, { interval: 5, timeout: 20_000 }).toBeGreaterThanOrEqual(3);
  expect((await fetch(`${url}/healthz`)).status).toBe(200);
  expect((await running).slice(1)).toEqual([expect.stringMatching(said), "ok"]);
  expect(model.subCalls()).toHaveLength(1);
});

test("cancelling stops a cell that would never end", async () => {
  const { start, cancel, model, value } = await rlmRig(files, {
    settings: { rlm: { cell_seconds: 1000 }, worker: { concurrency: 1 } },
  });
  const { id } = await start(asking("await llm('started'); for (;;) {}"));
  await expect.poll(() => model.subCalls().length, { timeout: 20_000 }).toBe(1);
  expect((await cancel(id)).state).toBe("CANCELED");
  expect(await value("1 + 1")).toBe(2);
});

import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { asking, cell, isRoot, rlmModel, rlmRig } from "../support/rlm.ts";
import { call, scriptedModel } from "../support/scripted-model.ts";
import { tempFolder } from "../support/temp-folder.ts";
import { runCli, settingsFile, startWorker, TOKEN } from "../support/worker.ts";

const LOG = Array.from({ length: 20_000 }, (_, n) => `10:00:00 ${n % 100 ? "INFO" : "ERROR"} event ${n + 1}\n`).join(
  "",
);

async function workerWith(script, files = {}, settings = {}) {
  const model = await scriptedModel(script);
  onTestFinished(model.close);
  return { model, ...(await startWorker({ root: tempFolder(files), settings: { ...model.settings, ...settings } })) };
}

test("an answer has checked citations, and says how much was read", async () => {
  const { run, outputs, model } = await rlmRig({ "app.log": LOG });
  const cited =
    '[context.grep(/event 101$/), "app.log:2-3", {line: 5, endLine: 9, quote: "INFO  event 7"}, context.slice(20000)]';
  const task = await run(`submit(context.count(/ERROR/), ${cited})`);
  expect(task.data).toMatchObject({
    answer: 200,
    completeness: "complete",
    input: { bytes: LOG.length, bytesRead: LOG.length },
  });
  expect(task.data.citations.map(({ line, endLine }) => [line, endLine])).toEqual([
    [101, 101],
    [2, 3],
    [5, 9],
    [20_000, 20_000],
  ]);
  expect(task.text).toMatch(/^200\n\napp.log:101 {2}10:00:00 ERROR event 101\n[\s\S]*\n\nRead all /);
  expect(model.requests[0].raw).not.toContain("event 500");

  expect((await run("submit(context.lines(1, 10000).length)")).text).toMatch(/Read .* \(4\d%\) of /);
  const wrong = ['{line: 3, quote: "event 4"}', '"app.log:20001"', '"other.log:1"', "{line: 0}"];
  expect(await outputs(wrong.map((claim) => `submit(1, [${claim}])`))).toEqual(
    [/not in app.log:3-3. It first occurs on line 4/, /only 20000 lines/, /no file "other.log"/, /lines from 1/].map(
      (said) => expect.stringMatching(said),
    ),
  );
});

test("an answer must fit the caller's schema, and a faulty schema is refused", async () => {
  const { run, model } = await rlmRig({ "app.log": LOG });
  const schema = { type: "object", required: ["errors"], properties: { errors: { type: "integer" } } };
  expect((await run(['submit({errors: "many"})', "submit({errors: 200})"], { schema })).data.answer).toEqual({
    errors: 200,
  });
  expect(model.requests.at(-1).last).toMatch(/does not fit the schema.*#\/errors/);
  expect(await run("submit(1)", { schema: { properties: { n: { type: "int" } } } })).toMatchObject({
    state: "REJECTED",
    reason: expect.stringContaining("schema.properties.n.type"),
  });
});

test("a small input is shown whole, and only then is a plain reply an answer", async () => {
  const { send, model } = await workerWith(() => "It is blue.", { "note.txt": "the sky\nis blue\n", "app.log": LOG });
  const ask = (path: string) => send({ skill: "answer-with-rlm", question: "Which colour?", paths: [path] });
  expect(await ask("note.txt")).toMatchObject({ state: "COMPLETED", data: { answer: "It is blue." } });
  expect(model.requests[0]).toMatchObject({
    prompt: expect.stringContaining("1: the sky\n2: is blue"),
    tools: ["repl"],
  });
  expect(await ask("app.log")).toMatchObject({
    state: "FAILED",
    data: { answer: null, completeness: "partial" },
    text: expect.stringMatching(/^NO ANSWER/),
  });
});

test("with no model, the task is rejected with the way to add one", async () => {
  const { send } = await startWorker();
  expect(await send(asking("1"))).toMatchObject({
    state: "REJECTED",
    reason: expect.stringContaining("No model is set up"),
  });
});

test("an agent asks within its own workspace, and on its own budget", async () => {
  const outside = join(tempFolder({ "secret.txt": "x" }), "secret.txt");
  const steps = [
    call("analyse", { question: "How many?", paths: [outside] }),
    call("analyse", { question: "How many?", paths: ["."] }),
  ];
  const script = (request) =>
    isRoot(request) ? cell("submit(context.count(/ERROR/))") : (steps[request.step] ?? request.last);
  const { send, model } = await workerWith(script, { "app.log": LOG });
  const task = await send("Count the errors.");
  expect(model.requests[1].last).toContain("outside the workspace");
  expect(task.text).toMatch(/^200\n/);
  expect(task.metadata.usage.calls).toBe(4);
});

test("ask reads files anywhere and standard input, here or through a running worker", async () => {
  const model = await rlmModel();
  const cwd = tempFolder({ "logs/app.log": LOG });
  const elsewhere = tempFolder({ "other.log": "ERROR\n", ".env": "ERROR=secret\n" });
  const { config } = settingsFile({ root: cwd, settings: model.settings });
  const { question } = asking(
    "await llmBatch(['a', 'b']); submit([context.count(/ERROR/), context.files().map((part) => part.file)])",
  );
  const ask = (...args: string[]) =>
    runCli(["ask", question, ...args, "--config", config], {
      cwd,
      stdin: "ERROR\n",
      env: { CODETETHER_AUTH_TOKEN: TOKEN },
    });

  const here = await ask("logs", elsewhere, "-", "--json");
  expect(JSON.parse(here.stdout).answer, here.stderr).toEqual([
    202,
    ["logs/app.log", `${elsewhere}/other.log`, "stdin"],
  ]);
  expect(here).toMatchObject({ code: 0, stderr: expect.stringContaining("2 of 2 sub-calls") });
  expect(await ask("gone.log")).toMatchObject({ code: 2, stderr: expect.stringContaining("gone.log does not exist") });

  const { url } = await startWorker({ root: tempFolder({ "theirs.log": "ERROR\n" }), settings: model.settings });
  const there = await ask("theirs.log", "logs/app.log", "-", "--json", "--url", url);
  expect(JSON.parse(there.stdout).answer, there.stderr).toEqual([202, ["theirs.log", "logs/app.log", "stdin"]]);
});

import { spawn } from "node:child_process";
import { expect, inject, test } from "vitest";
import { gate, logOf, logSeenIn, puppet, withPuppet } from "../support/puppet.ts";
import { http, message, rpc } from "../support/raw-a2a.ts";
import { begun, connect, startWorker } from "../support/worker.ts";

const slow = (...steps) => ({ ...puppet(...steps), slow: true });

test("a repeated messageId gives the same task, even when the copies race", async () => {
  const { send } = await startWorker({ settings: withPuppet() });
  const again = () => send(puppet(["append", "once"], ["sleep", 20]), { messageId: "m" });
  const tasks = [...(await Promise.all([again(), again(), again()])), await again()];
  expect(new Set(tasks.map(({ id }) => id)).size).toBe(1);
  expect(tasks.map(logOf)).toEqual(["once", "once", "once", "once"]);
});

test("a follow-up goes to the run in progress, once", async () => {
  const { start, until } = await startWorker({ settings: withPuppet() });
  const { wait, open } = gate();
  const { id } = await start(puppet(["append", "run;"], wait, ["followUp"]));
  for (const _copy of [1, 2]) await start("also this", { taskId: id, messageId: "f" });
  open();
  expect(logOf(await until(id, "COMPLETED"))).toBe("run;also this;");
});

test("a cancel stops the task's processes, and a skill that carries on can't overwrite it", async () => {
  let lateWrite: unknown;
  const stubborn = {
    id: "stubborn",
    description: "",
    async run(task) {
      const child = spawn("sleep", ["600"], { signal: task.signal }).on("error", () => {});
      await task.append("log", "early");
      await new Promise((resolve) => child.on("exit", resolve));
      lateWrite = await task.append("log", "late").catch(String);
      return { text: "done" };
    },
  };
  const { start, get, cancel } = await startWorker({ skills: [stubborn] });
  const { id } = await start({ skill: "stubborn" });
  await expect.poll(async () => logOf(await get(id))).not.toBe("");
  await cancel(id);
  await expect.poll(() => lateWrite).toContain("canceled");
  const task = await get(id);
  expect([task.state, logOf(task)]).toEqual(["CANCELED", "early"]);
});

test("an error fails the task with its message, and with no secret in it", async () => {
  const { send, logs } = await startWorker({ settings: withPuppet(), env: { OPENAI_API_KEY: "sk-very-secret" } });
  const task = await send(puppet(["fail", "bad key sk-very-secret"]));
  expect(task).toMatchObject({ state: "FAILED", reason: "bad key [redacted]" });
  expect(JSON.stringify([task, logs])).not.toContain("sk-very-secret");
});

test("a quick task never waits behind model tasks, and a question holds no slot", async () => {
  const { start, send, get, until } = await startWorker({ settings: withPuppet({ worker: { concurrency: 1 } }) });
  const { wait, open } = gate();
  expect((await send(slow(["ask", "?"]))).state).toBe("INPUT_REQUIRED");
  await until((await start(slow(wait))).id, "WORKING");
  const queued = await start(slow());
  expect((await send(puppet())).state).toBe("COMPLETED");
  expect((await get(queued.id)).state).toBe("SUBMITTED");
  open();
  await until(queued.id, "COMPLETED");
});

test("clients take turns", async () => {
  const order = [];
  const note = {
    id: "note",
    description: "",
    usesModel: true,
    run: async (task) => ({ text: String(order.push(task.caller.name)) }),
  };
  const settings = withPuppet({ worker: { concurrency: 1 }, clients: { ann: { token_env: "ANN" } } });
  const { url, start, until } = await startWorker({ settings, skills: [note], env: { ANN: "token-of-ann" } });
  const { wait, open } = gate();
  await until((await start(slow(wait))).id, "WORKING");
  const backlog = await Promise.all(Array.from({ length: 8 }, () => start({ skill: "note" })));
  await (await connect(url, { token: "token-of-ann" })).start({ skill: "note" });
  open();
  for (const { id } of backlog) await until(id, "COMPLETED");
  // A fleet goes by counts that may be a moment old, so there the turn is not always the very next.
  expect(order.slice(0, inject("postgres") ? 8 : 2)).toContain("ann");
});

test("a full queue refuses in a way that says to retry, and takes work again once there is room", async () => {
  const { url, send } = await startWorker({
    settings: withPuppet({ limits: { open_tasks: 2 }, worker: { concurrency: 1 } }),
  });
  const { wait, open } = gate();
  // A fleet counts only the tasks that wait, and learns of their starts a moment late.
  const another = () => ({ ...message(slow(wait)), configuration: { returnImmediately: true } });
  await expect
    .poll(async () => (await http(`${url}/a2a`, rpc("SendMessage", another()))).json.error?.data[0])
    .toMatchObject({ reason: "QUEUE_FULL", metadata: { retryable: "true" } });
  await expect
    .poll(() => http(`${url}/a2a/rest/message:send`, another()))
    .toMatchObject({ status: 429, headers: { "retry-after": "1" } });
  expect((await send(puppet())).state).toBe("COMPLETED");
  open();
  await expect.poll(() => send(slow()).then(({ state }) => state)).toBe("COMPLETED");
});

test("a second worker on the same folder streams, answers and cancels the first one's tasks, and runs none of them", async () => {
  const first = await startWorker({ settings: withPuppet() });
  const { wait, open } = gate();
  const running = await first.start(puppet(["append", "a"], wait, ["ask", "?"]));
  const doomed = await first.start(puppet(gate().wait));
  const second = await startWorker({ settings: withPuppet(), dataDir: first.dataDir });

  const events = await begun(second.subscribe(running.id));
  expect((await second.cancel(doomed.id)).state).toBe("CANCELED");
  open();
  expect(logSeenIn(await events())).toBe("a");
  const done = await second.reply(running.id, "b");
  expect([done.state, logOf(done), done.data.resumedAt]).toEqual(["COMPLETED", "ab;", null]);
});

test("finished tasks are kept until a retention time is set", async () => {
  const first = await startWorker({ settings: withPuppet() });
  const [done, waiting] = [await first.send(puppet()), await first.send(puppet(["ask", "?"]))];
  await first.worker.close();
  const second = await startWorker({ settings: withPuppet(), dataDir: first.dataDir });
  expect((await second.get(done.id)).state).toBe("COMPLETED");
  await startWorker({ settings: withPuppet({ worker: { retention_days: 1e-9 } }), dataDir: first.dataDir });
  await expect.poll(() => second.get(done.id).catch(String)).toContain("no task");
  expect((await second.get(waiting.id)).state).toBe("INPUT_REQUIRED");
});

test("a name is held by one unfinished task at a time", async () => {
  const holder = {
    id: "holder",
    description: "",
    async run(task) {
      const other = await task.hold("branch");
      if (!other) await task.ask("?");
      return { text: other ?? "" };
    },
  };
  const { send, cancel } = await startWorker({ skills: [holder] });
  const first = await send({ skill: "holder" });
  expect((await send({ skill: "holder" })).text).toBe(first.id);
  await cancel(first.id);
  expect((await send({ skill: "holder" })).state).toBe("INPUT_REQUIRED");
});

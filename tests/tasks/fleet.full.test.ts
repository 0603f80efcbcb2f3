import { existsSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { exampleOrchestrator, ORCHESTRATOR_ENV } from "../support/example-orchestrator.ts";
import { databaseOn, psql, startPostgres } from "../support/postgres.mjs";
import { gate, logOf, logSeenIn, puppet, withPuppet } from "../support/puppet.ts";
import { http } from "../support/raw-a2a.ts";
import { remoteRig } from "../support/remote-stories.ts";
import { coder, honestly, prdOf, story } from "../support/stories.ts";
import { tempFolder } from "../support/temp-folder.ts";
import { all, begun, runCli, settingsFile, spawnWorker, startWorker } from "../support/worker.ts";

let postgres: Awaited<ReturnType<typeof startPostgres>>;
beforeAll(async () => {
  postgres = await startPostgres();
});
afterAll(() => postgres.stop());

const newDatabase = () => ({ url: databaseOn(postgres.url, crypto.randomUUID()) });
const slow = (...steps) => ({ ...puppet(...steps), slow: true });

test("replicas that start together share out model tasks, and any of them reads, streams, answers and cancels", async () => {
  const settings = withPuppet({ database: newDatabase(), worker: { concurrency: 1 } });
  const [a, b, c] = await Promise.all([1, 2, 3].map(() => startWorker({ settings })));
  const { wait, open } = gate();
  const tasks = await Promise.all([1, 2, 3].map(() => a.start(slow(["append", "a"], wait, ["ask", "?"]))));
  for (const { id } of tasks) await b.until(id, "WORKING");
  const queued = await a.start(slow());
  expect((await c.cancel(queued.id)).state).toBe("CANCELED");

  const streams = await Promise.all(tasks.map(({ id }) => begun(c.subscribe(id))));
  open();
  expect((await Promise.all(streams.map((events) => events()))).map(logSeenIn)).toEqual(["a", "a", "a"]);
  expect(logOf(await b.reply(tasks[0].id, "b"))).toBe("ab;");
  for (const { id } of tasks.slice(1)) expect((await b.cancel(id)).state).toBe("CANCELED");
});

test("a task goes only to a replica that has its skill and workspace, with its large parts", async () => {
  const database = newDatabase();
  const size = {
    id: "size",
    description: "",
    run: async (task) => ({ text: String(statSync(task.parts[0].path).size) }),
  };
  const front = await startWorker({ settings: { database } });
  const other = tempFolder({ "a.ts": "export const onlyHere = 1;\n" });
  await startWorker({ settings: { database, workspaces: { other: { path: other } } }, skills: [size] });

  expect((await front.send([{ data: { skill: "size" } }, { text: "x".repeat(9_000_000), filename: "big" }])).text).toBe(
    "9000000",
  );
  const find = { skill: "navigate-code", operation: "definition", symbol: "onlyHere" };
  expect((await front.send({ ...find, workspace: "other" })).text).toContain("a.ts:1:14");
  expect((await front.send(find)).reason).toContain("choose one of");
  expect((await front.send({ skill: "nowhere" })).state).toBe("REJECTED");
  await expect.poll(() => psql(database.url, "select count(*) from task_parts")).toBe("0");
});

test("a killed replica's task resumes elsewhere, and a frozen one's late writes are refused", async () => {
  const settings = withPuppet({ database: newDatabase() });
  const [killed, frozen] = await Promise.all([spawnWorker({ settings }), spawnWorker({ settings })]);
  const { wait, open } = gate();
  const input = puppet(["append", "a"], ["save"], ["append", "b"], wait, ["append", "c"]);
  const tasks = [await killed.start(input), await frozen.start(input)];
  const survivor = await startWorker({ settings });
  for (const { id } of tasks) await expect.poll(async () => logOf(await survivor.get(id))).toBe("ab");
  await killed.kill();
  frozen.child.kill("SIGSTOP");
  open();
  for (const { id } of tasks) expect((await survivor.until(id, "COMPLETED")).data).toEqual({ resumedAt: 2 });

  frozen.child.kill("SIGCONT");
  await expect.poll(() => frozen.output.stderr, { timeout: 20_000 }).toContain("joins again");
  await expect.poll(() => frozen.send(puppet()).then(({ state }) => state), { timeout: 20_000 }).toBe("COMPLETED");
  for (const { id } of tasks) expect(logOf(await frozen.get(id))).toBe("abc");
});

test("a task that kept files starts over on another machine, unless its skill is portable", async () => {
  const keeper = (id, portable) => ({
    id,
    portable,
    description: "",
    async run(task) {
      const file = join(await task.folder(), "work");
      const found = {
        checkpoint: task.checkpoint ?? null,
        notes: await task.journal("notes").read(),
        file: existsSync(file) && readFileSync(file, "utf8"),
      };
      writeFileSync(file, "kept");
      await Promise.all([task.save(1), task.journal("notes").append("note")]);
      await task.ask("?");
      return { text: "", data: found };
    },
  });
  const setup = { settings: { database: newDatabase() }, skills: [keeper("rooted", false), keeper("portable", true)] };
  const first = await startWorker(setup);
  const [rooted, portable] = [await first.send({ skill: "rooted" }), await first.send({ skill: "portable" })];
  await first.worker.close();
  const second = await startWorker(setup);
  expect((await second.reply(rooted.id, "go")).data).toEqual({ checkpoint: null, notes: [], file: false });
  expect((await second.reply(portable.id, "go")).data).toEqual({ checkpoint: 1, notes: ["note"], file: false });
});

test("while the database is down new work gets a retryable refusal, and nothing is lost", async () => {
  const { url, start, send, until, subscribe } = await startWorker({
    settings: withPuppet({ database: newDatabase(), worker: { concurrency: 1 } }),
  });
  const { wait, open } = gate();
  const running = await start(slow(["append", "a"], wait, ["append", "b"], ["save"]));
  await until(running.id, "WORKING");
  const queued = await start(slow());
  const stream = subscribe(queued.id);
  await stream.next();

  await postgres.crash();
  open();
  await expect(send(puppet())).rejects.toThrow("can't be reached");
  expect((await http(`${url}/readyz`)).status).toBe(503);
  await postgres.restart();
  expect((await all(stream)).at(-1).statusUpdate.status.state).toBe("TASK_STATE_COMPLETED");
  expect(await until(running.id, "COMPLETED").then((task) => [logOf(task), task.data])).toEqual([
    "ab",
    { resumedAt: null },
  ]);
});

test("a SQLite store is copied into PostgreSQL whole, once, and its unfinished tasks go on there", async () => {
  const before = await startWorker({ settings: withPuppet() });
  const [done, asking] = [
    await before.send(puppet(["append", "a\0b"]), { messageId: "m" }),
    await before.send(puppet(["save"], ["ask", "?"])),
  ];
  const settings = withPuppet({ database: newDatabase() });
  const copy = () => runCli(["store", "copy", "--config", settingsFile({ settings, dataDir: before.dataDir }).config]);
  expect((await copy()).stderr).toContain("Stop");
  await before.worker.close();
  expect((await copy()).code).toBe(0);
  expect((await copy()).stderr).toContain("already has tasks");

  const after = await startWorker({ settings });
  expect((await after.send(puppet(), { messageId: "m" })).artifacts).toEqual(done.artifacts);
  expect((await after.reply(asking.id, "go")).data).toEqual({ resumedAt: 1 });
});

test("the example orchestrator's PRD survives the loss of its replica, and each story lands once", async () => {
  const ids = ["A", "B", "C", "D"];
  let replicas = [];
  let hasKilled = false;
  const script = coder(async (id) => {
    if (id !== "C" || hasKilled) return honestly(id);
    hasKilled = true;
    await replicas.find(({ dataDir }) => existsSync(join(dataDir, "clones"))).kill();
    return "false";
  });
  const remote = await remoteRig(prdOf(ids.map((id, index) => story(id, { depends_on: ids.slice(0, index) }))), script);
  const orchestrator = await exampleOrchestrator();
  const settings = { ...remote.settings, database: newDatabase(), orchestrators: [orchestrator.settings] };
  replicas = await Promise.all([1, 2, 3].map(() => spawnWorker({ settings, env: ORCHESTRATOR_ENV })));
  await expect.poll(async () => (await orchestrator.workers()).length).toBe(3);

  const { task } = await orchestrator.dispatch({ skill: "implement-story" });
  const { stories } = task.artifacts.find(({ name }) => name === "result").parts[0].data;
  expect([hasKilled, task.status.state]).toEqual([true, "TASK_STATE_COMPLETED"]);
  expect(stories.map(({ status, proof }) => `${status} ${proof}`)).toEqual(ids.map(() => "passed tested"));
  expect(await remote.subjects()).toEqual(ids.map((id) => expect.stringContaining(`Add ${id}`)));
  expect(psql(settings.database.url, "select count(*) from tasks")).toBe("1");
});

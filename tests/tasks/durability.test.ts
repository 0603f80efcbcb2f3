import { once } from "node:events";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { DatabaseSync } from "@photostructure/sqlite";
import fc from "fast-check";
import { expect, test } from "vitest";
import { gate, logOf, logSeenIn, puppet, withPuppet } from "../support/puppet.ts";
import { http } from "../support/raw-a2a.ts";
import { tempFolder } from "../support/temp-folder.ts";
import { all, runCli, spawnWorker, startWorker } from "../support/worker.ts";

const settings = withPuppet();

function query(dataDir, sql) {
  const database = new DatabaseSync(join(dataDir, "codetether.db"));
  try {
    return database.prepare(sql).all();
  } finally {
    database.close();
  }
}

test("a task resumes from its checkpoint after kill -9, less what it appended since", async () => {
  const first = await spawnWorker({ settings });
  const { wait, open } = gate();
  const { id } = await first.start(puppet(["append", "a"], ["save"], ["append", "b"], wait, ["append", "c"]));
  await expect.poll(async () => logOf(await first.get(id))).toBe("ab");
  await first.kill();

  const second = await startWorker({ settings, dataDir: first.dataDir });
  const stream = second.subscribe(id);
  const snapshot = (await stream.next()).value;
  open();
  expect(logSeenIn([snapshot, ...(await all(stream))])).toBe("abc");
  expect((await second.get(id)).data).toEqual({ resumedAt: 2 });
});

test("a question outlasts a kill, and its answer resumes the task", async () => {
  const first = await spawnWorker({ settings });
  const { id } = await first.send(puppet(["ask", "Which?"]));
  await first.kill();
  const second = await startWorker({ settings, dataDir: first.dataDir });
  expect(logOf(await second.reply(id, "that"))).toBe("that;");
});

test("a task that keeps crashing the worker fails with that reason, and its neighbour survives", async () => {
  const first = await spawnWorker({ settings });
  const { wait, open } = gate();
  const trigger = gate();
  const neighbour = await first.start(puppet(wait));
  const { id } = await first.start(puppet(trigger.wait, ["crash"]));
  trigger.open();
  await once(first.child, "exit");
  for (let crash = 2; crash <= 5; crash++) expect((await runCli(["serve", "--config", first.config])).code).toBe(null);

  const last = await spawnWorker({ settings, dataDir: first.dataDir });
  expect((await last.until(id, "FAILED")).reason).toContain("crashed 5 times");
  open();
  await last.until(neighbour.id, "COMPLETED");
});

test("SIGTERM lets short tasks finish, refuses new ones, and checkpoints the rest", async () => {
  const first = await spawnWorker({ settings: withPuppet({ worker: { drain_seconds: 600 } }) });
  const [short, long] = [gate(), gate()];
  const finishing = await first.start(puppet(short.wait));
  const paused = await first.start(puppet(["save"], long.wait));
  const exited = first.kill("SIGTERM");
  await expect.poll(async () => (await http(`${first.url}/readyz`)).status).toBe(503);
  await expect(first.send(puppet())).rejects.toThrow("stopping");
  short.open();
  await first.until(finishing.id, "COMPLETED");
  // A second signal ends the drain, unless it is within half a second of the first.
  await sleep(600);
  first.child.kill("SIGTERM");
  expect(await exited).toBe(0);

  long.open();
  const second = await startWorker({ settings, dataDir: first.dataDir });
  expect((await second.get(finishing.id)).data).toEqual({ resumedAt: null });
  expect((await second.until(paused.id, "COMPLETED")).data).toEqual({ resumedAt: 1 });
});

test("a full disk refuses new work and corrupts nothing", async () => {
  // Past this size limit a write fails as it does on a full disk.
  const first = await spawnWorker({ settings, wrapper: ["sh", "-c", 'trap "" XFSZ; ulimit -f 2000; exec "$@"', "sh"] });
  const accepted = [];
  const fill = async () => {
    for (;;) accepted.push((await first.start({ ...puppet(), filler: "x".repeat(50_000) })).id);
  };
  await expect(fill()).rejects.toThrow("can't store this");
  expect((await http(`${first.url}/readyz`)).status).toBe(503);
  expect((await first.get(accepted[0])).state).toBe("COMPLETED");
  await first.kill();

  const second = await startWorker({ settings, dataDir: first.dataDir });
  for (const id of accepted) await second.until(id, "COMPLETED");
  expect(query(first.dataDir, "pragma integrity_check")).toEqual([{ integrity_check: "ok" }]);
});

test("a worker that lacks a task's skill leaves it for one that has it", async () => {
  const first = await spawnWorker({ settings });
  const { wait, open } = gate();
  const { id } = await first.start(puppet(wait));
  await first.kill();
  open();
  const lacking = await startWorker({ dataDir: first.dataDir });
  await expect.poll(() => lacking.logs.join()).toContain("waits for a worker");
  await (await startWorker({ settings, dataDir: first.dataDir })).until(id, "COMPLETED");
});

test("a command works while a daemon is up, and runs none of a dead daemon's tasks", async () => {
  const daemon = await spawnWorker({ settings });
  const { wait, open } = gate();
  await daemon.start(puppet(wait));
  expect(await runCli(["send", "echo", "hi", "--config", daemon.config])).toMatchObject({ code: 0, stdout: "hi\n" });
  await daemon.kill();
  open();
  await runCli(["send", "puppet", JSON.stringify({ steps: [["sleep", 200]] }), "--config", daemon.config]);
  expect(query(daemon.dataDir, "select state from tasks order by id").map(({ state }) => state)).toEqual([
    "WORKING",
    "COMPLETED",
    "COMPLETED",
  ]);
});

const KILLS = Number(process.env.KILLS ?? 4);

test(`${KILLS} kills at seeded random points lose nothing and double nothing`, {
  timeout: 30_000 + KILLS * 5000,
}, async () => {
  const dataDir = tempFolder();
  const chunks = [..."abcdef"];
  const input = puppet(
    ...chunks.flatMap((chunk, index) => [["append", chunk], ["sleep", index], ...(index % 2 ? [["save"]] : [])]),
  );
  const acknowledged = new Map<string, string>();
  const unacknowledged = new Set<string>();
  const submit = async (worker, messageId) => {
    unacknowledged.add(messageId);
    acknowledged.set(messageId, (await worker.start(input, { messageId })).id);
    unacknowledged.delete(messageId);
  };

  for (const lifetime of fc.sample(fc.noBias(fc.integer({ min: 0, max: 300 })), { numRuns: KILLS, seed: 7 })) {
    const worker = await spawnWorker({ settings, dataDir, binding: lifetime % 2 ? "websocket" : "jsonrpc" });
    await submit(worker, crypto.randomUUID());
    const retries = [...unacknowledged];
    const load = Array.from({ length: 4 }, async () => {
      for (;;) await submit(worker, retries.pop() ?? crypto.randomUUID()).then(() => sleep(5));
    });
    const ended = Promise.allSettled(load);
    await sleep(lifetime);
    await worker.kill();
    await ended;
  }

  const last = await spawnWorker({ settings, dataDir });
  for (const messageId of unacknowledged) await submit(last, messageId);
  for (const id of acknowledged.values()) expect(logOf(await last.until(id, "COMPLETED"))).toBe(chunks.join(""));
  expect(query(dataDir, "select count(*) as total from tasks")[0].total).toBe(acknowledged.size);
  const ends = `sum(kind = 'status' and body like '%"COMPLETED"%')`;
  expect(
    query(dataDir, `select task_id from events group by task_id having count(*) != max(seq) or ${ends} != 1`),
  ).toEqual([]);
  console.info(`${acknowledged.size} tasks over ${KILLS} kills`);
});

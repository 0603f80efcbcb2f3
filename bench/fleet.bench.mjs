// Three replicas on a real PostgreSQL, which `npm run test:full` installs. Name sections to run only those.
import { execFileSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { SubscribeToTaskRequest } from "@a2a-js/sdk";
import fc from "fast-check";
import { WebSocketTransport } from "../dist/index.js";
import { databaseOn, psql, startPostgres } from "../tests/support/postgres.mjs";
import { load, newFolder, ours, overHttp, row, runTask, TOKEN, timed } from "./a2a/agents.mjs";

const postgres = await startPostgres();
const skills = [fileURLToPath(new URL("../tests/fixtures/puppet.mjs", import.meta.url))];
const percentile95 = (values) => values.toSorted((a, b) => a - b)[Math.floor(values.length * 0.95)];

async function fleetOf(size, toml = "") {
  const url = databaseOn(postgres.url, randomUUID());
  const settings = `${toml}log_level = "silent"\ndatabase.url = "${url}"\nworkspaces.app.path = "${newFolder()}"\n`;
  const add = async () => {
    const replica = await ours({ toml: settings, skills });
    return { ...replica, call: overHttp(replica) };
  };
  const replicas = await Promise.all(Array.from({ length: size }, add));
  await sleep(1500);
  return { url, add, replicas, stop: () => Promise.all(replicas.map((replica) => replica.stop())) };
}

async function start({ call }, data, messageId = randomUUID()) {
  const message = { messageId, role: "ROLE_USER", parts: [{ data: { skill: "puppet", ...data } }] };
  return (await call("SendMessage", { message, configuration: { returnImmediately: true } })).task.id;
}

async function until({ call }, id, holds) {
  while (!holds(await call("GetTask", { id }))) await sleep(20);
}

async function takeover() {
  for (const signal of ["SIGKILL", "SIGSTOP"]) {
    const fleet = await fleetOf(3);
    const seconds = [];
    for (let round = 0; round < 3; round++) {
      const [victim, witness] = fleet.replicas;
      const id = await start(victim, { steps: [["save"], ["stamp"], ["sleep", 600_000]] });
      const stampOf = ({ status }) => Number(status.message?.parts[0].text);
      await until(witness, id, stampOf);
      await sleep(round * 333);
      const lostAt = Date.now();
      process.kill(victim.pid, signal);
      await until(witness, id, (task) => stampOf(task) > lostAt);
      seconds.push(((Date.now() - lostAt) / 1000).toFixed(1));
      await witness.call("CancelTask", { id });
      if (signal === "SIGSTOP") await victim.stop();
      fleet.replicas.splice(0, 1);
      fleet.replicas.push(await fleet.add());
    }
    row(`Takeover after ${signal}, to the skill running again`, `${seconds.join(", ")} s`, "10 s");
    await fleet.stop();
  }
}

async function chaos() {
  const TASKS = 2000;
  const fleet = await fleetOf(3);
  const dice = fc.sample(fc.noBias(fc.nat(999)), { numRuns: 1000, seed: 1 });
  const steps = [["append", "a"], ["sleep", 30], ["save"], ["append", "b"], ["sleep", 30], ["append", "c"]];
  const acknowledged = new Set();
  let [sent, kills] = [0, 0];
  const client = async () => {
    for (let number = sent++; number < TASKS; number = sent++) {
      // As a real client would: the same message again, to any replica, until it is acknowledged.
      for (let id, tries = number; !id; await sleep(200)) {
        id = await start(fleet.replicas[tries++ % 3], { steps, slow: number % 2 === 0 }, `message-${number}`).catch(
          () => undefined,
        );
        if (id) acknowledged.add(id);
      }
    }
  };
  const clients = Promise.all(Array.from({ length: 10 }, client));
  while (sent < TASKS) {
    await sleep(1000 + 2 * dice.pop());
    const index = dice.pop() % 3;
    await fleet.replicas[index].stop();
    fleet.replicas[index] = await fleet.add();
    if (++kills === 5)
      await postgres
        .crash()
        .then(() => sleep(2000))
        .then(postgres.restart);
  }
  await clients;
  const count = (sql) => Number(psql(fleet.url, `select count(*) from ${sql}`));
  for (let waited = 0; waited < 90 && count("tasks where owner is not null") > 0; waited++) await sleep(1000);

  let whole = 0;
  for (const id of acknowledged) {
    const { status, artifacts } = await fleet.replicas[0].call("GetTask", { id });
    if (status.state === "TASK_STATE_COMPLETED" && artifacts[0].parts.map(({ text }) => text).join("") === "abc")
      whole++;
  }
  const twice = count(
    `(select 1 from events where kind = 'status' and body like '%"COMPLETED"%' group by task_id having count(*) > 1) as doubled`,
  );
  const resumed = count(`events where body like '%"crashed":true%'`);
  row(
    `${TASKS} tasks, ${kills} kills (${resumed} runs cut short) and one database crash`,
    `${count("tasks")} stored, ${whole} completed whole, ${twice} finished twice`,
    "none lost or doubled",
  );
  await fleet.stop();
}

async function latency() {
  const fleet = await fleetOf(3);
  const [owner, other] = fleet.replicas;
  const transport = new WebSocketTransport(`${other.url.replace("http", "ws")}/a2a/ws`, { token: TOKEN });
  const id = await start(owner, {
    steps: [["sleep", 500], ...Array.from({ length: 200 }, () => [["stamp"], ["sleep", 37]]).flat()],
  });
  const events = [];
  for await (const { payload } of transport.resubscribeTask(SubscribeToTaskRequest.fromJSON({ id }))) {
    const stamp = payload.$case === "statusUpdate" && payload.value.status.message?.parts[0].content.value;
    if (stamp) events.push(performance.timeOrigin + performance.now() - Number(stamp));
  }
  row(
    "An event, from the skill to a client of another replica, p95",
    `${Math.round(percentile95(events))} ms`,
    "100 ms",
  );

  const running = [];
  for (let count = 0; count < 100; count++) running.push(await start(owner, { steps: [["sleep", 600_000]] }));
  const cancels = [];
  for (const each of running) cancels.push(await timed(() => other.call("CancelTask", { id: each })));
  row("A cancel through another replica, to its answer, p95", `${Math.round(percentile95(cancels))} ms`, "100 ms");
  await fleet.stop();
}

async function scaling() {
  const reply = { choices: [{ index: 0, delta: { content: "Done." }, finish_reason: "stop" }] };
  const model = createServer((request, response) => {
    request.resume();
    setTimeout(
      () =>
        response
          .writeHead(200, { "content-type": "text/event-stream" })
          .end(`data: ${JSON.stringify(reply)}\n\ndata: [DONE]\n\n`),
      1000,
    );
  });
  await once(model.listen(0, "127.0.0.1"), "listening");
  const toml = `model = "slow/model"\nproviders.slow.base_url = "http://127.0.0.1:${model.address().port}/v1"\n`;
  const rates = [];
  for (const size of [1, 3]) {
    const fleet = await fleetOf(size, toml);
    const ask = () => runTask(fleet.replicas[0].call, { data: { skill: "assist", text: "Hello." } });
    const batch = (count) => timed(() => Promise.all(Array.from({ length: count }, ask)));
    await batch(4 * size);
    rates.push(72_000 / (await batch(72)));
    await fleet.stop();
  }
  row(
    "`assist` tasks a second on a model that takes 1 s, all sent to one replica",
    `${rates[1].toFixed(1)}; one replica ${rates[0].toFixed(1)}: ${(rates[1] / rates[0]).toFixed(2)}x`,
    "2.7x",
  );
}

/** Linux only. Counts the server's live processes, and those that it has waited for. */
function postgresCpuMs() {
  const pids = [
    postgres.pid(),
    ...execFileSync("pgrep", ["-P", String(postgres.pid())], { encoding: "utf8" })
      .trim()
      .split("\n"),
  ];
  const ticks = pids.flatMap((pid) =>
    readFileSync(`/proc/${pid}/stat`, "utf8").split(") ")[1].split(" ").slice(11, 15),
  );
  return ticks.reduce((sum, each) => sum + Number(each) * 10, 0);
}

async function cost() {
  const fleet = await fleetOf(3);
  const used = () => [
    postgresCpuMs(),
    ...psql(fleet.url, "select pg_current_wal_lsn() - '0/0', pg_database_size(current_database())")
      .split("|")
      .map(Number),
  ];
  const measure = async (name, count, work) => {
    const before = used();
    await work();
    const [cpu, wal, size] = used().map((after, index) => (after - before[index]) / count);
    row(
      `PostgreSQL's cost of ${name}`,
      `${cpu.toFixed(2)} ms of CPU, ${(wal / 1024).toFixed(1)} KB of WAL, ${(size / 1024).toFixed(1)} KB stored`,
      "",
    );
  };
  await measure("an idle replica's second", 30, () => sleep(10_000));
  await measure("an echo task, 16 in flight on each replica", 6000, () =>
    Promise.all(fleet.replicas.map(({ call }) => load(call, (done) => done < 2000))),
  );
  const steps = Array.from({ length: 30 }, () => [
    ["progress", "x".repeat(200)],
    ["append", "x".repeat(2000)],
    ["save"],
  ]).flat();
  const queued = () => runTask(fleet.replicas[0].call, { data: { skill: "puppet", slow: true, steps } });
  await measure("a queued task of 30 steps, each a status, a 2 KB chunk and a checkpoint", 200, () =>
    Promise.all(Array.from({ length: 200 }, queued)),
  );
  await fleet.stop();
}

const sections = { takeover, chaos, latency, scaling, cost };
row("Measure", "Result", "Target");
row("---", "---", "---");
try {
  for (const name of process.argv.length > 2 ? process.argv.slice(2) : Object.keys(sections)) await sections[name]();
} finally {
  await postgres.stop();
}
process.exit();

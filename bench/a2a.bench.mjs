// An echo skill beside an echo agent on the stock SDK. Name sections to run only those: node bench/a2a.bench.mjs start
import { spawnSync } from "node:child_process";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { DatabaseSync } from "@photostructure/sqlite";
import {
  CLI,
  interleaved,
  launch,
  load,
  newFolder,
  ours,
  overHttp,
  overWebSocket,
  row,
  runTask,
  stockInMemory,
  stockOnSqlite,
  timed,
} from "./a2a/agents.mjs";

const times = (a, b) => `${(a / b).toFixed(2)}x`;
const whole = (value) => Math.round(value).toLocaleString("en");
const probe = async (call, input) =>
  (await runTask(call, { data: { skill: "probe", ...input } })).artifacts.at(-1).parts[0].data;

async function throughput() {
  const agents = [await ours(), await stockOnSqlite(), await stockInMemory()];
  const calls = [...agents.map(overHttp), await overWebSocket(agents[0])];
  const during = (ms) => (call) => {
    const end = performance.now() + ms;
    return load(call, () => performance.now() < end);
  };
  for (const call of calls) await during(2000)(call);
  const [http, sqlite, memory, socket] = await interleaved(
    3,
    calls.map((call) => () => during(2000)(call)),
  );
  row("Tasks a second, HTTP", `${whole(http)}; stock on SQLite ${whole(sqlite)}: ${times(http, sqlite)}`, "3x");
  row(
    "Tasks a second, WebSocket",
    `${whole(socket)}; stock in memory ${whole(memory)}: ${times(socket, memory)}`,
    "2x",
  );
  for (const agent of agents) await agent.stop();
}

async function appends() {
  const cpuMs = async (call, count) => {
    const { cpu: before } = await probe(call);
    await probe(call, { appends: count });
    const { cpu } = await probe(call);
    return (cpu.user + cpu.system - before.user - before.system) / 1000;
  };
  const agents = [await ours(), await stockOnSqlite()];
  const [own, stock] = agents.map(overHttp);
  for (const call of [own, stock]) await cpuMs(call, 500);
  const [few, many, theirs] = [await cpuMs(own, 5000), await cpuMs(own, 50_000), await cpuMs(stock, 5000)];
  row(
    "CPU for 5,000 awaited appends",
    `${whole(few)} ms; stock on SQLite ${whole(theirs)} ms: 1/${whole(theirs / few)}`,
    "1/20",
  );
  row("CPU for 50,000", `${whole(many)} ms: ${times(many, few)} that of 5,000`, "linear");
  for (const agent of agents) await agent.stop();
}

const startMs = (start) => async () => {
  const agent = await start();
  await agent.stop();
  return agent.startMs;
};

async function start() {
  const dataDir = newFolder();
  // The first run of a build makes its code cache.
  const first = await ours({ dataDir });
  await sleep(1500).then(first.stop);
  const [own, stock] = await interleaved(15, [startMs(() => ours({ dataDir })), startMs(stockOnSqlite)]);
  row("Start to listening", `${whole(own)} ms; stock on SQLite ${whole(stock)} ms: ${times(own, stock)}`, "0.5x");

  const command =
    (...args) =>
    () =>
      timed(() => spawnSync(process.execPath, args, { env: {} }));
  const [help, bare] = await interleaved(31, [command(CLI, "--help"), command("-e", "0")]);
  row("`codetether --help`", `${whole(help)} ms; \`node -e 0\` ${whole(bare)} ms: +${whole(help - bare)} ms`, "+15 ms");

  const idle = [
    await ours(),
    await stockOnSqlite(),
    await launch(["-e", "console.log('up'); setInterval(() => {}, 1000)"]),
  ];
  await sleep(5000);
  const [ownMb, stockMb, bareMb] = idle.map((agent) => agent.rssMb());
  row(
    "Idle RSS",
    `${whole(ownMb)} MB; bare Node ${whole(bareMb)} MB: +${whole(ownMb - bareMb)} MB; stock on SQLite ${whole(stockMb)} MB`,
    "+25 MB, and below stock",
  );
  for (const agent of idle) await agent.stop();
}

/** A data folder with one real task and copies of it, whose ids are `storedId(1)` and on. */
async function folderWith(count) {
  const dataDir = newFolder();
  const agent = await ours({ dataDir });
  const { id } = await runTask(overHttp(agent));
  await agent.stop();
  const database = new DatabaseSync(join(dataDir, "codetether.db"));
  const numbers = `with recursive n(i) as (select 1 union all select i + 1 from n where i < ${count - 1})`;
  const copyId = "printf('00000000-0000-7000-8000-%012d', i)";
  database.exec(`pragma synchronous = off; pragma journal_mode = off; pragma cache_size = -500000;
    ${numbers} insert into tasks (id, caller, message_id, context_id, state, updated_at, seq)
      select ${copyId}, caller, ${copyId}, ${copyId}, state, updated_at - ${count} + i, seq from n cross join tasks where id = '${id}';
    ${numbers} insert into events (task_id, seq, kind, body) select ${copyId}, seq, kind, body from n cross join events where task_id = '${id}';
    update task_counts set total = ${count} where total > 0; pragma journal_mode = wal`);
  database.close();
  return dataDir;
}

const storedId = (number) => `00000000-0000-7000-8000-${String(number).padStart(12, "0")}`;

async function stored() {
  const counts = [1000, 1_000_000];
  const folders = [await folderWith(counts[0]), await folderWith(counts[1])];
  const compare = (measure, [small, large]) =>
    row(
      `${measure}, 1,000,000 tasks stored`,
      `${large.toFixed(2)} ms; with 1,000 ${small.toFixed(2)} ms: ${times(large, small)}`,
      "2x",
    );
  compare(
    "Start to listening",
    await interleaved(
      7,
      folders.map((dataDir) => startMs(() => ours({ dataDir }))),
    ),
  );
  const agents = await Promise.all(folders.map((dataDir) => ours({ dataDir })));
  const calls = agents.map(overHttp);
  const anyOf = (count) => ({ id: storedId(1 + Math.floor(Math.random() * (count - 1))) });
  compare(
    "GetTask",
    await interleaved(
      2000,
      calls.map((call, index) => () => timed(() => call("GetTask", anyOf(counts[index])))),
    ),
  );
  compare(
    "ListTasks",
    await interleaved(
      300,
      calls.map((call) => () => timed(() => call("ListTasks", {}))),
    ),
  );
  for (const agent of agents) await agent.stop();
}

async function heap() {
  const agent = await ours({ flags: ["--expose-gc"] });
  const call = await overWebSocket(agent);
  const sizes = [];
  for (let round = 0; round < 4; round++) {
    await load(call, (done) => done < 50_000);
    sizes.push(((await probe(call)).heapUsed / 2 ** 20).toFixed(1));
  }
  row("Heap after each 50,000 of 200,000 tasks", `${sizes.join(", ")} MB`, "flat");
  await agent.stop();
}

const sections = { throughput, appends, start, stored, heap };
row("Measure", "Result", "Target");
row("---", "---", "---");
for (const name of process.argv.length > 2 ? process.argv.slice(2) : Object.keys(sections)) await sections[name]();
process.exit();

import { execFileSync, spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { DatabaseSync } from "@photostructure/sqlite";
import { Pool } from "undici";
import { WebSocket } from "ws";

const path = (file) => fileURLToPath(new URL(file, import.meta.url));
export const CLI = path("../../dist/cli.cjs");
export const IN_FLIGHT = 16;
export const TOKEN = randomUUID();
const headers = { authorization: `Bearer ${TOKEN}`, "a2a-version": "1.0", "content-type": "application/json" };

const scratch = mkdtempSync(join(tmpdir(), "codetether-bench-"));
const children = new Set();
process.on("exit", () => {
  for (const child of children) child.kill("SIGKILL");
  rmSync(scratch, { recursive: true, force: true });
});
export const newFolder = () => mkdtempSync(join(scratch, "run-"));

/** Starts a Node program, and gives it once it has printed that it listens. */
export async function launch(args, env = { PATH: process.env.PATH, HOME: scratch }) {
  const started = performance.now();
  const child = spawn(process.execPath, args, {
    env: { ...env, CODETETHER_AUTH_TOKEN: TOKEN },
    stdio: ["ignore", "pipe", "inherit"],
  });
  children.add(child);
  const [line] = await once(child.stdout, "data");
  return {
    startMs: performance.now() - started,
    url: /http\S+/.exec(line)?.[0],
    pid: child.pid,
    rssMb: () => Number(execFileSync("ps", ["-o", "rss=", "-p", String(child.pid)])) / 1024,
    stop: () => Promise.all([once(child, "exit"), child.kill("SIGKILL")]),
  };
}

export function ours({ dataDir = newFolder(), flags = [], toml = "", skills = [], env } = {}) {
  const config = join(dataDir, "config.toml");
  writeFileSync(
    config,
    `skill_modules = ${JSON.stringify([path("../../examples/echo.mjs"), path("probe.mjs"), ...skills])}\n${toml}`,
  );
  return launch([...flags, CLI, "serve", "--port", "0", "--config", config, "--data-dir", dataDir], env);
}

export const stockInMemory = () => launch([path("stock-agent.mjs")]);

let stockSchema;
export function stockOnSqlite() {
  stockSchema ??= execFileSync(path("../../node_modules/.bin/a2a-db"), ["upgrade", "--sql", "--dialect", "sqlite"], {
    encoding: "utf8",
  });
  const file = join(newFolder(), "stock.db");
  const database = new DatabaseSync(file);
  database.exec(`pragma journal_mode = wal; ${stockSchema}`);
  database.close();
  return launch([path("stock-agent.mjs"), file]);
}

function resultOf({ result, error }) {
  if (error) throw new Error(error.message);
  return result;
}

export function overHttp({ url }) {
  const pool = new Pool(url, { connections: IN_FLIGHT });
  return async (method, params) => {
    const { body } = await pool.request({
      path: "/a2a",
      method: "POST",
      headers,
      body: JSON.stringify({ jsonrpc: "2.0", id: 1, method, params }),
    });
    return resultOf(await body.json());
  };
}

export async function overWebSocket({ url }) {
  const socket = new WebSocket(`${url.replace("http", "ws")}/a2a/ws`, "a2a.v1", { headers });
  const waiting = new Map();
  let lastId = 0;
  socket.on("message", (data) => {
    const answer = JSON.parse(data);
    waiting.get(answer.id)(answer);
    waiting.delete(answer.id);
  });
  await once(socket, "open");
  return (method, params) =>
    new Promise((resolve) => {
      waiting.set(++lastId, resolve);
      socket.send(JSON.stringify({ jsonrpc: "2.0", id: lastId, method, params }));
    }).then(resultOf);
}

/** One blocking SendMessage, checked to have completed. */
export async function runTask(call, part = { text: "hello" }) {
  const { task } = await call("SendMessage", {
    message: {
      messageId: randomUUID(),
      role: "ROLE_USER",
      parts: [part],
      metadata: { skill: part.data?.skill ?? "echo" },
    },
  });
  if (task.status.state !== "TASK_STATE_COMPLETED") throw new Error(JSON.stringify(task.status));
  return task;
}

/** Keeps `IN_FLIGHT` tasks going while `goesOn(done)` holds, and gives the tasks a second. */
export async function load(call, goesOn) {
  const started = performance.now();
  let done = 0;
  const loop = async () => {
    while (goesOn(done++)) await runTask(call);
  };
  await Promise.all(Array.from({ length: IN_FLIGHT }, loop));
  return ((done - IN_FLIGHT) * 1000) / (performance.now() - started);
}

export const row = (...cells) => console.log(`| ${cells.join(" | ")} |`);

export async function timed(work) {
  const started = performance.now();
  await work();
  return performance.now() - started;
}

export const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

/** Runs the measures in turn, `rounds` times over, so that noise falls on all alike. Gives each one's median. */
export async function interleaved(rounds, measures) {
  const results = measures.map(() => []);
  for (let round = 0; round < rounds; round++) {
    for (const [index, measure] of measures.entries()) results[index].push(await measure());
  }
  return results.map(median);
}

import { execFileSync, spawn } from "node:child_process";
import { hash } from "node:crypto";
import { once } from "node:events";
import { mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { freePort } from "./free-port.mjs";

const program = (name) =>
  join(dirname(realpathSync(fileURLToPath(new URL("../../.tools/bin/postgres", import.meta.url)))), name);

// PostgreSQL refuses to run as root, and a user namespace gives root another number.
const notAsRoot = (...command) =>
  process.getuid?.() === 0 ? ["unshare", "--user", "--map-user=1000", ...command] : command;

/** A real PostgreSQL on loopback, with its default durability. It imports no test runner, so benchmarks use it too. */
export async function startPostgres() {
  const folder = mkdtempSync(join(tmpdir(), "codetether-postgres-"));
  const port = await freePort();
  const [initdb, ...initArgs] = notAsRoot(
    program("initdb"),
    "-D",
    folder,
    "-U",
    "test",
    "-A",
    "trust",
    "-E",
    "UTF8",
    "--no-locale",
    "--no-sync",
  );
  execFileSync(initdb, initArgs, { stdio: "pipe" });

  async function launch() {
    const [command, ...args] = notAsRoot(
      program("postgres"),
      "-D",
      folder,
      "-h",
      "127.0.0.1",
      "-p",
      String(port),
      "-k",
      "",
      "-N",
      "200",
    );
    const child = spawn(command, args, { stdio: ["ignore", "ignore", "pipe"] });
    let output = "";
    await new Promise((resolve, reject) => {
      child.stderr.on("data", (chunk) => {
        output = (output + chunk).slice(-2000);
        if (output.includes("ready to accept connections")) resolve(undefined);
      });
      child.on("exit", () => reject(new Error(output)));
    });
    return child;
  }

  let server = await launch();
  /** As a crash would: no checkpoint, and no goodbye to its clients. */
  const crash = () => Promise.all([once(server, "exit"), server.kill("SIGQUIT")]);
  return {
    url: `postgres://test@127.0.0.1:${port}`,
    crash,
    pid: () => server.pid,
    async restart() {
      server = await launch();
    },
    async stop() {
      if (server.exitCode === null) await crash();
      rmSync(folder, { recursive: true, force: true });
    },
  };
}

export function psql(url, sql) {
  return execFileSync(program("psql"), ["-XAtc", sql, url], { encoding: "utf8", stdio: "pipe" }).trim();
}

/** The URL of a database on that server, made at the first call with this key. */
export function databaseOn(serverUrl, key) {
  const name = `db_${hash("sha256", key).slice(0, 16)}`;
  const admin = `${serverUrl}/postgres`;
  if (!psql(admin, `select 1 from pg_database where datname = '${name}'`)) psql(admin, `create database ${name}`);
  return `${serverUrl}/${name}`;
}

/** Vitest's global set-up for the project that runs the suite on PostgreSQL. */
export async function setup(project) {
  const server = await startPostgres();
  project.provide("postgres", server.url);
  return server.stop;
}

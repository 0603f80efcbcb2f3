import { type ChildProcess, spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { join } from "node:path";
import { text as readText } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import {
  CancelTaskRequest,
  GetTaskRequest,
  SendMessageRequest,
  StreamResponse,
  SubscribeToTaskRequest,
} from "@a2a-js/sdk";
import { ClientFactory, JsonRpcTransportFactory, RestTransportFactory } from "@a2a-js/sdk/client";
import { stringify } from "smol-toml";
import { Agent, fetch } from "undici";
import { expect, inject, onTestFinished } from "vitest";
import { WebSocketTransportFactory } from "../../src/a2a/websocket-transport.ts";
import type { SettingsInput } from "../../src/config/settings.ts";
import { dataIn, jsonOf, stateOf, textIn } from "../../src/tasks/follow-task.ts";
import { openWorker, type WorkerOptions } from "../../src/worker.ts";
import { databaseOn } from "./postgres.mjs";
import { tempFolder, writeFiles } from "./temp-folder.ts";

export const TOKEN = "the-operator-token";
export const CLI = fileURLToPath(new URL("../../dist/cli.cjs", import.meta.url));
export const BINDINGS = ["jsonrpc", "websocket", "rest"] as const;

/** The machine's toolchains, and none of its keys or settings. */
export function cleanEnv(more: Record<string, string | undefined> = {}) {
  const kept = Object.entries(process.env).filter(([name]) => !/_API_KEY$|^VAULT_|^CODETETHER_|^OTEL_/.test(name));
  return { ...Object.fromEntries(kept), XDG_CONFIG_HOME: "/nonexistent", CODETETHER_AUTH_TOKEN: TOKEN, ...more };
}

/** A task with its `state`, its status message as `reason`, and its result's `data` and `text`. */
export function summary(given) {
  const task = jsonOf(given);
  const artifact = (name: string) => task.artifacts.find((each) => each.name === name)?.parts;
  const result = artifact("result");
  return {
    ...task,
    state: stateOf(task),
    reason: textIn(task.status.message?.parts),
    data: dataIn(result),
    text: textIn(result),
    artifact,
  };
}

/** `input` is plain text, a data part's value, or a list of parts. */
export function request(input, message = {}, configuration = undefined) {
  const parts = Array.isArray(input) ? input : [typeof input === "string" ? { text: input } : { data: input }];
  return SendMessageRequest.fromJSON({
    message: { messageId: randomUUID(), role: "ROLE_USER", parts, ...message },
    configuration,
  });
}

// A blocking call may compile a project. The test's own timeout bounds it.
const patient = new Agent({ headersTimeout: 0, bodyTimeout: 0 });

/** The official client, from the worker's card, with shorter ways to call it. */
export async function connect(url: string, { token = TOKEN, binding = "jsonrpc" } = {}) {
  const fetchImpl = (target, init) =>
    fetch(target, { ...init, dispatcher: patient, headers: { ...init?.headers, authorization: `Bearer ${token}` } });
  const transport = {
    jsonrpc: () => new JsonRpcTransportFactory({ fetchImpl }),
    rest: () => new RestTransportFactory({ fetchImpl }),
    websocket: () => new WebSocketTransportFactory({ token }),
  }[binding]();
  const client = await new ClientFactory({ transports: [transport] }).createFromUrl(url);
  const get = async (id: string) => summary(await client.getTask(GetTaskRequest.fromJSON({ id })));
  const send = async (input, message = {}, configuration = undefined) =>
    summary(await client.sendMessage(request(input, message, configuration)));
  return {
    client,
    get,
    /** Waits until the task ends or asks a question. */
    send,
    /** Gives the task as soon as it is accepted. */
    start: (input, message = {}) => send(input, message, { returnImmediately: true }),
    reply: (taskId: string, input) => send(input, { taskId }),
    cancel: async (id: string) => summary(await client.cancelTask(CancelTaskRequest.fromJSON({ id }))),
    stream: (input, message = {}) => asJson(client.sendMessageStream(request(input, message))),
    subscribe: (id: string) => asJson(client.resubscribeTask(SubscribeToTaskRequest.fromJSON({ id }))),
    /** Gives the task once it is in that state. */
    async until(id: string, state: string) {
      await expect.poll(async () => (await get(id)).state, { timeout: 50_000, interval: 20 }).toBe(state);
      return get(id);
    },
  };
}

async function* asJson(stream) {
  for await (const response of stream) yield StreamResponse.toJSON(response);
}

export async function all(stream) {
  const items = [];
  for await (const item of stream) items.push(item);
  return items;
}

interface Setup {
  /** The workspace, named `app`. Default: an empty folder. */
  root?: string;
  settings?: SettingsInput;
  /** Give an earlier worker's, to restart it. */
  dataDir?: string;
  env?: Record<string, string | undefined>;
}

function settingsOf({ root = tempFolder(), settings = {}, dataDir = tempFolder() }: Setup) {
  const workspaces = {
    ...settings.workspaces,
    app: { ...(!settings.workspaces?.app?.url && { path: root }), ...settings.workspaces?.app },
  };
  // Only the project that runs the suite on PostgreSQL provides a server. Each data folder then has its database.
  const postgres = inject("postgres");
  return {
    ...(postgres && { database: { url: databaseOn(postgres, dataDir) } }),
    ...settings,
    data_dir: dataDir,
    workspaces,
    server: { port: 0, ...settings.server },
  };
}

/** A worker in this process, from the source, with a client. It closes when the test ends. */
export async function startWorker(setup: Setup & { skills?: WorkerOptions["skills"]; binding?: string } = {}) {
  const settings = settingsOf(setup);
  const logs: string[] = [];
  const worker = await openWorker({
    settings,
    skills: setup.skills,
    env: cleanEnv(setup.env),
    writeLog: (line) => logs.push(line),
  });
  onTestFinished(() => worker.close(AbortSignal.abort()));
  const { url } = await worker.listen();
  return { worker, url, logs, dataDir: settings.data_dir, ...(await connect(url, { binding: setup.binding })) };
}

/** A settings file for `runCli` and `spawnWorker`. */
export function settingsFile(setup: Setup) {
  const folder = tempFolder();
  const settings = settingsOf(setup);
  writeFiles(folder, { "config.toml": stringify(settings) });
  return { config: join(folder, "config.toml"), dataDir: settings.data_dir };
}

async function end(child: ChildProcess, signal: NodeJS.Signals) {
  if (child.exitCode === null && child.signalCode === null)
    await Promise.all([once(child, "exit"), child.kill(signal)]);
  return child.exitCode;
}

/** The built daemon (`npm run build`) in a process of its own, for tests that signal or kill it. */
export async function spawnWorker(setup: Setup & { binding?: string; wrapper?: string[] } = {}) {
  const { config, dataDir } = settingsFile(setup);
  const [program, ...args] = [...(setup.wrapper ?? []), process.execPath, CLI, "serve", "--config", config];
  const child = spawn(program, args, { env: cleanEnv(setup.env) });
  onTestFinished(() => end(child, "SIGKILL"));
  const output = { stdout: "", stderr: "" };
  child.stderr.on("data", (chunk) => (output.stderr += chunk));
  const url = await new Promise<string>((resolve, reject) => {
    child.stdout.on("data", (chunk) => {
      output.stdout += chunk;
      const [, found] = /^listening on (\S+)\n/.exec(output.stdout) ?? [];
      if (found) resolve(found);
    });
    child.on("close", (code) => reject(new Error(`The worker exited with ${code}: ${output.stderr}`)));
  });
  const kill = (signal: NodeJS.Signals = "SIGKILL") => end(child, signal);
  return { child, url, config, dataDir, output, kill, ...(await connect(url, { binding: setup.binding })) };
}

/** Runs the built command. Give it `--config` from `settingsFile`, or it uses a data folder of its own. */
export async function runCli(args: string[], { cwd = tempFolder(), env = {}, stdin = "" } = {}) {
  const child = spawn(process.execPath, [CLI, ...args], {
    cwd,
    env: cleanEnv({ XDG_DATA_HOME: tempFolder(), ...env }),
  });
  onTestFinished(() => end(child, "SIGKILL"));
  child.stdin.on("error", () => {}).end(stdin);
  const [stdout, stderr, [code]] = await Promise.all([
    readText(child.stdout),
    readText(child.stderr),
    once(child, "close"),
  ]);
  return { stdout, stderr, code };
}

/** Resolves once the stream has begun, with a function that gives all of its events. */
export async function begun(stream) {
  const { value } = await stream.next();
  return async () => [value, ...(await all(stream))];
}

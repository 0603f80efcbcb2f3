import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { Agent, request } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import { stringify } from "smol-toml";
import WebSocket from "ws";

export const CLI = fileURLToPath(new URL("../../dist/cli.js", import.meta.url));

/** The built worker on an empty data folder, so that no server has a cache, with an A2A client for each binding. */
export async function startDaemon(server, root) {
  const folder = mkdtempSync(join(tmpdir(), "codetether-bench-"));
  const config = join(folder, "config.toml");
  const settings = { data_dir: "data", workspaces: { app: { path: root } }, navigation: { prefer: [server] } };
  writeFileSync(config, stringify(settings));
  const env = { ...process.env, CODETETHER_AUTH_TOKEN: randomUUID() };
  const args = [CLI, "serve", "--config", config, "--port", "0"];
  const child = spawn(process.execPath, args, { env, stdio: ["ignore", "pipe", "ignore"] });
  const [, url] = /listening on (\S+)/.exec(await once(child.stdout, "data"));

  const headers = { authorization: `Bearer ${env.CODETETHER_AUTH_TOKEN}`, "a2a-version": "1.0" };
  const socket = new WebSocket(`${url.replace("http", "ws")}/a2a/ws`, "a2a.v1", { headers });
  const waiting = new Map();
  socket.on("message", (bytes) => {
    const reply = JSON.parse(bytes);
    waiting.get(reply.id)?.(reply);
    waiting.delete(reply.id);
  });
  await once(socket, "open");
  const post = {
    method: "POST",
    agent: new Agent({ keepAlive: true }),
    headers: { ...headers, "content-type": "application/json" },
  };
  const bindings = {
    websocket: (call) => new Promise((resolve) => waiting.set(call.id, resolve) && socket.send(JSON.stringify(call))),
    http: async (call) => json((await once(request(`${url}/a2a`, post).end(JSON.stringify(call)), "response"))[0]),
  };

  return {
    pid: child.pid,
    url,
    env,
    /** The result's data. Throws unless the task completed. */
    async ask(operation, input, binding = "websocket") {
      const parts = [{ data: { skill: "navigate-code", operation, limit: 10_000, ...input } }];
      const params = { message: { messageId: randomUUID(), role: "ROLE_USER", parts } };
      const reply = await bindings[binding]({ jsonrpc: "2.0", id: randomUUID(), method: "SendMessage", params });
      const task = reply.result?.task;
      if (task?.status.state !== "TASK_STATE_COMPLETED") throw new Error(JSON.stringify(task?.status ?? reply));
      return task.artifacts.find(({ name }) => name === "result").parts.find(({ data }) => data).data;
    },
    async stop() {
      socket.close();
      post.agent.destroy();
      child.kill();
      await once(child, "close");
      rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
    },
  };
}

import { spawn } from "node:child_process";
import { once } from "node:events";
import { fileURLToPath } from "node:url";
import { onTestFinished } from "vitest";
import { http } from "./raw-a2a.ts";

export const ORCHESTRATOR_ENV = { ORCHESTRATOR_TOKEN: "the-orchestrator-token" };

export async function exampleOrchestrator(port = 0) {
  const script = fileURLToPath(new URL("../../examples/orchestrator.mjs", import.meta.url));
  const child = spawn(process.execPath, [script, String(port)], {
    env: ORCHESTRATOR_ENV,
    stdio: ["ignore", "pipe", "inherit"],
  });
  onTestFinished(() => void child.kill());
  const [url] = /http\S+/.exec((await once(child.stdout, "data"))[0]);
  const headers = { authorization: `Bearer ${ORCHESTRATOR_ENV.ORCHESTRATOR_TOKEN}` };
  return {
    port: Number(new URL(url).port),
    settings: { kind: "websocket", url: `${url.replace("http", "ws")}/workers`, token_env: "ORCHESTRATOR_TOKEN" },
    workers: async () => JSON.parse((await http(`${url}/workers`, undefined, headers)).text),
    dispatch: async (input) => (await http(`${url}/tasks`, input, headers)).json,
    stop: () => Promise.all([once(child, "exit"), child.kill()]),
  };
}

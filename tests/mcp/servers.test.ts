import { randomUUID } from "node:crypto";
import { createRequire } from "node:module";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { createServer } from "@modelcontextprotocol/server-everything/dist/server/index.js";
import { expect, onTestFinished, test } from "vitest";
import { assistRig, play, processesWith, scene } from "../support/assist.ts";
import { call, silence } from "../support/scripted-model.ts";
import { site } from "../support/site.ts";
import { all, spawnWorker } from "../support/worker.ts";

const EVERYTHING = createRequire(import.meta.url).resolve("@modelcontextprotocol/server-everything/dist/index.js");
const reference = (mark: string) => ({ command: process.execPath, args: [EVERYTHING, "stdio", mark] });

test("over stdio, the reference server's tools work, see only what they are given, and end with the task", async () => {
  const mark = randomUUID();
  const ref = { ...reference(mark), env: { PLAIN: "shown" }, pass_env: ["ITS_TOKEN"] };
  const calls = [
    call("ref__get-sum", { a: 2, b: 3 }),
    call("ref__get-sum", { a: "x" }),
    call("ref__get-tiny-image"),
    call("ref__get-env"),
  ];
  const env = { ITS_TOKEN: "its-own-secret", OTHER_KEY: "not-for-it" };
  const { told } = await play(calls, { api: "anthropic", settings: { mcp: { ref } }, env });
  expect(told.slice(0, 3)).toEqual([
    expect.stringContaining("is 5"),
    expect.stringMatching(/^Error: .*validation/s),
    expect.stringContaining("[image/png content"),
  ]);
  expect(JSON.parse(told[3])).toMatchObject({ PLAIN: "shown", ITS_TOKEN: "[redacted]" });
  expect(told[3]).not.toMatch(/OTHER_KEY|CODETETHER_AUTH_TOKEN/);
  await expect.poll(() => processesWith(mark), { timeout: 20_000 }).toBe(0);
});

test("a server ends when the worker is killed", async () => {
  const mark = randomUUID();
  // Its timer would keep it alive after its input closes.
  const { setup, model } = await scene([call("ref__toggle-simulated-logging"), silence], {
    settings: { mcp: { ref: reference(mark) } },
  });
  const worker = await spawnWorker(setup);
  await worker.start("Go.");
  await expect.poll(() => model.requests.length, { timeout: 20_000 }).toBe(2);
  expect(processesWith(mark)).toBeGreaterThan(0);
  await worker.kill();
  await expect.poll(() => processesWith(mark), { timeout: 20_000 }).toBe(0);
});

test("over streamable HTTP, with a token, only the chosen tools, and a time limit", async () => {
  const { server, cleanup } = createServer();
  const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: randomUUID });
  await server.connect(transport);
  onTestFinished(() => cleanup(transport.sessionId));
  const { url, requests } = await site({ "/mcp": (request, response) => transport.handleRequest(request, response) });
  const ref = { url: `${url}/mcp`, token_env: "REF_TOKEN", tools: ["echo", "trigger-long-running-operation"] };
  const { worker, send, model } = await assistRig(
    [
      call("ref__echo", { message: "hi" }),
      () => {
        // Lowered only now, so that connecting never has to be quick.
        worker.services.settings.mcp.ref.timeout_seconds = 0.05;
        return call("ref__trigger-long-running-operation", { duration: 30, steps: 1 });
      },
      "Done.",
    ],
    { settings: { mcp: { ref } }, env: { REF_TOKEN: "ref-secret" } },
  );
  await send("Go.");
  expect(model.requests.slice(1).map(({ last }) => last)).toEqual(["Echo: hi", expect.stringContaining("timed out")]);
  expect(model.requests[0].tools.filter((name) => name.startsWith("ref__"))).toHaveLength(2);
  expect(new Set(requests.map(({ headers }) => headers.authorization))).toEqual(new Set(["Bearer ref-secret"]));
  await expect.poll(() => requests.map(({ method }) => method)).toContain("DELETE");
});

test("a server that can't start is reported in its own words, and the task goes on", async () => {
  const mcp = {
    broken: { command: "sh", args: ["-c", "echo no licence >&2"] },
    absent: { command: "no-such-mcp-server" },
  };
  const { stream } = await assistRig(["Done."], { settings: { mcp } });
  const events = JSON.stringify(await all(stream("Go.")));
  for (const part of ["no licence", "no-such-mcp-server: not found", "TASK_STATE_COMPLETED"])
    expect(events).toContain(part);
});

import { subscribe, unsubscribe } from "node:diagnostics_channel";
import { once } from "node:events";
import { text as readText } from "node:stream/consumers";
import fc from "fast-check";
import { expect, test } from "vitest";
import { checkNesting } from "../../src/a2a/json-body.ts";
import { gate, puppet, withPuppet } from "../support/puppet.ts";
import { http, message, open, rpc, webSocket } from "../support/raw-a2a.ts";
import { startWorker } from "../support/worker.ts";

test("bad JSON, a bad envelope and bad params each get their own code, on HTTP and WebSocket", async () => {
  const { url } = await startWorker();
  const socket = await webSocket(url);
  const cases = [
    ["{nope", -32700],
    [{ id: 1, method: "GetTask" }, -32600],
    [[rpc("GetTask", { id: "x" })], -32600],
    [rpc("Nope", {}), -32601],
    [rpc("SendMessage", {}), -32602],
    [rpc("SendMessage", message({}, { parts: [] })), -32602],
    [rpc("SendMessage", message({}, { parts: [null] })), -32602],
    [rpc("SendMessage", message({}, { parts: [{}] })), -32602],
    [rpc("SendMessage", message({}, { role: "ROLE_NOBODY" })), -32602],
    [rpc("ListTasks", { pageToken: "nope" }), -32602],
    [rpc("SubscribeToTask", { id: "nope" }), -32001],
  ];
  for (const [body, code] of cases) {
    socket.send(body);
    expect([body, (await socket.next()).error.code, (await http(`${url}/a2a`, body)).json.error.code]).toEqual([
      body,
      code,
      code,
    ]);
  }
});

test("a body of some megabytes is served, and one past the limit is refused in the binding's own form", async () => {
  const { url } = await startWorker({ settings: withPuppet({ limits: { body_mb: 2 } }) });
  const sized = (bytes) => message({ ...puppet(), filler: "x".repeat(bytes) });
  expect((await http(`${url}/a2a/rest/message:send`, sized(1_500_000))).status).toBe(200);
  const tooLarge = sized(3_000_000);
  expect(await http(`${url}/a2a`, rpc("SendMessage", tooLarge))).toMatchObject({
    status: 413,
    json: { jsonrpc: "2.0", error: { message: expect.stringContaining("limits.body_mb") } },
  });
  expect(await http(`${url}/a2a/rest/message:send`, tooLarge)).toMatchObject({
    status: 413,
    json: { error: { status: "INVALID_ARGUMENT" } },
  });
  const socket = await webSocket(url);
  socket.send(rpc("SendMessage", tooLarge));
  expect(await socket.closed).toBe(1009);
});

test("deep nesting is refused before it is parsed", async () => {
  const { url } = await startWorker();
  const deep = `{"jsonrpc":"2.0","id":1,"method":"GetTask","params":${"[".repeat(100_000)}${"]".repeat(100_000)}}`;
  expect((await http(`${url}/a2a`, deep)).json.error.message).toContain("limits.nesting");
  expect((await http(`${url}/a2a/rest/message:send`, deep)).status).toBe(400);
});

test("the nesting check counts exactly the depth of any JSON", () => {
  const depth = (value) =>
    typeof value === "object" && value !== null ? 1 + Math.max(0, ...Object.values(value).map(depth)) : 0;
  const tricky = fc.string({ unit: fc.constantFrom("[", "{", '"', "\\", "]", "a") });
  fc.assert(
    fc.property(fc.array(fc.oneof(fc.jsonValue(), tricky)), (value) => {
      const body = Buffer.from(JSON.stringify(value));
      checkNesting(body, depth(value));
      expect(() => checkNesting(body, depth(value) - 1)).toThrow("limits.nesting");
    }),
    { seed: 1 },
  );
});

test("too many requests or connections get a retryable refusal", async () => {
  const rated = await startWorker({ settings: { limits: { requests_per_second: 2 } } });
  const answers = await Promise.all(Array.from({ length: 30 }, () => http(`${rated.url}/a2a`, rpc("ListTasks", {}))));
  expect(answers.find(({ status }) => status === 429).headers["retry-after"]).toBe("1");

  const { url } = await startWorker({ settings: { limits: { connections: 3 } } });
  await expect(async () => {
    for (let count = 0; count < 4; count++) await webSocket(url);
  }).rejects.toThrow("503");
  expect((await http(`${url}/a2a`, rpc("ListTasks", {}))).json.error.message).toContain("limits.connections");
});

test("a WebSocket carries many calls at once, ends each stream, and can give one up without touching its task", async () => {
  const { url, until } = await startWorker({ settings: withPuppet() });
  const { wait, open: release } = gate();
  const socket = await webSocket(url);
  const nextWhere = async (matches) => {
    for (let next = await socket.next(); ; next = await socket.next()) if (matches(next)) return next;
  };
  socket.send(rpc("SendStreamingMessage", message(puppet(wait)), "slow"));
  const { id } = (await socket.next()).result.task;
  socket.send(rpc("SendStreamingMessage", message(puppet()), "quick"));
  expect((await nextWhere(({ method }) => method)).params).toEqual({ id: "quick" });
  socket.send({ jsonrpc: "2.0", method: "ws/CancelStream", params: { id: "slow" } });
  expect(await nextWhere(({ method }) => method)).toEqual({
    jsonrpc: "2.0",
    method: "ws/StreamEnd",
    params: { id: "slow" },
  });
  release();
  await until(id, "COMPLETED");
});

test("a WebSocket is closed with the binding's codes", async () => {
  const { url } = await startWorker();
  const binary = await webSocket(url);
  binary.socket.send(Buffer.from("{}"));
  expect(await binary.closed).toBe(1003);
  expect(await (await webSocket(url, { "a2a-version": "9.9" })).closed).toBe(4002);
  const garbled = await webSocket(url);
  for (let count = 0; count < 20; count++) garbled.send("nope");
  expect(await garbled.closed).toBe(4000);
  await expect(webSocket(url, {}, "other")).rejects.toThrow("400");
});

test("a task that has had its fill of follow-ups takes only an answer", async () => {
  const { start, send, reply, until } = await startWorker({ settings: withPuppet(), binding: "websocket" });
  const { wait, open: release } = gate();
  const { id } = await start(puppet(wait, ["ask", "?"]));

  const quietly = { returnImmediately: true, historyLength: 0 };
  await Promise.all(Array.from({ length: 1000 }, () => send("more", { taskId: id }, quietly)));
  await expect(start("more", { taskId: id })).rejects.toThrow("takes 1000 follow-ups");
  release();
  await until(id, "INPUT_REQUIRED");
  expect((await reply(id, "yes")).state).toBe("COMPLETED");
});

test("a quiet event stream gets a heartbeat", async () => {
  const { url } = await startWorker({ settings: withPuppet({ limits: { stall_seconds: 0.05 } }) });
  const response = await open(`${url}/a2a`, rpc("SendStreamingMessage", message(puppet(["sleep", 60_000]))));
  let received = "";
  while (!received.includes(": alive")) received += (await once(response, "data"))[0];
  expect(received).toMatch(/^data: /);
});

test("a reader that stops reading is dropped, and its task goes on", async () => {
  const { url, worker } = await startWorker({ settings: withPuppet({ limits: { stall_seconds: 0.1 } }) });
  // The client can't see the end of a stream that it does not read, so the server's side is watched.
  let isDropped = false;
  const watch = ({ response }) => response.once("close", () => (isDropped = true));
  const { wait, open: release } = gate();
  const flood = message(puppet(["flood", { times: 400, size: 60_000 }], wait));
  subscribe("http.server.request.start", watch);
  const response = await open(`${url}/a2a`, rpc("SendStreamingMessage", flood));
  unsubscribe("http.server.request.start", watch);
  await expect.poll(() => isDropped).toBe(true);
  release();
  const completed = async () => (await worker.store.tasks.list({ caller: "operator", state: "COMPLETED" }, 1)).total;
  await expect.poll(completed, { timeout: 50_000 }).toBe(1);
  await expect(readText(response)).rejects.toThrow("aborted");
});

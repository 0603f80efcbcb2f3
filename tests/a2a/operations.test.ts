import { readFileSync } from "node:fs";
import { GetExtendedAgentCardRequest, ListTasksRequest, TaskPushNotificationConfig } from "@a2a-js/sdk";
import { ClientFactory } from "@a2a-js/sdk/client";
import { GrpcTransportFactory } from "@a2a-js/sdk/client/grpc";
import { describe, expect, test } from "vitest";
import * as z from "zod";
import { gate, logOf, logSeenIn, puppet, withPuppet } from "../support/puppet.ts";
import { http, rpc } from "../support/raw-a2a.ts";
import { all, BINDINGS, request, startWorker, summary, TOKEN } from "../support/worker.ts";

describe.each(BINDINGS)("the official client over %s", (binding) => {
  const start = (more = {}) => startWorker({ settings: withPuppet(more), binding });

  test("gets a result as data and as text, and reads it again later", async () => {
    const { send, get } = await start();
    const task = await send("héllo 😀", { metadata: { skill: "echo" } });
    expect(task).toMatchObject({ state: "COMPLETED", text: "héllo 😀", data: {} });
    expect((await get(task.id)).artifacts).toEqual(task.artifacts);
  });

  test("streams progress and chunks in order, then the end", async () => {
    const { stream } = await start();
    const events = await all(stream(puppet(["progress", "one"], ["append", "a"], ["append", "b"])));
    expect(events[0].task.id).toBeTruthy();
    expect(events.flatMap((event) => event.statusUpdate?.status.message?.parts[0].text ?? [])).toEqual(["one"]);
    expect(logSeenIn(events)).toBe("ab");
    expect(events.at(-1).statusUpdate.status.state).toBe("TASK_STATE_COMPLETED");
  });

  test("misses nothing when it drops a stream and subscribes again", async () => {
    const { stream, subscribe, get } = await start();
    const { wait, open } = gate();
    let id = "";
    for await (const event of stream(puppet(["append", "a"], wait, ["append", "b"]))) {
      id ||= event.task.id;
      if (event.artifactUpdate) break;
    }
    expect((await get(id)).state).toBe("WORKING");
    const again = subscribe(id);
    const first = (await again.next()).value;
    open();
    expect(logSeenIn([first, ...(await all(again))])).toBe("ab");
  });

  test("cancels a task, and only once", async () => {
    const { start: begin, cancel } = await start();
    const { id } = await begin(puppet(["sleep", 60_000]));
    expect((await cancel(id)).state).toBe("CANCELED");
    await expect(cancel(id)).rejects.toThrow("already ended");
    await expect(cancel("nope")).rejects.toThrow("no task nope");
  });

  test("answers a question", async () => {
    const { send, reply } = await start();
    const asked = await send(puppet(["ask", "Which?"]));
    expect(asked).toMatchObject({ state: "INPUT_REQUIRED", reason: "Which?" });
    const done = await reply(asked.id, "this");
    expect([done.state, logOf(done), done.history.length]).toEqual(["COMPLETED", "this;", 3]);
    await expect(reply(asked.id, "more")).rejects.toThrow("has ended");
  });

  test("lists tasks by state and context, a page at a time", async () => {
    const { send, client } = await start();
    const ids = [];
    for (let count = 0; count < 5; count++) ids.unshift((await send(puppet(), { contextId: "one" })).id);
    await send(puppet(["fail", "no"]));
    const list = (filter) => client.listTasks(ListTasksRequest.fromJSON(filter));
    const first = await list({ contextId: "one", pageSize: 3 });
    const second = await list({ contextId: "one", pageSize: 3, pageToken: first.nextPageToken });
    expect([...first.tasks, ...second.tasks].map(({ id }) => id).sort()).toEqual(ids.sort());
    expect([first.totalSize, second.nextPageToken]).toEqual([5, ""]);
    expect((await list({ status: "TASK_STATE_FAILED" })).totalSize).toBe(1);
    expect((await list({ statusTimestampAfter: "2999-01-01T00:00:00Z" })).tasks).toEqual([]);
  });

  test("creates, reads, lists and deletes a push config", async () => {
    const { send, client } = await start({ push: { allow: ["127.0.0.1"] } });
    const { id: taskId } = await send(puppet(["ask", "?"]));
    const config = TaskPushNotificationConfig.fromJSON({ taskId, id: "hook", url: "http://127.0.0.1:1/" });
    await client.createTaskPushNotificationConfig(config);
    expect((await client.getTaskPushNotificationConfig({ tenant: "", taskId, id: "hook" })).url).toBe(config.url);
    await client.deleteTaskPushNotificationConfig({ tenant: "", taskId, id: "hook" });
    expect(
      (await client.listTaskPushNotificationConfig({ tenant: "", taskId, pageSize: 0, pageToken: "" })).configs,
    ).toEqual([]);
  });

  test("gets the extended card, with the workspaces", async () => {
    const { client } = await start();
    const card = await client.transport.getExtendedAgentCard(GetExtendedAgentCardRequest.fromJSON({}), {
      serviceParameters: { "A2A-Version": "1.0" },
    });
    expect(card.capabilities.extensions.at(-1).params).toMatchObject({ workspaces: ["app"], models: [] });
  });
});

test("gRPC serves the same tasks, to callers with the token", async () => {
  const { url, get } = await startWorker({ settings: withPuppet({ server: { grpc_port: 0 } }) });
  const client = await new ClientFactory({ transports: [new GrpcTransportFactory()] }).createFromUrl(url);
  const options = { serviceParameters: { authorization: `Bearer ${TOKEN}` } };
  const task = summary(await client.sendMessage(request(puppet(["append", "a"])), options));
  expect(logOf(await get(task.id))).toBe("a");
  expect((await all(client.sendMessageStream(request(puppet()), options))).at(-1).payload.$case).toBe("statusUpdate");
  await expect(client.sendMessage(request(puppet()))).rejects.toThrow("Bearer");
});

test("a request with no version is served as 0.3, and so is the card", async () => {
  const { url } = await startWorker({ settings: withPuppet() });
  const legacy = { "a2a-version": undefined };
  const message = {
    kind: "message",
    messageId: "m",
    role: "user",
    parts: [{ kind: "data", data: puppet(["append", "a"]) }],
  };
  const { json } = await http(
    `${url}/a2a`,
    rpc("message/send", { message, configuration: { blocking: true } }),
    legacy,
  );
  expect(json.result).toMatchObject({ kind: "task", status: { state: "completed" } });
  const card = await http(`${url}/.well-known/agent-card.json`, undefined, legacy);
  expect(card.json).toMatchObject({ url: `${url}/a2a`, protocolVersion: "0.3.0", preferredTransport: "JSONRPC" });
  expect((await http(`${url}/a2a`, rpc("GetTask", { id: "x" }), { "a2a-version": "9.0" })).json.error.code).toBe(
    -32009,
  );
});

describe("a message picks its skill", () => {
  const typed = {
    id: "typed",
    description: "",
    input: z.strictObject({ count: z.int() }),
    run: async (task) => ({ text: "", data: task.input }),
  };

  test("by a data part, by the same JSON as text, or by metadata", async () => {
    const { send } = await startWorker({ skills: [typed] });
    expect((await send({ skill: "typed", count: 1 })).data).toEqual({ count: 1 });
    expect((await send('\uFEFF {"skill": "typed", "count": 2}\r\n')).data).toEqual({ count: 2 });
    expect((await send({ count: 3 }, { metadata: { skill: "typed" } })).data).toEqual({ count: 3 });
  });

  test("and is rejected, naming the field, if its input does not fit", async () => {
    const byJsonSchema = {
      ...typed,
      id: "json",
      input: { type: "object", properties: { count: { type: "integer" } }, required: ["count"] },
    };
    const { send } = await startWorker({ skills: [typed, byJsonSchema] });
    expect(await send({ skill: "typed", cuont: 1 })).toMatchObject({
      state: "REJECTED",
      reason: expect.stringContaining('nearest valid key is "count"'),
    });
    expect((await send({ skill: "json", count: "x" })).reason).toContain("count:");
    expect((await send({ skill: "other" })).reason).toMatch(/"other" is not available.*typed/);
  });
});

test("every kind of part reaches the skill, and a large one waits on disk, out of the log", async () => {
  const describePart = (part) =>
    "path" in part ? readFileSync(part.path).length : "bytes" in part ? [...part.bytes] : part;
  const parts = {
    id: "parts",
    description: "",
    run: async (task) => ({ text: "", data: { parts: task.parts.map(describePart) } }),
  };
  const { send } = await startWorker({ skills: [parts] });
  const large = { text: "x".repeat(3_000_000), filename: "big.log" };
  const task = await send([
    { data: { skill: "parts" } },
    { text: "t" },
    { raw: "AQI=" },
    { url: "https://example.com/f" },
    { data: [1] },
    large,
  ]);
  expect(task.data.parts).toEqual([{ text: "t" }, [1, 2], { url: "https://example.com/f" }, { data: [1] }, 3_000_000]);
  expect(JSON.stringify(task.history).length).toBeLessThan(1000);
});

test("referenceTaskIds gives the skill those tasks' artifacts", async () => {
  const refer = {
    id: "refer",
    description: "",
    run: async (task) => ({ text: "", data: { found: await task.references() } }),
  };
  const { send } = await startWorker({ settings: withPuppet(), skills: [refer] });
  const { id } = await send(puppet(["append", "a"]));
  const { data } = await send({ skill: "refer" }, { referenceTaskIds: [id] });
  expect(data.found[0].artifacts[0]).toEqual({ name: "log", parts: [{ text: "a" }] });
  await expect(send({ skill: "refer" }, { referenceTaskIds: ["nope"] })).rejects.toThrow("no task nope");
});

test("a skill can answer with a message in place of the task", async () => {
  const direct = { id: "direct", description: "", run: async () => ({ text: "hi", asMessage: true }) };
  const { client } = await startWorker({ skills: [direct] });
  expect(await client.sendMessage(request({ skill: "direct" }))).toMatchObject({
    messageId: expect.any(String),
    parts: [{ content: { value: "hi" } }],
  });
});

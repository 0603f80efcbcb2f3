import { on, once } from "node:events";
import { expect, onTestFinished, test } from "vitest";
import { WebSocketServer } from "ws";
import { exampleOrchestrator, ORCHESTRATOR_ENV } from "../support/example-orchestrator.ts";
import { gate, logSeenIn, puppet, withPuppet } from "../support/puppet.ts";
import { http, loopbackServer, message, rpc } from "../support/raw-a2a.ts";
import { connect, startWorker } from "../support/worker.ts";

const env = ORCHESTRATOR_ENV;
const linksOf = async (url, headers = {}) => (await http(`${url}/readyz`, undefined, headers)).json.orchestrators;

test("the example orchestrator lists a worker that dials in, follows its capacity, and dispatches by skill", async () => {
  const orchestrator = await exampleOrchestrator();
  const settings = withPuppet({ orchestrators: [{ ...orchestrator.settings, skills: ["puppet"] }] });
  const first = await startWorker({ settings, env });
  await expect.poll(orchestrator.workers).toMatchObject([{ capacity: 4, card: { skills: [{ id: "puppet" }] } }]);
  const [{ workerId }] = await orchestrator.workers();

  const { wait, open } = gate();
  const dispatched = orchestrator.dispatch({ ...puppet(wait), slow: true });
  await expect.poll(orchestrator.workers).toMatchObject([{ capacity: 3 }]);
  open();
  const { task } = await dispatched;
  expect(task.status.state).toBe("TASK_STATE_COMPLETED");
  await expect(first.get(task.id)).rejects.toThrow("no task");
  expect((await orchestrator.dispatch({ skill: "echo" })).error).toContain("No worker");

  await first.worker.close();
  await expect.poll(orchestrator.workers).toEqual([]);
  await startWorker({ settings, env, dataDir: first.dataDir });
  await expect.poll(orchestrator.workers).toMatchObject([{ workerId }]);
});

test("an orchestrator that is down shows in /readyz and the log, and is joined once it is up", async () => {
  const { port, settings, stop } = await exampleOrchestrator();
  await stop();
  const { url, logs, send } = await startWorker({
    settings: withPuppet({ orchestrators: [{ ...settings, name: "main" }] }),
    env,
  });
  await expect
    .poll(() => linksOf(url))
    .toEqual([{ name: "main", kind: "websocket", connected: false, error: expect.stringContaining("ECONNREFUSED") }]);
  expect(await linksOf(url, { authorization: undefined })).toEqual([{ kind: "websocket", connected: false }]);
  expect([(await http(`${url}/readyz`)).status, (await send(puppet())).state]).toEqual([200, "COMPLETED"]);
  expect(logs.join()).toContain("trying again");
  await exampleOrchestrator(port);
  await expect.poll(() => linksOf(url)).toMatchObject([{ connected: true }]);
});

test("a task runs on while the socket is down, and can be subscribed to on the next", async () => {
  const server = new WebSocketServer({ host: "127.0.0.1", port: 0 });
  onTestFinished(() => server.close());
  await once(server, "listening");
  const connections = on(server, "connection");
  const accept = async (firstCall) => {
    const [socket, { headers }] = (await connections.next()).value;
    const messages = on(socket, "message");
    const next = async () => JSON.parse((await messages.next()).value[0]);
    const { id, method } = await next();
    expect([method, socket.protocol, headers.authorization]).toEqual([
      "worker/register",
      "a2a.v1",
      `Bearer ${env.ORCHESTRATOR_TOKEN}`,
    ]);
    for (const body of [{ jsonrpc: "2.0", id, result: null }, firstCall]) socket.send(JSON.stringify(body));
    return { socket, next };
  };
  const { wait, open } = gate();
  const accepting = accept(rpc("SendStreamingMessage", message(puppet(["append", "a"], wait, ["append", "b"]))));
  const orchestrators = [
    { kind: "websocket", url: `ws://127.0.0.1:${server.address().port}`, token_env: "ORCHESTRATOR_TOKEN" },
  ];
  await startWorker({ settings: withPuppet({ orchestrators }), env });
  const first = await accepting;
  const { id } = (await first.next()).result.task;
  first.socket.terminate();

  const { next } = await accept(rpc("SubscribeToTask", { id }));
  const events = [(await next()).result];
  open();
  for (let event = await next(); event.result; event = await next()) events.push(event.result);
  expect(logSeenIn(events)).toBe("ab");
});

test("a registry gets the card, again and again, may call with its token, and is told at shutdown", async () => {
  const registry = await loopbackServer((_seen, response) => response.writeHead(201, { location: "/agents/7" }).end());
  const orchestrators = [
    {
      kind: "http",
      url: `${registry.url}/agents`,
      token_env: "ORCHESTRATOR_TOKEN",
      refresh_seconds: 0.02,
      skills: ["echo"],
    },
  ];
  const { url, worker } = await startWorker({ settings: withPuppet({ orchestrators }), env });
  await expect.poll(() => registry.seen.length).toBeGreaterThan(2);
  expect(registry.seen[0]).toMatchObject({
    method: "POST",
    headers: { authorization: `Bearer ${env.ORCHESTRATOR_TOKEN}` },
    json: { skills: [{ id: "echo" }] },
  });
  expect(registry.seen[0].json.supportedInterfaces[0].url).toBe(`${url}/a2a`);

  const { send } = await connect(url, { token: env.ORCHESTRATOR_TOKEN });
  expect([(await send({ skill: "echo" })).state, (await send(puppet())).state]).toEqual(["COMPLETED", "REJECTED"]);
  await worker.close();
  expect(registry.seen.at(-1)).toMatchObject({ method: "DELETE", url: "/agents/7" });
});

test("a token variable that is not set stops the start, naming it", async () => {
  const orchestrators = [{ kind: "http", url: "http://127.0.0.1:1", token_env: "UNSET" }];
  await expect(startWorker({ settings: { orchestrators } })).rejects.toThrow('"UNSET", which is not set');
});

// A small orchestrator. Workers dial in over WebSocket; it lists their cards and dispatches tasks by skill.
//
//   ORCHESTRATOR_TOKEN=secret node examples/orchestrator.mjs [PORT]
//   curl -H 'Authorization: Bearer secret' http://127.0.0.1:41300/workers
//   curl -H 'Authorization: Bearer secret' http://127.0.0.1:41300/tasks -d '{"skill": "implement-story"}'
import { randomUUID } from "node:crypto";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { WebSocketServer } from "ws";

const token = process.env.ORCHESTRATOR_TOKEN;
if (!token) throw new Error("Set ORCHESTRATOR_TOKEN to the token that workers and callers must send.");
const isAllowed = (request) => request.headers.authorization === `Bearer ${token}`;
const MOST_TRIES = 60;

/** Each has its latest `card` and `capacity`, and `call`, which makes an A2A request to it. */
const workers = new Set();

function welcome(socket) {
  const waiting = new Map();
  const worker = {
    call: (method, params) =>
      new Promise((resolve) => {
        const id = randomUUID();
        waiting.set(id, resolve);
        socket.send(JSON.stringify({ jsonrpc: "2.0", id, method, params }));
      }),
  };
  socket.on("message", (data) => {
    const { id, method, params, ...answer } = JSON.parse(data);
    if (method?.startsWith("worker/")) workers.add(Object.assign(worker, params));
    if (method === "worker/register") socket.send(JSON.stringify({ jsonrpc: "2.0", id, result: {} }));
    else waiting.get(id)?.(answer);
    waiting.delete(id);
  });
  socket.on("error", () => socket.terminate());
  socket.on("close", () => {
    workers.delete(worker);
    for (const resolve of waiting.values()) resolve({ isLost: true });
  });
}

/** If a worker is lost, the same message goes to another. Replicas of one fleet give it the same task. */
async function dispatch(input) {
  const message = { messageId: randomUUID(), role: "ROLE_USER", parts: [{ data: input }] };
  for (let tries = 0; tries < MOST_TRIES; tries++) {
    const able = [...workers].filter(({ card }) => card.skills.some(({ id }) => id === input.skill));
    const [roomiest] = able.sort((a, b) => b.capacity - a.capacity);
    if (!roomiest && tries === 0) return [404, { error: `No worker has the skill ${input.skill}.` }];
    const { result, error, isLost } = (await roomiest?.call("SendMessage", { message })) ?? { isLost: true };
    if (result) return [200, result];
    if (!isLost && error.data?.[0]?.metadata?.retryable !== "true") return [502, { error }];
    await sleep(1000);
  }
  return [503, { error: "No worker took the task." }];
}

async function answer(request) {
  if (!isAllowed(request)) return [401, { error: "Send the token." }];
  if (request.url === "/workers") return [200, [...workers]];
  if (request.url === "/tasks" && request.method === "POST") return dispatch(await json(request));
  return [404, { error: "Try GET /workers or POST /tasks." }];
}

const server = createServer(async (request, response) => {
  const [status, body] = await answer(request).catch((error) => [400, { error: error.message }]);
  response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
});
new WebSocketServer({ server, path: "/workers", verifyClient: ({ req }) => isAllowed(req) }).on("connection", welcome);
server.listen(Number(process.argv[2] ?? 41300), "127.0.0.1", () =>
  console.log(`listening on http://127.0.0.1:${server.address().port}`),
);

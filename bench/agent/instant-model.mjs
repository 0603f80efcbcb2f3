import { once } from "node:events";
import { createServer } from "node:http";

let calls = 0;

/**
 * A Chat Completions server that does as little as it can. `answer(body)` gives a text, a list of `[tool, input]`,
 * or a status to fail with, where 0 drops the connection.
 * Each entry of `log` has the body, when all of it had arrived, and when the reply had been handed to the socket.
 */
export async function instantModel(answer) {
  const log = [];
  const server = createServer((request, response) => {
    const chunks = [];
    request.on("data", (chunk) => chunks.push(chunk));
    request.on("end", async () => {
      const entry = { arrived: performance.now(), body: Buffer.concat(chunks) };
      log.push(entry);
      const reply = await answer(entry.body);
      if (typeof reply === "number") return reply ? response.writeHead(reply).end("{}") : response.destroy();
      const stream = streamOf(reply, entry.body.length);
      entry.answered = performance.now();
      response.writeHead(200, { "content-type": "text/event-stream" }).end(stream);
    });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    url: `http://127.0.0.1:${server.address().port}/v1`,
    log,
    close: () => server.close().closeAllConnections(),
  };
}

function streamOf(reply, requestBytes) {
  const toCall = ([name, input], index) => ({
    index,
    id: `call_${++calls}`,
    function: { name, arguments: JSON.stringify(input) },
  });
  const delta = typeof reply === "string" ? { content: reply } : { content: "Looking.", tool_calls: reply.map(toCall) };
  const usage = { prompt_tokens: Math.ceil(requestBytes / 4), completion_tokens: 20 };
  const chunk = { choices: [{ index: 0, delta, finish_reason: delta.tool_calls ? "tool_calls" : "stop" }], usage };
  return `data: ${JSON.stringify(chunk)}\n\ndata: [DONE]\n\n`;
}

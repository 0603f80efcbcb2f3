import { expect, test } from "vitest";
import { gitRepo } from "./support/git-repo.ts";
import { puppet, withPuppet } from "./support/puppet.ts";
import { http, loopbackServer, message, rpc } from "./support/raw-a2a.ts";
import { call, scriptedModel } from "./support/scripted-model.ts";
import { runCli, startWorker, TOKEN } from "./support/worker.ts";

const TRACE = "0af7651916cd43dd8448eb211c80319c";
const CALLER_SPAN = "b7ad6b7169203331";
const TRACED = { traceparent: `00-${TRACE}-${CALLER_SPAN}-01` };

/** Each span of the trace, as "parent > child". */
function linksIn(collector) {
  const spans = collector.seen
    .flatMap(({ json }) => json.resourceSpans[0].scopeSpans[0].spans)
    .filter(({ traceId }) => traceId === TRACE);
  const nameOf = (id) => spans.find(({ spanId }) => spanId === id)?.name ?? id;
  return spans.map(({ name, parentSpanId }) => `${nameOf(parentSpanId)} > ${name}`);
}

async function workerThatRunsACommand(env = {}) {
  const model = await scriptedModel([call("bash", { command: "echo audited; exit 3" }), "Done."]);
  const { root } = gitRepo({ "a.ts": "export const a = 1;\n" });
  return startWorker({ root, settings: withPuppet(model.settings), env });
}

test("metrics count tasks, tokens, tools, commands and language servers", async () => {
  const { url, send } = await workerThatRunsACommand();
  await send("Run it.");
  await send({ skill: "navigate-code", operation: "definition", symbol: "a" });
  await send({ skill: "a name that a client made up" });
  const { text, headers } = await http(`${url}/metrics`);
  expect(headers["content-type"]).toContain("version=0.0.4");
  expect(text.split("\n")).toEqual(
    expect.arrayContaining([
      'codetether_tasks{state="completed"} 2',
      'codetether_tasks{state="submitted"} 0',
      'codetether_tasks_ended_total{skill="assist",state="completed"} 1',
      'codetether_tasks_ended_total{skill="unknown",state="rejected"} 1',
      'codetether_steps_total{kind="model",name="scripted/model",outcome="ok"} 2',
      'codetether_steps_total{kind="command",name="bash",outcome="failed"} 1',
      'codetether_unpriced_calls_total{model="scripted/model"} 2',
      "codetether_slots_free 4",
      expect.stringMatching(/^codetether_tokens_total\{model="scripted\/model",type="input"\} [1-9]/),
      expect.stringMatching(/^codetether_language_server_starts_total\{.*\} 1/),
    ]),
  );
});

test("spans run from the caller's traceparent through model and tool calls", async () => {
  const collector = await loopbackServer((_seen, response) => response.end("{}"));
  const { url, worker } = await workerThatRunsACommand({ OTEL_EXPORTER_OTLP_ENDPOINT: collector.url });
  await http(`${url}/a2a`, rpc("SendMessage", message({}, { parts: [{ text: "Run it." }] })), TRACED);
  await worker.close();

  expect(collector.seen[0].url).toBe("/v1/traces");
  expect(linksIn(collector)).toEqual(
    expect.arrayContaining([
      `${CALLER_SPAN} > task assist`,
      "task assist > model scripted/model",
      "task assist > tool bash",
      "tool bash > command bash",
    ]),
  );
});

test("a trace goes on through a handoff, into the peer's task", async () => {
  const collector = await loopbackServer((_seen, response) => response.end("{}"));
  const env = { OTEL_EXPORTER_OTLP_ENDPOINT: collector.url, PEER: TOKEN };
  const peer = await startWorker({ settings: withPuppet(), env });
  const peers = { other: { url: peer.url, token_env: "PEER", skills: ["puppet"] } };
  const { url, worker } = await startWorker({ settings: { peers }, env });
  await http(`${url}/a2a`, rpc("SendMessage", message({}, { parts: [{ data: puppet() }] })), TRACED);
  await Promise.all([worker.close(), peer.worker.close()]);
  expect(linksIn(collector)).toEqual(
    expect.arrayContaining([
      `${CALLER_SPAN} > task puppet`,
      "task puppet > handoff other",
      "handoff other > task puppet",
    ]),
  );
});

test("the audit trail has who asked for what, and each command that ran", async () => {
  const { send, dataDir } = await workerThatRunsACommand();
  const { id } = await send("Run it.");
  for (const which of [[id], []]) {
    const lines = JSON.parse((await runCli(["audit", ...which, "--json", "--data-dir", dataDir])).stdout);
    expect(lines.filter(({ task }) => task === id)).toMatchObject([
      { client: "operator", event: "asked", detail: { skill: "assist", text: "Run it." } },
      { event: "ran", detail: { command: "echo audited; exit 3", exitCode: 3, network: false } },
      { event: "ended", detail: { state: "COMPLETED" } },
    ]);
  }
});

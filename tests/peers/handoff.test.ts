import { generateKeyPairSync } from "node:crypto";
import { once } from "node:events";
import { join } from "node:path";
import { AgentCard, Task, TaskArtifactUpdateEvent, TaskStatusUpdateEvent } from "@a2a-js/sdk";
import { AgentEvent, DefaultRequestHandler, InMemoryTaskStore } from "@a2a-js/sdk/server";
import { jsonRpcHandler, UserBuilder } from "@a2a-js/sdk/server/express";
import express from "express";
import { expect, onTestFinished, test, vi } from "vitest";
import { freePort } from "../support/free-port.mjs";
import { gitRepo } from "../support/git-repo.ts";
import { gate, logOf, puppet, withPuppet } from "../support/puppet.ts";
import { call, scriptedModel } from "../support/scripted-model.ts";
import { prdOf, SHELL_PROJECT, story, storyRig } from "../support/stories.ts";
import { tempFolder } from "../support/temp-folder.ts";
import { all, runCli, spawnWorker, startWorker, TOKEN } from "../support/worker.ts";

const env = { PEER_TOKEN: TOKEN };
const peerAt = (url, more = {}) => ({ peers: { other: { url, token_env: "PEER_TOKEN", ...more } } });
const gated = { workspaces: { app: { gates: { test: "sh run-tests.sh" } } } };
const statesOf = async ({ worker }) =>
  (await worker.store.tasks.counts()).map(({ state, total }) => `${total} ${state}`);
const newFile = (path, line) =>
  `diff --git a/${path} b/${path}\nnew file mode 100644\n--- /dev/null\n+++ b/${path}\n@@ -0,0 +1 @@\n+${line}\n`;

async function pair() {
  const peer = await startWorker({ settings: withPuppet() });
  const setup = { settings: peerAt(peer.url, { skills: ["puppet"] }), env };
  return { peer, setup };
}

test("a routed skill brings back the peer's progress, artifacts, questions and result, and takes follow-ups out", async () => {
  const { stream, reply, start, get, until } = await startWorker((await pair()).setup);
  const events = await all(
    stream(puppet(["progress", "half"], ["append", "a"], ["ask", "Which?"], ["ask", "Which?"], ["followUp"])),
  );
  expect(events.flatMap((event) => event.statusUpdate?.status.message?.parts[0].text ?? [])).toEqual([
    "other: half",
    "Which?",
  ]);
  const { id } = events[0].task;
  expect((await reply(id, "one")).state).toBe("INPUT_REQUIRED");
  await start("two", { taskId: id });
  await expect.poll(async () => logOf(await get(id))).toContain("two");
  await start("three", { taskId: id });
  const done = await until(id, "COMPLETED");
  expect([logOf(done), done.text, done.data.handoff.peer]).toEqual(["aone;two;three;", "done", "other"]);
});

test("a cancel goes out to the peer", async () => {
  const { peer, setup } = await pair();
  const { start, get, cancel } = await startWorker(setup);
  const { id } = await start(puppet(["append", "a"], gate().wait));
  await expect.poll(async () => logOf(await get(id))).toBe("a");
  await cancel(id);
  await expect.poll(() => statesOf(peer)).toEqual(["1 CANCELED"]);
});

test.each(["the next worker", "a command"])(
  "a cancel by %s reaches the peer though no worker runs the task",
  async (by) => {
    const { peer, setup } = await pair();
    const first = await spawnWorker(setup);
    const { id } = await first.send(puppet(["ask", "Which?"]));
    await first.kill();
    if (by === "a command")
      expect((await runCli(["tasks", "cancel", id, "--config", first.config], { env })).code).toBe(0);
    else await (await startWorker({ ...setup, dataDir: first.dataDir })).cancel(id);
    await expect.poll(() => statesOf(peer)).toEqual(["1 CANCELED"]);
  },
);

test.each(["known", "lost"])("a cancel waits for a peer that is down, with its task's id %s", async (remoteId) => {
  const settings = withPuppet({ server: { port: await freePort() } });
  const peer = await startWorker({ settings });
  const { worker, send, cancel, logs } = await startWorker({ settings: peerAt(peer.url, { skills: ["puppet"] }), env });
  const { id } = await send(puppet(["ask", "Which?"]));
  if (remoteId === "lost") await worker.store.db.updateTable("handoffs").set({ remote_id: null }).execute();
  await peer.worker.close();
  await cancel(id);
  await expect.poll(() => logs.join()).toContain("Can't cancel its work at the peer other");
  const back = await startWorker({ settings, dataDir: peer.dataDir });
  await expect.poll(() => statesOf(back)).toEqual(["1 CANCELED"]);
  await expect.poll(() => worker.services.handoffs.store.abandoned("other", 0)).toEqual([]);
});

test("a cancel catches up with a message that was still on its way to the peer", async () => {
  let [hasArrived, accept] = [false, () => {}];
  const accepting = new Promise<void>((resolve) => (accept = resolve));
  const slow = {
    id: "slow",
    description: "",
    async missing(input) {
      if (!input) return;
      hasArrived = true;
      await accepting;
    },
    run: (task) => task.ask("?"),
  };
  const peer = await startWorker({ skills: [slow] });
  const { worker, start, cancel } = await startWorker({ settings: peerAt(peer.url, { skills: ["slow"] }), env });
  const find = vi.spyOn(worker.services.handoffs, "find");
  const { id } = await start({ skill: "slow" });
  await expect.poll(() => hasArrived).toBe(true);
  await cancel(id);
  await expect.poll(() => find.mock.settledResults).toContainEqual({ type: "fulfilled", value: undefined });
  accept();
  await expect.poll(() => statesOf(peer)).toEqual(["1 CANCELED"]);
});

test("a large request and a large reply reach the peer whole, as text", async () => {
  const measure = {
    id: "measure",
    description: "",
    run: async (task) => ({ text: `${task.text.length} ${(await task.ask("More?")).text.length}` }),
  };
  const peer = await startWorker({ skills: [measure] });
  const { send, reply } = await startWorker({ settings: peerAt(peer.url, { skills: ["measure"] }), env });
  const text = "x".repeat(1_100_000);
  const { id } = await send([{ data: { skill: "measure" } }, { text }]);
  expect((await reply(id, [{ text: "See:" }, { text }])).text).toBe("1100000 1100005");
});

test("after a kill the worker attaches to the peer's task again, and does not send it twice", async () => {
  const { peer, setup } = await pair();
  const first = await spawnWorker(setup);
  const { wait, open } = gate();
  const { id } = await first.start(puppet(["append", "a"], wait, ["append", "b"]));
  await expect.poll(async () => logOf(await first.get(id))).toBe("a");
  await first.kill();
  open();
  const second = await startWorker({ ...setup, dataDir: first.dataDir });
  expect(logOf(await second.until(id, "COMPLETED"))).toBe("ab");
  expect(await statesOf(peer)).toEqual(["1 COMPLETED"]);
});

test("a hop count stops a loop", async () => {
  const port = await freePort();
  const worker = await startWorker({
    settings: { server: { port }, ...peerAt(`http://127.0.0.1:${port}`, { skills: ["round"] }) },
    env,
  });
  expect((await worker.send({ skill: "round" })).reason).toContain("looks like a loop");
  expect(await statesOf(worker)).toEqual(["5 REJECTED"]);
});

test("the caller's token is not passed on, and a card must carry the signature that the settings ask for", async () => {
  const pem = (key) => key.export({ type: key.type === "public" ? "spki" : "pkcs8", format: "pem" });
  const [right, wrong] = [1, 2].map(() => generateKeyPairSync("ed25519"));
  const folder = tempFolder({ key: pem(right.privateKey), right: pem(right.publicKey), wrong: pem(wrong.publicKey) });
  const { url } = await startWorker({ settings: withPuppet({ card: { signing_key_file: join(folder, "key") } }) });
  const outcome = async (more) => {
    const task = await (await startWorker({ settings: peerAt(url, { skills: ["puppet"], ...more }), env })).send(
      puppet(),
    );
    return task.reason || task.state;
  };
  expect(await outcome({ token_env: undefined })).toContain("refused this worker (401)");
  expect(await outcome({ card_keys: [join(folder, "wrong")] })).toContain("not signed");
  expect(await outcome({ card_keys: [join(folder, "wrong"), join(folder, "right")] })).toBe("COMPLETED");
});

test("a peer's stories are verified here before they count as passed", async () => {
  const peer = await storyRig(prdOf([story("A")]));
  const { root, git } = gitRepo({});
  git("pull", "-q", "--rebase", peer.root, "main");
  const { send } = await startWorker({
    root,
    settings: { ...gated, ...peerAt(peer.url, { skills: ["implement-story"] }) },
    env,
  });
  const { data, reason } = await send({ skill: "implement-story", prd: "prd.json" });
  expect(data.handoff.verification, reason).toMatchObject({ ok: true, proof: "tested" });
  expect(git("show", `${data.branch}:src/A.txt`)).toBe("A");
});

test.each([
  ["a red gate", newFile("tests/new.sh", "false"), "failed on a clean checkout"],
  ["no test", newFile("src/new.txt", "new"), "No test fails without"],
  ["a patch that is not one", "nonsense", "does not apply"],
  ["no patch", undefined, "sent no patch"],
])("a peer that says passed, with %s, is overruled", async (_case, diff, cause) => {
  const liar = {
    id: "lie",
    description: "",
    run: async () => ({ text: "All passed.", data: { diff, stories: [{ id: "A", status: "passed" }] } }),
  };
  const peer = await startWorker({ skills: [liar] });
  const { root, git } = gitRepo(SHELL_PROJECT);
  const { send } = await startWorker({ root, settings: { ...gated, ...peerAt(peer.url, { skills: ["lie"] }) }, env });
  expect(await send({ skill: "lie" })).toMatchObject({
    state: "FAILED",
    reason: expect.stringContaining(cause),
    data: { stories: [{ status: "failed" }] },
  });
  expect(git("branch", "--list", "codetether/*")).toBe("");
});

test("the agent's tool sends the work so far, and the peer's patch joins it", async () => {
  const received = [];
  const helper = {
    id: "helper",
    description: "",
    async run(task) {
      received.push(...task.parts);
      return { text: "Added a test.", data: { diff: newFile("tests/mine.sh", "grep -q mine src/mine.txt") } };
    },
  };
  const peer = await startWorker({ skills: [helper] });
  const model = await scriptedModel([
    call("bash", { command: "echo mine > src/mine.txt" }),
    call("handoff", { peer: "other" }),
    call("handoff", { peer: "other", skill: "helper", text: "Test my file." }),
    "Done.",
  ]);
  const { send } = await startWorker({
    root: gitRepo(SHELL_PROJECT).root,
    settings: { ...model.settings, ...gated, ...peerAt(peer.url) },
    env,
  });
  expect((await send("Add a file.")).data.files).toEqual(["src/mine.txt", "tests/mine.sh"]);
  expect(model.requests.slice(2).map(({ last }) => last)).toEqual([
    expect.stringContaining("- helper"),
    expect.stringContaining("now in your workspace"),
  ]);
  expect(received).toContainEqual(
    expect.objectContaining({ filename: "work.patch", text: expect.stringContaining("+mine") }),
  );
});

test("a peer that goes on with the work so far has the last word on its files, and the model is told which", async () => {
  const diff = newFile("src/mine.txt", "mine and theirs") + newFile("src/same.txt", "same");
  const peer = await startWorker({
    skills: [{ id: "helper", description: "", run: async () => ({ data: { diff } }) }],
  });
  const model = await scriptedModel([
    call("bash", { command: "echo mine > src/mine.txt; echo same > src/same.txt; echo kept > src/kept.txt" }),
    call("handoff", { peer: "other", skill: "helper" }),
    "Done.",
  ]);
  const { root, git } = gitRepo(SHELL_PROJECT);
  const { send } = await startWorker({ root, settings: { ...model.settings, ...gated, ...peerAt(peer.url) }, env });
  const { data } = await send("Add files.");
  expect(data.files).toEqual(["src/kept.txt", "src/mine.txt", "src/same.txt"]);
  expect(git("show", `${data.branch}:src/mine.txt`)).toBe("mine and theirs");
  expect(model.requests[2].last).toMatch(/^Its patch passed.*still in: src\/mine\.txt\.\n/);
});

test.each(["1.0", "0.3"])(
  "the stock SDK's server on %s can be a peer, whatever host its card names",
  async (protocolVersion) => {
    const executor = {
      async execute({ taskId, contextId, userMessage, task }, bus) {
        const status = (state, text) =>
          bus.publish(
            AgentEvent.statusUpdate(
              TaskStatusUpdateEvent.fromJSON({
                taskId,
                contextId,
                status: { state, message: { messageId: crypto.randomUUID(), role: "ROLE_AGENT", parts: [{ text }] } },
              }),
            ),
          );
        bus.publish(
          AgentEvent.task(task ?? Task.fromJSON({ id: taskId, contextId, status: { state: "TASK_STATE_SUBMITTED" } })),
        );
        if (!task) return status("TASK_STATE_INPUT_REQUIRED", "Name?");
        const artifact = { artifactId: "greeting", parts: [{ text: `Hello, ${userMessage.parts[0].content.value}` }] };
        bus.publish(AgentEvent.artifactUpdate(TaskArtifactUpdateEvent.fromJSON({ taskId, contextId, artifact })));
        status("TASK_STATE_COMPLETED", "Done");
      },
      async cancelTask() {},
    };
    const endpoint = "http://127.0.0.1:1/rpc";
    const common = {
      name: "stock",
      description: "",
      version: "1",
      capabilities: { streaming: true },
      skills: [],
      defaultInputModes: [],
      defaultOutputModes: [],
    };
    const current = {
      ...common,
      supportedInterfaces: [{ url: endpoint, protocolBinding: "JSONRPC", protocolVersion }],
    };
    const requestHandler = new DefaultRequestHandler(AgentCard.fromJSON(current), new InMemoryTaskStore(), executor);
    const server = express()
      .get("/.well-known/agent-card.json", (_request, response) =>
        response.json(protocolVersion === "1.0" ? current : { ...common, url: endpoint, protocolVersion: "0.3.0" }),
      )
      .use(
        "/rpc",
        jsonRpcHandler({ requestHandler, userBuilder: UserBuilder.noAuthentication, legacyCompat: { enabled: true } }),
      )
      .listen(0, "127.0.0.1");
    onTestFinished(() => server.close().closeAllConnections());
    await once(server, "listening");

    const { send, reply } = await startWorker({ settings: peerAt(`http://127.0.0.1:${server.address().port}`), env });
    const asked = await send({ skill: "handoff", peer: "other", text: "Greet me." });
    expect(asked.reason).toBe("Name?");
    const done = await reply(asked.id, "Ada");
    expect([done.state, done.text, done.artifact("greeting")]).toEqual([
      "COMPLETED",
      "Hello, Ada",
      [{ text: "Hello, Ada" }],
    ]);
  },
);

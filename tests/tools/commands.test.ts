import { randomUUID } from "node:crypto";
import { describe, expect, test } from "vitest";
import { assistRig, play, processesWith, scene } from "../support/assist.ts";
import { call, silence } from "../support/scripted-model.ts";
import { site } from "../support/site.ts";
import { toolRig } from "../support/tools.ts";
import { spawnWorker, startWorker } from "../support/worker.ts";

const bash = (command: string, more = {}) => call("bash", { command, ...more });
const sleeper = (mark: string) => `(exec -a ${mark}-"child" sleep 600)`;

test("a command has no stdin, shows its exit code, and is killed with its children at its timeout", async () => {
  const mark = randomUUID();
  const { turn } = await toolRig();
  const told = await turn(
    bash("cat; echo out; echo ModuleNotFoundError >&2; exit 3"),
    bash(`${sleeper(mark)} & wait`, { timeout_seconds: 0.2 }),
  );
  expect(told).toEqual(["out\nModuleNotFoundError\n[exit code 3]", expect.stringContaining("Timed out")]);
  await expect.poll(() => processesWith(mark)).toBe(0);
});

test("background jobs are read, waited for and killed, and end with the run", async () => {
  const mark = randomUUID();
  const { turn } = await toolRig();
  const job = (command: string) => bash(command, { background: true });
  const jobs = [job("echo hi; exit 2"), job("sleep 600"), job(sleeper(mark))];
  const told = await turn(...jobs, call("job_output", { id: 1, wait_seconds: 50 }), call("job_kill", { id: 2 }));
  expect(told.slice(3)).toEqual(["hi\n[job 1: exit code 2]", "(no new output)\n[job 2: killed]"]);
  await expect.poll(() => processesWith(mark)).toBe(0);
});

describe.each(["auto", "none"])("with sandbox = %s, no process outlives", (sandbox) => {
  test.each(["a cancelled task", "a killed worker"])("%s", async (ending) => {
    const mark = randomUUID();
    const { setup } = await scene([bash(`${sleeper(mark)} & wait`, { background: true }), silence], {
      settings: { sandbox },
    });
    const worker = await (ending === "a killed worker" ? spawnWorker : startWorker)(setup);
    const { id } = await worker.start("Go.");
    await expect.poll(() => processesWith(`${mark}-child`), { timeout: 20_000 }).toBe(1);
    await (ending === "a killed worker" ? worker.kill() : worker.cancel(id));
    await expect.poll(() => processesWith(mark), { timeout: 20_000 }).toBe(0);
  });
});

describe("network", () => {
  const fetching = (url: string) => `node -e 'fetch("${url}").then((r) => r.text()).then(console.log)'`;
  const asking = (url: string) => call("request_network", { reason: "I need it.", command: fetching(url) });

  test("simply fails, with a hint", async () => {
    const { url, requests } = await site({ "/": "reached" });
    const { told } = await play([bash(fetching(url))]);
    expect(told[0]).toContain("call request_network");
    expect(requests).toEqual([]);
  });

  test("asking for it pauses the task with the command, holds no slot, and only a plain yes allows it", async () => {
    const { url, requests } = await site({ "/": "reached" });
    const script = [asking(url), "Another task.", { text: "Please?", ...asking(url) }, ({ last }) => last];
    const { send, reply, model } = await assistRig(script, { settings: { worker: { concurrency: 1 } } });
    const { id, state, reason } = await send("Go.");
    expect([state, reason]).toEqual(["INPUT_REQUIRED", expect.stringContaining(`\n${fetching(url)}\n`)]);
    expect((await send("Meanwhile.")).state).toBe("COMPLETED");
    expect((await reply(id, "yes, but not that")).state).toBe("INPUT_REQUIRED");
    expect([model.requests[2].last, requests]).toEqual([expect.stringContaining("refused"), []]);
    expect((await reply(id, "Yes.")).text).toMatch(/^reached\n/);
  });

  test("the pause survives a killed worker, and an earlier yes does not answer a later request", async () => {
    const { url, requests } = await site({ "/": "reached" });
    const both = { calls: [...asking(url).calls, ...asking(url).calls] };
    const { setup } = await scene([both, ({ last }) => last]);
    const first = await spawnWorker(setup);
    const { id } = await first.send("Go.");
    expect((await first.reply(id, "yes")).state).toBe("INPUT_REQUIRED");
    await first.kill();
    const second = await startWorker({ ...setup, dataDir: first.dataDir });
    expect((await second.reply(id, "no")).text).toMatch(/^reached\n.*refused/s);
    expect(requests).toHaveLength(1);
  });

  test("with no command, it reruns setup on the changed manifest, and later commands have what it installed", async () => {
    const setup = "mkdir -p node_modules/dep && cp package.json node_modules/dep/seen";
    const changed = call("write", { path: "package.json", content: '{"changed":1}' });
    const script = [
      changed,
      call("request_network", { reason: "New dependency." }),
      bash("cat node_modules/dep/seen"),
      ({ last }) => last,
    ];
    const files = { "package.json": "{}", ".gitignore": "node_modules\n" };
    const { send, reply } = await assistRig(script, { files, settings: { workspaces: { app: { setup } } } });
    const { id, reason } = await send("Go.");
    expect(reason).toContain(setup);
    expect((await reply(id, { approve: true })).data).toMatchObject({
      answer: '{"changed":1}',
      files: ["package.json"],
    });
  });
});

test("the model asks its caller, and shows its to-do list", async () => {
  const items = [{ text: "Ask", status: "doing" }];
  const { stream, reply } = await assistRig([
    call("todo", { items }),
    call("ask_caller", { question: "Which?" }),
    ({ last }) => last,
  ]);
  const updates = [];
  for await (const { statusUpdate } of stream("Go.")) {
    if (statusUpdate) updates.push(statusUpdate);
    if (statusUpdate?.status.state === "TASK_STATE_INPUT_REQUIRED") break;
  }
  expect(JSON.stringify(updates)).toMatch(/\[>\] Ask.*Which\?/);
  expect((await reply(updates[0].taskId, "The left.")).text).toBe("The left.");
});

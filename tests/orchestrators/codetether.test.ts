import { expect, test } from "vitest";
import { gate, puppet, withPuppet } from "../support/puppet.ts";
import { loopbackServer } from "../support/raw-a2a.ts";
import { spawnWorker, startWorker } from "../support/worker.ts";

/** The CodeTether server's side of its worker protocol. */
async function codetetherServer() {
  const tasks = new Map();
  const streams = new Set();
  const state = { isDown: false, dropsClaimAnswer: false };
  const announce = ({ id, priority }) => {
    for (const stream of streams) stream.write(`event: task_available\ndata: ${JSON.stringify({ id, priority })}\n\n`);
  };
  const { url, seen } = await loopbackServer(({ url: target, json, headers }, response) => {
    const path = target.split("?")[0];
    const task = tasks.get(json?.task_id ?? path.split("/")[4]);
    const worker = headers["x-worker-id"];
    if (state.isDown) return 503;
    if (path === "/v1/worker/tasks/stream")
      return streams.add(response.writeHead(200)) && response.write("event: connected\ndata: {}\n\n");
    if (path === "/v1/agent/tasks")
      return response.end(JSON.stringify([...tasks.values()].filter(({ status }) => status === "pending")));
    if (path === "/v1/worker/tasks/claim") {
      if (task.status !== "pending") return 409;
      Object.assign(task, { status: "running", worker_id: worker, claims: task.claims + 1 });
      return state.dropsClaimAnswer ? response.destroy() : 200;
    }
    if (path === "/v1/worker/tasks/release")
      return task.status === "running" && task.worker_id === worker ? Object.assign(task, json) && 200 : 404;
    if (path.endsWith("/output")) task.output += json.output;
    return task && !json ? response.end(JSON.stringify(task)) : 200;
  });
  function add(input, more = {}) {
    const task = {
      id: `task-${tasks.size}`,
      prompt: "Do it.",
      metadata: { skill: "puppet", input: { steps: input.steps } },
      codebase_id: "their-app",
      status: "pending",
      output: "",
      claims: 0,
      ...more,
    };
    announce(tasks.set(task.id, task).get(task.id));
    return task;
  }
  const orchestrators = [{ kind: "codetether", url, refresh_seconds: 0.1, codebases: { "their-app": "app" } }];
  return { add, seen, state, settings: withPuppet({ orchestrators, worker: { concurrency: 1 } }) };
}

test("it claims only what it has room for, the most urgent first, and reports output and results", async () => {
  const { add, seen, settings } = await codetetherServer();
  await startWorker({ settings });
  const { wait, open } = gate();
  const first = add(puppet(["progress", "half"], wait));
  await expect.poll(() => first.output).toBe("half\n");
  const [failing, urgent, foreign] = [
    add(puppet(["fail", "no luck"])),
    add(puppet(), { priority: 5 }),
    add(puppet(), { codebase_id: "other" }),
  ];
  const announcedAt = seen.length;
  const beatsSince = () => seen.slice(announcedAt).filter(({ json }) => json?.active_task_count === 1).length;
  await expect.poll(beatsSince).toBeGreaterThan(2);
  expect([failing.status, urgent.status]).toEqual(["pending", "pending"]);

  open();
  await expect
    .poll(() => [first, failing, urgent])
    .toMatchObject([
      { status: "completed", result: "done" },
      { status: "failed", error: "no luck" },
      { status: "completed" },
    ]);
  expect(seen.filter(({ url }) => url.endsWith("/claim")).map(({ json }) => json.task_id)).toEqual([
    first.id,
    urgent.id,
    failing.id,
  ]);
  expect([foreign.status, seen[0].json.workspaces]).toEqual(["pending", ["app", "their-app"]]);
});

test("a result is delivered although the orchestrator was down, forgot the claim, and the worker was killed", async () => {
  const { add, state, settings } = await codetetherServer();
  const { wait, open } = gate();
  const task = add(puppet(["progress", "half"], wait));
  const first = await spawnWorker({ settings });
  await expect.poll(() => task.output).toBe("half\n");
  state.isDown = true;
  open();
  await expect.poll(() => first.output.stderr).toContain("taken up again");
  await first.kill();

  Object.assign(task, { status: "pending", worker_id: null });
  state.isDown = false;
  const { worker } = await startWorker({ settings, dataDir: first.dataDir });
  await expect.poll(() => task).toMatchObject({ status: "completed", result: "done", output: "half\n" });
  expect(await worker.store.tasks.counts()).toMatchObject([{ state: "COMPLETED", total: 1 }]);
});

test("a claim whose answer is lost still runs, and a task that the orchestrator cancels is canceled", async () => {
  const { add, state, settings } = await codetetherServer();
  state.dropsClaimAnswer = true;
  const task = add(puppet(["progress", "half"], gate().wait));
  const { worker } = await startWorker({ settings });
  await expect.poll(() => task.output).toBe("half\n");
  task.status = "cancelled";
  await expect.poll(() => worker.store.tasks.counts()).toMatchObject([{ state: "CANCELED", total: 1 }]);
});

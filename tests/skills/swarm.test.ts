import fc from "fast-check";
import { expect, test, vi } from "vitest";
import { inOrder, subtasks } from "../../src/skills/swarm/subtasks.ts";
import { assistRig } from "../support/assist.ts";
import { call, type SeenRequest, silence } from "../support/scripted-model.ts";
import { startWorker } from "../support/worker.ts";

const writer = (id: string, ...dependsOn: string[]) => ({ id, prompt: "Do it.", writes: true, dependsOn });
const write = (path: string, content = path) => call("write", { path, content });
const memberOf = ({ prompt }: SeenRequest) => /Your subtask, "(\w+)"/.exec(prompt)?.[1];

/** Each member follows its own list. A member with none writes a file of its own name. */
const swarmOf =
  (lists = {}, others = (_request: SeenRequest): unknown => "Combined.") =>
  (request: SeenRequest) => {
    const id = memberOf(request);
    if (!id) return others(request);
    const reply = (lists[id] ?? [write(id)])[request.step] ?? `${id} is done`;
    return typeof reply === "function" ? reply(request) : reply;
  };
const statuses = ({ data }) => data.subtasks.map(({ id, status }) => `${id} ${status}`);

test("a model splits the job, writers work at once and apart, and a dependent sees their work", async () => {
  const plan = [writer("a"), writer("b"), { id: "check", prompt: "Look.", dependsOn: ["a", "b"] }];
  const plans = [call("submit", { subtasks: [writer("a", "a")] }), call("submit", { subtasks: plan })];
  let started = 0;
  const meet = (path: string) => async () => {
    started++;
    await vi.waitUntil(() => started === 2, { timeout: 20_000 });
    return write(path);
  };
  const look = [call("glob", { pattern: "*" }), ({ last }) => `saw ${last}`];
  const script = swarmOf({ a: [meet("a")], b: [meet("b")], check: look }, ({ tools, step }) =>
    tools.includes("submit") ? plans[step] : "Combined.",
  );
  const { send, repo, model } = await assistRig(script, { files: { start: "" } });
  const task = await send({ skill: "swarm", text: "Make a and b." });

  expect(model.requests[1].last).toContain("a cycle");
  expect(task).toMatchObject({ state: "COMPLETED", data: { answer: "Combined.", files: ["a", "b"] } });
  expect(task.data.subtasks[2].report).toBe("saw a\nb\nstart");
  const check = model.requests.find((request) => memberOf(request) === "check");
  expect(check.prompt).toMatch(/Make a and b.*a is done.*b is done/s);
  expect(check.tools).not.toContain("write");
  expect(repo.git("rev-list", "--count", `main..${task.data.branch}`)).toBe("2");
  expect(task.data.usage.calls).toBe(model.requests.length);
});

test("failures are reported, and sink only what depends on them", async () => {
  const lists = {
    broken: [write("junk"), { error: { status: 400 } }],
    quits: [write("junk"), call("give_up", { reason: "No way." })],
  };
  const { send } = await assistRig(swarmOf(lists), { settings: { worker: { concurrency: 1 } } });
  const task = await send({
    skill: "swarm",
    subtasks: [writer("after", "broken"), writer("broken"), writer("quits"), writer("fine")],
  });
  expect(statuses(task)).toEqual(["after blocked", "broken failed", "quits failed", "fine done"]);
  expect(task).toMatchObject({ state: "FAILED", data: { files: ["fine"] } });
  expect(task.text).toContain("- quits: failed. No way.");
});

test("a writer whose change conflicts makes it again on top of the other's", async () => {
  const merged = vi.fn(() => "Seen.");
  const late = async () => {
    await vi.waitUntil(() => merged.mock.calls.length > 0, { timeout: 20_000 });
    return write("a.txt", "second\n");
  };
  const again = ({ last }) =>
    call("bash", { command: /conflicts.*\+second/s.test(last) ? "echo second >> a.txt" : "false" });
  const lists = {
    first: [write("a.txt", "first\n")],
    second: [late, "Done.", again],
    next: [merged],
  };
  const { send, repo } = await assistRig(swarmOf(lists));
  const task = await send({ skill: "swarm", subtasks: [writer("first"), writer("second"), writer("next", "first")] });
  expect(task.state).toBe("COMPLETED");
  expect(repo.git("show", `${task.data.branch}:a.txt`)).toBe("first\nsecond");
});

test("members share one budget", async () => {
  const { send, model } = await assistRig(({ step }) => call("read", { path: String(step) }), {
    settings: { budget: { steps: 7 } },
  });
  const task = await send({ skill: "swarm", subtasks: ["a", "b", "c"].map((id) => ({ id, prompt: "Look." })) });
  expect(statuses(task)).toEqual(["a failed", "b failed", "c failed"]);
  expect(model.requests).toHaveLength(7);
});

test("after a restart, nothing that was done is done again", async () => {
  let stalls = true;
  const script = swarmOf({ b: [write("b"), (request) => (stalls ? silence(request) : "Done.")] });
  const { start, worker, setup, dataDir, model } = await assistRig(script);
  const { id } = await start({ skill: "swarm", subtasks: [writer("a"), writer("b", "a")] });
  await expect.poll(() => model.requests.length, { timeout: 20_000 }).toBe(4);
  await worker.close(AbortSignal.abort());
  stalls = false;
  const task = await (await startWorker({ ...setup, dataDir })).until(id, "COMPLETED");
  expect(task.data.files).toEqual(["a", "b"]);
  expect(model.requests.slice(4).map(memberOf)).toEqual(["b", undefined]);
});

test("called by assist, it builds on assist's work and leaves its own there", async () => {
  const delegate = call("skill", { id: "swarm", input: { subtasks: [writer("a"), writer("b")] } });
  const script = swarmOf(
    { a: [call("bash", { command: "cp mine a" })] },
    ({ step }) => [write("mine"), delegate, "Done."][step],
  );
  const { send, repo } = await assistRig(script, { settings: { worker: { concurrency: 1 } } });
  const { data } = await send("Go.");
  expect(data).toMatchObject({ files: ["a", "b", "mine"], usage: { calls: 7 } });
  expect(repo.git("branch").split("\n")).toHaveLength(2);
});

test("subtasks are accepted exactly when they can be put in order", () => {
  const graphs = fc.array(fc.uniqueArray(fc.nat(5), { maxLength: 2 }), { minLength: 6, maxLength: 6 });
  const check = (edges: number[][]) => {
    const list = edges.map((needs, id) => writer(String(id), ...needs.map(String)));
    const loops = (id: number, path: number[]) =>
      path.includes(id) || edges[id].some((next) => loops(next, [...path, id]));
    expect(subtasks.safeParse(list).success).toBe(!edges.some((_, id) => loops(id, [])));
    const order = inOrder(list).map(({ id }) => id);
    for (const [place, { dependsOn }] of inOrder(list).entries())
      expect(order.slice(0, place)).toEqual(expect.arrayContaining(dependsOn));
  };
  fc.assert(fc.property(graphs, check), { seed: 4, numRuns: 500 });
});

import { describe, expect, test, vi } from "vitest";
import * as z from "zod";
import { budgetFor } from "../../src/agent/task-budget.ts";
import { defineTool, FatalToolError } from "../../src/agent/tool.ts";
import { Interrupted } from "../../src/base/errors.ts";
import { agentRig, bareTask } from "../support/agent.ts";
import { APIS, call, silence, together } from "../support/scripted-model.ts";

function roleWith(run = async ({ text }, _context) => `echo ${text}`, flags = {}) {
  const echo = defineTool({
    name: "echo",
    description: "Echoes.",
    input: z.object({ text: z.string() }),
    run,
    ...flags,
  });
  return { name: "test", prompt: "You are a test.", tools: [echo] };
}
const echo = (text: unknown) => call("echo", { text: String(text) });
const endless = ({ step }) => echo(step);

describe.each(APIS)("%s", (api) => {
  test("every call is answered, in order, however it is wrong", async () => {
    const calls = together(echo("a"), call("ecko"), call("echo", "{oops"), call("echo", { text: 1 }), echo("b"));
    const { run, model } = await agentRig([{ thinking: "hm", ...calls }, "Done."], { api });
    expect(await run({ role: roleWith() })).toMatchObject({ status: "done", text: "Done." });
    expect(model.requests[1].last).toMatch(
      /^echo a\n.*nearest is "echo".*\n.*not a JSON object.*\n.*\ntext: .*\necho b$/,
    );
  });

  test("a call that the output limit cut off is never run", async () => {
    const stop = { anthropic: "max_tokens", "openai-chat": "length", "openai-responses": "max_output_tokens" }[api];
    const tool = vi.fn();
    const { run, model } = await agentRig([{ ...call("echo", '{"text": "rm -rf /tmp/a"}'), stop }, "Done."], { api });
    await run({ role: roleWith(tool) });
    expect(tool).not.toHaveBeenCalled();
    expect(model.requests[1].last).toContain("Not run");
  });

  test("each request begins with all of the one before", async () => {
    const { run, model } = await agentRig(({ step }) => (step < 5 ? { thinking: "hm", ...echo(step) } : "Done."), {
      api,
    });
    await run({ role: roleWith() });
    const bodies = model.requests.map(({ raw }) => raw.replaceAll(',"cache_control":{"type":"ephemeral"}', ""));
    expect(bodies).toHaveLength(6);
    for (let step = 1; step < 6; step++) expect(bodies[step].startsWith(bodies[step - 1].slice(0, -2))).toBe(true);
  });

  test("after a crash in a tool, it goes on from there, repeats nothing, and closes the orphaned call", async () => {
    const { run, model, journals, abort } = await agentRig(
      [{ thinking: "hm", ...together(echo("a"), echo("b")) }, "Done."],
      { api },
    );
    const tool = vi.fn(async ({ text }) => (text === "b" ? abort(new Interrupted()) : "ran a"));
    await expect(run({ role: roleWith(tool) })).rejects.toThrow(Interrupted);

    const restarted = bareTask(journals);
    expect(await run({ role: roleWith(tool), task: restarted.task })).toMatchObject({ text: "Done." });
    expect(model.requests[1].last).toMatch(/^ran a\nThis call was cut short/);
    expect(await run({ role: roleWith(tool), task: bareTask(journals).task })).toMatchObject({ text: "Done." });
    expect([tool.mock.calls.length, model.requests.length]).toEqual([2, 2]);
    expect(restarted.seen.metadata.usage).toMatchObject({ calls: 2 });
  });

  test("it compacts before the window fills, and keeps the request", async () => {
    let steps = 0;
    const script = ({ tools }) =>
      tools.length === 0 ? "THE SUMMARY" : ++steps < 30 ? { thinking: "hm", ...echo(steps) } : "Done.";
    const { run, model } = await agentRig(script, {
      api,
      settings: { models: { "scripted/model": { context_tokens: 8000 } } },
    });
    const outcome = await run({ role: roleWith(async () => "word ".repeat(400)), prompt: "The real request." });
    expect(outcome.status).toBe("done");
    expect(Math.max(...model.requests.map(({ raw }) => raw.length / 4))).toBeLessThan(6000);
    expect(model.requests.at(-1).prompt).toMatch(/The real request\.[\s\S]*THE SUMMARY/);
  });
});

test("a window that proves smaller than the settings say is compacted too", async () => {
  const full = { error: { status: 400, code: "context_length_exceeded" } };
  const { run, model } = await agentRig([echo("x".repeat(9000)), full, "THE SUMMARY", "Done."]);
  expect(await run({ role: roleWith() })).toMatchObject({ text: "Done." });
  expect(model.requests[3].messages).toEqual([{ role: "user", text: expect.stringContaining("THE SUMMARY") }]);
});

test("a paused reply is sent back as it is, and one cut off by the window leads to compaction", async () => {
  const script = [
    { text: "Wait", stop: "pause_turn" },
    { text: "So", stop: "model_context_window_exceeded" },
    "SUMMARY",
    "Done.",
  ];
  const { run, model } = await agentRig(script, { api: "anthropic" });
  expect(await run()).toMatchObject({ status: "done", text: "Done." });
  expect(model.requests[1].messages.at(-1)).toEqual({ role: "assistant", text: "Wait" });
  expect(model.requests[3].prompt).toContain("SUMMARY");
});

test.each([
  ["refused", 1, () => ({ text: "No.", stop: "content_filter" })],
  ["stuck", 3, () => ({ text: "and on", stop: "length" })],
  ["stuck", 3, () => echo("same")],
])("it ends as %s after %i requests", async (status, requests, script) => {
  const { run, model } = await agentRig(script);
  expect((await run({ role: roleWith() })).status).toBe(status);
  expect(model.requests).toHaveLength(requests);
});

test("polling is not being stuck", async () => {
  const { run } = await agentRig(({ step }) => (step < 5 ? echo("same") : "Done."));
  expect((await run({ role: roleWith(undefined, { polls: true }) })).status).toBe("done");
});

test("parallel tools run side by side, and others in turn", async () => {
  for (const [parallel, expected] of [
    [true, "a+ b+ a- b-"],
    [false, "a+ a- b+ b-"],
  ]) {
    const events: string[] = [];
    const tool = async ({ text }) => {
      events.push(`${text}+`);
      await new Promise(setImmediate);
      return String(events.push(`${text}-`));
    };
    await (await agentRig([together(echo("a"), echo("b")), "Done."])).run({ role: roleWith(tool, { parallel }) });
    expect(events.join(" ")).toBe(expected);
  }
});

test("a role with an output schema is reminded to submit, and ends with checked output", async () => {
  const { run, role, model } = await agentRig([
    "I think so.",
    call("submit", { ok: "yes" }),
    call("submit", { ok: true }),
  ]);
  const outcome = await run({ role: { ...role, output: z.object({ ok: z.boolean() }) } });
  expect(outcome).toMatchObject({ status: "done", output: { ok: true } });
  expect(model.requests.map(({ last }) => last)).toEqual([
    "Go.",
    expect.stringContaining("call `submit`"),
    expect.stringContaining("ok:"),
  ]);
});

test("a second turn continues the conversation", async () => {
  const { run, model } = await agentRig(["One.", "Two."]);
  await run({ turn: "a" });
  expect(await run({ turn: "b", prompt: "Again." })).toMatchObject({ text: "Two." });
  expect(model.requests[1].messages.map(({ text }) => text)).toEqual(["Go.", "One.", "Again."]);
});

test("a slot is held while it works, and not while it waits or after it fails", async () => {
  const { run, seen } = await agentRig([echo("a")]);
  const held: number[] = [];
  const tool = async (_input, { whileWaiting }) => {
    held.push(seen.slots, await whileWaiting(async () => seen.slots), seen.slots);
    throw new FatalToolError("broken");
  };
  await expect(run({ role: roleWith(tool) })).rejects.toThrow("broken");
  expect([...held, seen.slots]).toEqual([1, 0, 1, 0]);
});

test("a secret in a tool's output never reaches the model", async () => {
  const { run, model, services } = await agentRig([echo("a"), "Done."]);
  services.redactor.add("sk-very-secret");
  await run({ role: roleWith(async () => "KEY=sk-very-secret") });
  expect(model.requests[1].last).toBe("KEY=[redacted]");
});

describe("budgets", () => {
  const costly = ({ step }) => ({ ...echo(step), usage: { input: 1000, output: 0 } });
  const models = { "scripted/model": { price: { input: 1000, output: 1000 } } };

  test.each([
    ["steps", { budget: { steps: 4 } }, 4],
    ["tokens", { budget: { tokens: 3500 } }, 3],
    ["usd", { budget: { usd: 2 }, models }, 2],
  ])("the limit on %s is checked before each call", async (limit, settings, requests) => {
    const { run, model } = await agentRig(costly, { settings });
    expect(await run({ role: roleWith() })).toMatchObject({
      status: "budget",
      reason: expect.stringContaining(`raise ${limit}`),
    });
    expect(model.requests).toHaveLength(requests);
  });

  test("time runs out in the middle of a call", async () => {
    const { run } = await agentRig(silence, { settings: { budget: { minutes: 0.002 } } });
    expect(await run()).toMatchObject({ status: "budget", reason: expect.stringContaining("minutes") });
  });

  test("agents share one budget, which a restart does not refill, and an account has its own", async () => {
    const { run, model, journals, services } = await agentRig(endless, { settings: { budget: { steps: 5 } } });
    await Promise.all(["a", "b", "c"].map((conversation) => run({ role: roleWith(), conversation })));
    const { task } = bareTask(journals);
    await run({ role: roleWith(), conversation: "d", task });
    expect(model.requests).toHaveLength(5);
    await run({ role: roleWith(), conversation: "e", task, budget: await budgetFor(services, task, "story") });
    expect(model.requests).toHaveLength(10);
  });
});

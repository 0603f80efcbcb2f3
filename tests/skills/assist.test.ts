import { execFileSync } from "node:child_process";
import { describe, expect, test } from "vitest";
import { textIn } from "../../src/tasks/follow-task.ts";
import { assistRig, play, scene } from "../support/assist.ts";
import { APIS, call, silence, together } from "../support/scripted-model.ts";
import { tempFolder, writeFiles } from "../support/temp-folder.ts";
import { all, connect, spawnWorker, startWorker } from "../support/worker.ts";

const write = (path: string, content: string) => call("write", { path, content });
const bash = (command: string) => call("bash", { command });

test.each(APIS)("%s: a change comes back as a branch and a diff, and the checkout is untouched", async (api) => {
  const edit = { thinking: "hm", ...call("edit", { path: "a.txt", old_text: "one", new_text: "two" }) };
  const { send, repo } = await assistRig([edit, "Count to two\n\nIt was one."], { api });
  const { state, data, text, metadata } = await send("Make it two.");
  expect(state).toBe("COMPLETED");
  expect(data).toMatchObject({ files: ["a.txt"], usage: { calls: 2, costUsd: null } });
  expect(metadata.usage).toEqual(data.usage);
  expect(data.branch).toMatch(/^codetether\/make-it-two-/);
  expect(text).toContain("-one\n+two");
  expect(repo.git("log", "-1", "--format=%s", data.branch)).toBe("Count to two");
  expect([repo.git("status", "--porcelain"), repo.git("branch", "--show-current")]).toEqual(["", "main"]);
  execFileSync("git", ["apply"], { cwd: repo.root, input: data.diff });
  expect(repo.git("diff", data.branch)).toBe("");
});

test("it streams what the model says, its calls and its diffs, in order", async () => {
  const { stream } = await assistRig([{ text: "Writing.", ...write("b.txt", "new\n") }, "Done."]);
  const seen = (await all(stream("Go."))).flatMap(({ artifactUpdate, statusUpdate }) => {
    if (artifactUpdate?.artifact.name === "reply") return textIn(artifactUpdate.artifact.parts);
    return statusUpdate?.status.message?.parts.flatMap(({ data }) => data?.tool ?? data?.diff ?? []) ?? [];
  });
  expect(seen.join("|")).toMatch(/^Writ\|?ing\.\|?\n\n\|write\|--- \/dev\/null\n.*\+new\n\|Do\|?ne\./s);
});

test("a question makes no branch, and the prompt holds the conventions and what is uncommitted", async () => {
  const { send, repo, model } = await assistRig(["It is one."], {
    files: { "AGENTS.md": "", "QWEN.md": "No.", "Claude.md": "\uFEFFUse tabs.\r\n" },
  });
  writeFiles(repo.root, { "draft.txt": "" });
  expect((await send("What is it?")).text).toBe("It is one.");
  expect(repo.git("branch")).toBe("* main");
  expect(model.requests[0].system).toContain("<conventions>\nUse tabs.\n</conventions>");
  expect(model.requests[0].prompt).toContain("left out: draft.txt");
  expect(model.requests[0].tools.length).toBeGreaterThanOrEqual(24);
});

test("outside a git repository it reads, and has no tool that writes", async () => {
  const root = tempFolder({ "notes.txt": "hello\n" });
  const { told, model } = await play([call("read", { path: "notes.txt" })], { root });
  expect(told).toEqual(["1\thello"]);
  expect(model.requests[0].prompt).toContain("git init");
  expect(model.requests[0].tools.filter((name) => /write|edit|bash|delete/.test(name))).toEqual([]);
});

test.each([
  ["the budget runs out", { budget: { steps: 1 } }, "raise steps"],
  ["the provider fails", {}, "does not know the model"],
])("when %s, the task fails and the work so far is kept", async (_why, settings, reason) => {
  const { send, repo } = await assistRig([write("b.txt", "half"), { error: { status: 404 } }], { settings });
  const task = await send("Go.");
  expect(task).toMatchObject({ state: "FAILED", reason: expect.stringContaining(reason) });
  expect(repo.git("show", `${task.data.branch}:b.txt`)).toBe("half");
});

test("attachments, data and referenced tasks reach the model, and a huge request is cut but readable", async () => {
  const readAll = ({ prompt }) => bash(`wc -c ${[...prompt.matchAll(/\/\S+\/readable\/\S+/g)].join(" ")}`);
  const { send, model } = await assistRig(["Earlier answer.", readAll, "Done."]);
  const earlier = await send("First.");
  const parts = [
    { text: "x ".repeat(50_000) },
    { data: { ticket: 7 } },
    { raw: btoa("abc"), filename: "../../a b.bin" },
  ];
  await send(parts, { referenceTaskIds: [earlier.id] });
  expect(model.requests[1].prompt).toMatch(/characters left out.*\{"ticket":7\}.*Earlier answer\./s);
  expect(model.requests[2].last).toMatch(/99999 \S+request-text.txt\n +3 \S+a_b.bin/);
});

test("an empty request is rejected", async () => {
  const { send } = await assistRig([]);
  expect(await send({ skill: "assist" })).toMatchObject({ state: "REJECTED", reason: expect.stringMatching(/^text:/) });
});

test("a follow-up steers it between steps", async () => {
  let taskId = "";
  const steer = async () => {
    await expect.poll(() => taskId).not.toBe("");
    await rig.start("Use b instead.", { taskId });
    return "Done with a.";
  };
  const rig = await assistRig([steer, ({ last }) => `Heard: ${last}`]);
  taskId = (await rig.start("Use a.")).id;
  expect((await rig.until(taskId, "COMPLETED")).text).toBe("Heard: Use b instead.");
});

describe("calling skills and sub-agents", () => {
  const echo = {
    id: "echo",
    description: "Says it back. At length.",
    input: { type: "object", properties: { word: { type: "string" } }, required: ["word"] },
    run: async ({ input }) => ({ text: `echo ${input.word}` }),
  };

  test("it runs an operator's skill, and is shown the schema when it gets the input wrong", async () => {
    const calls = [call("skill", { id: "echo" }), call("skill", { id: "echo", input: { word: "hi" } })];
    const { told, model } = await play([...calls, call("skill", { id: "sessions" })], { skills: [echo] });
    expect(model.requests[0].raw).toContain("- echo: Says it back.");
    expect(told).toEqual([
      expect.stringContaining('"required":["word"]'),
      "echo hi",
      expect.stringContaining("no skill"),
    ]);
  });

  test("it has a saved output and a file analysed, on its own budget", async () => {
    const script = ({ tools, step, last }) => {
      if (tools.includes("repl")) return call("repl", { code: "submit(String(context.count(/^(7+|one)$/)))" });
      const paths = [/\/\S+\.txt/.exec(last)?.[0], "a.txt"];
      return [bash("seq 50000"), call("analyse", { question: "How many?", paths }), last][step];
    };
    const { data } = await (await assistRig(script)).send("Go.");
    expect(data).toMatchObject({ answer: expect.stringMatching(/^5\b/), usage: { calls: 4 } });
  });

  test("a client gets no tool for a skill that it may not use", async () => {
    const settings = { clients: { ci: { token_env: "CI_TOKEN", skills: ["assist"] } } };
    const { url, model } = await assistRig(["Done."], { settings, env: { CI_TOKEN: "the-ci-token-of-some-length" } });
    await (await connect(url, { token: "the-ci-token-of-some-length" })).send("Go.");
    expect(model.requests[0].tools.filter((name) => /navigate|rename|analyse|skill/.test(name))).toEqual([]);
  });

  test("sub-agents see its worktree, can't write, share its budget, and need no slot of their parent's", async () => {
    const script = ({ prompt, step, last }) => {
      if (prompt !== "Go.") return step === 0 ? call("read", { path: "b.txt" }) : `${prompt} saw ${last}`;
      return [write("b.txt", "new"), together(call("agent", { prompt: "A" }), call("agent", { prompt: "B" })), last][
        step
      ];
    };
    const { send, model } = await assistRig(script, { settings: { worker: { concurrency: 1 } } });
    const { data } = await send("Go.");
    expect(data).toMatchObject({ answer: "A saw 1\tnew\nB saw 1\tnew", usage: { calls: 7 } });
    expect(model.requests[2].tools.filter((name) => /write|bash|agent/.test(name))).toEqual([]);
  });
});

describe("after the worker is killed", () => {
  test("it goes on from its last step, and neither pays nor runs anything twice", async () => {
    const { model, repo, setup } = await scene([{ text: "First.", ...bash("echo x >> log.txt") }, silence, "Done."]);
    const first = await spawnWorker(setup);
    const { id } = await first.start("Go.");
    await expect.poll(() => model.requests.length, { timeout: 20_000 }).toBe(2);
    await first.get(id);
    await first.kill();

    const task = await (await startWorker({ ...setup, dataDir: first.dataDir })).until(id, "COMPLETED");
    expect(model.requests[2].raw).toBe(model.requests[1].raw);
    expect(repo.git("show", `${task.data.branch}:log.txt`)).toBe("x");
    expect(task.data.usage.calls).toBe(2);
    expect(textIn(task.artifact("reply"))).toBe("First.\n\nDone.\n\n");
  });
});

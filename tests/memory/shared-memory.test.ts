import { expect, test } from "vitest";
import { assistRig } from "../support/assist.ts";
import { bankRig, SHOP } from "../support/patterns.ts";
import { call } from "../support/scripted-model.ts";
import { tempFolder } from "../support/temp-folder.ts";
import { TOKEN } from "../support/worker.ts";

const keysOf = ({ data }) => data.entries.map(({ key }) => key);

test("a value is kept by namespace and key, replaced and deleted", async () => {
  const { remember } = await bankRig();
  await remember("store", { key: "k", value: 1 });
  await remember("store", { key: "k", value: { a: ["\0é"] }, metadata: { by: "me" } });
  await remember("store", { key: "k", value: false, namespace: "other" });
  expect((await remember("get", { key: "k" })).data).toMatchObject({
    found: true,
    value: { a: ["\0é"] },
    metadata: { by: "me" },
  });
  await remember("delete", { key: "k" });
  expect((await remember("get", { key: "k" })).data.found).toBe(false);
  expect((await remember("get", { key: "k", namespace: "other" })).data.value).toBe(false);
});

test("an entry expires", async () => {
  const { remember } = await bankRig();
  await remember("store", { key: "long", value: 1, ttl: 3_600_000 });
  await remember("store", { key: "short", value: 1, ttl: 20 });
  await expect.poll(async () => keysOf(await remember("search"))).toEqual(["long"]);
  expect((await remember("get", { key: "short" })).data.found).toBe(false);
});

test("in a search only * and ? are special", async () => {
  const { remember, memory } = await bankRig();
  for (const key of ["a/Edge-case/1", "a_b", "axb", "50%!"]) await memory.store(key, 1);
  const found = async (pattern) => keysOf(await remember("search", { pattern }));
  expect([await found("*edge-case*"), await found("a_b"), await found("a?b"), await found("*%!")]).toEqual([
    ["a/Edge-case/1"],
    ["a_b"],
    ["axb", "a_b"],
    ["50%!"],
  ]);
});

test("a subscriber hears another worker's writes, and can go on from a sequence", async () => {
  const { stream, root, dataDir, remember } = await bankRig();
  const other = await bankRig({}, { root, dataDir });
  await other.memory.store("job/0", 0);
  const heard = [];
  for await (const { statusUpdate, artifactUpdate } of stream({
    skill: "memory",
    operation: "subscribe",
    pattern: "job/*",
    limit: 2,
  })) {
    if (artifactUpdate?.artifact.name === "entries")
      heard.push(...artifactUpdate.artifact.parts.map(({ data }) => data));
    if (statusUpdate?.status.message?.parts[0].text === "Subscribed.")
      for (const key of ["job/1", "else", "job/2"]) await other.memory.store(key, key);
  }
  expect(heard.map(({ value }) => value)).toEqual(["job/1", "job/2"]);
  expect((await remember("subscribe", { after: heard[0].sequence, seconds: 0.2 })).data).toMatchObject({
    count: 2,
    timedOut: true,
  });
});

test("memory stays in its workspace, even one that another learns from", async () => {
  const { remember } = await bankRig(SHOP, {
    settings: { workspaces: { other: { path: tempFolder(), learns_from: ["app"] } } },
  });
  await remember("store", { key: "k", value: 1 });
  expect(keysOf(await remember("search", { workspace: "other" }))).toEqual([]);
});

test("a secret is not stored, and bad entries are refused", async () => {
  const { memory, remember } = await bankRig();
  await memory.store("k", `Bearer ${TOKEN}`);
  expect((await memory.get("k")).value).toBe("Bearer [redacted]");
  expect((await remember("store", { key: "k", value: "x".repeat(300_000) })).reason).toContain("256 KB");
  expect((await remember("store", { key: "k" })).reason).toContain("value: store needs it");
  expect((await remember("store", { key: "a\0", value: 1 })).reason).toContain("key: expected");
});

test("a pattern that is published to memory joins the bank", async () => {
  const [pattern] = await (await bankRig()).bank.extractPatterns();
  const { remember, bank } = await bankRig();
  const entry = { namespace: "reasoning-bank", key: `patterns/${pattern.id}`, ttl: 86_400_000, persist: true };
  expect((await remember("store", { ...entry, value: {} })).state).toBe("REJECTED");
  await remember("store", { ...entry, value: pattern });
  expect(await bank.getPattern(pattern.id)).toEqual(pattern);
});

test("a sub-agent's status is published, and its blocker reaches the caller", async () => {
  const { send } = await assistRig(({ prompt, step }) => {
    if (step > 0) return "Done.";
    return prompt === "Find the schema."
      ? call("memory", { operation: "store", key: "blockers/scout", value: "No schema file" })
      : call("agent", { prompt: "Find the schema." });
  });
  const blocker = {
    agent: "scout",
    blocker: "No schema file",
    severity: "medium",
    created_at: expect.any(String),
    blocking_tasks: [],
    waiting_for: "",
  };
  expect((await send("Go.")).artifact("blockers")).toMatchObject([{ data: blocker }]);
  const { entries } = (await send({ skill: "memory", operation: "search" })).data;
  expect(entries).toMatchObject([
    {
      key: expect.stringMatching(/^status\//),
      value: { status: "completed", progress: 1, milestone: "Find the schema.", blockers: [] },
    },
    { value: blocker },
  ]);
});

test("a sub-agent that fails is a blocker without saying so", async () => {
  const { send } = await assistRig(({ prompt, step }) =>
    prompt === "Look."
      ? { error: { status: 400, message: "no such luck" } }
      : step > 0
        ? "Done."
        : call("agent", { prompt: "Look." }),
  );
  expect((await send("Go.")).artifact("blockers")[0].data.blocker).toContain("no such luck");
});

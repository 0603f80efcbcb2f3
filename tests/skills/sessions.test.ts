import { expect, test } from "vitest";
import { assistRig, scene } from "../support/assist.ts";
import { APIS, call, silence } from "../support/scripted-model.ts";
import { connect, runCli, settingsFile, startWorker } from "../support/worker.ts";

/** "write NAME" makes that file; anything else lists the files. */
const obliging = ({ messages, last }) => {
  if (messages.at(-1).role === "tool") return last;
  const [, path] = /^write (\w+)/.exec(last) ?? [];
  return { thinking: "hm", ...(path ? call("write", { path, content: path }) : call("glob", { pattern: "*" })) };
};
const files = { start: "" };

test.each(APIS)("%s: a context goes on with its history and its branch, across a restart", async (api) => {
  const { send, worker, setup, dataDir, model, repo } = await assistRig(obliging, { api, files });
  const first = await send("write a");
  await worker.close();
  const second = await (await startWorker({ ...setup, dataDir })).send("write b", { contextId: first.contextId });

  const plain = (raw: string) => raw.replaceAll(',"cache_control":{"type":"ephemeral"}', "");
  expect(plain(model.requests[2].raw).startsWith(plain(model.requests[1].raw).slice(0, -2))).toBe(true);
  expect(second.data).toMatchObject({ branch: first.data.branch, base: first.data.commit, files: ["b"] });
  expect(repo.git("ls-tree", "--name-only", second.data.branch)).toBe("a\nb\nstart");
});

test("once its branch is merged, a session goes on from the user's commit, and the model is told", async () => {
  const { send, repo, model } = await assistRig(obliging, { files });
  const { contextId, data } = await send("write a");
  repo.git("merge", "-q", data.branch);
  const head = repo.commit({ theirs: "" });
  const next = await send("write b", { contextId });
  expect(next.data.base).toBe(head);
  expect(next.data.branch).not.toBe(data.branch);
  expect(model.requests[2].last).toContain("The workspace has moved");
});

test("a cancelled turn stays in the history with its call closed, and its changes are said to be gone", async () => {
  const script = [call("write", { path: "a", content: "" }), call("bash", { command: "sleep 60" }), "Fine."];
  const { start, cancel, send, model, get } = await assistRig(script, { api: "anthropic" });
  const { id, contextId } = await start("Go.");
  await expect.poll(async () => (await get(id)).reason, { timeout: 20_000 }).toContain("sleep 60");
  await cancel(id);
  expect((await send("Again.", { contextId })).state).toBe("COMPLETED");
  expect(model.requests[2].last).toMatch(/cut short.*Again\..*did not finish/s);
});

test("a session that was compacted goes on from its summary", async () => {
  const full = { error: { status: 400, code: "context_length_exceeded" } };
  const { send, model } = await assistRig(["One.", full, "THE SUMMARY", "Two.", "Three."]);
  const { contextId } = await send("First.");
  for (const text of ["Second.", "Third."]) await send(text, { contextId });
  const texts = model.requests[4].messages.map(({ text }) => text);
  expect(texts).toEqual([expect.stringContaining("THE SUMMARY"), "Two.", "Third."]);
});

test("a session whose earlier reasoning the provider no longer takes goes on without it", async () => {
  const script = ({ step, raw }) =>
    step > 0 && raw.includes("old plan") ? { error: { status: 400 } } : { thinking: "old plan", text: "Fine." };
  const { send, model } = await assistRig(script, { api: "anthropic" });
  const { contextId } = await send("First.");
  expect((await send("Second.", { contextId })).state).toBe("COMPLETED");
  expect(model.requests[2].messages.map(({ text }) => text)).toEqual(["First.", "Fine.", "Second."]);
});

test("a fork shares the history up to its turn, and goes its own way", async () => {
  const { send, repo, model } = await assistRig(obliging, { files });
  const { contextId, data } = await send("write a");
  await send("write b", { contextId });
  const fork = await send({ skill: "sessions", operation: "fork", session: contextId, turns: 1 });
  const forked = await send("write c", { contextId: fork.data.id });

  const prompts = model.requests.at(-1).messages.filter(({ role }) => role === "user");
  expect(prompts.map(({ text }) => text)).toEqual(["write a", "write c"]);
  expect(repo.git("ls-tree", "--name-only", forked.data.branch)).toBe("a\nc\nstart");
  expect(repo.git("ls-tree", "--name-only", data.branch)).toBe("a\nb\nstart");
});

test("sessions are listed and exported with what they were about, to their own caller alone", async () => {
  const token = "the-ci-token-of-some-length";
  const given = { files, settings: { clients: { ci: { token_env: "CI_TOKEN" } } }, env: { CI_TOKEN: token } };
  const { send, repo, url, model } = await assistRig(obliging, given);
  const { contextId: id, data } = await send("write a");
  const about = { id, title: "write a", repository: repo.root, branch: "main", commit: repo.git("rev-parse", "HEAD") };
  expect((await send({ skill: "sessions" })).data.sessions).toMatchObject([
    { ...about, work: { branch: data.branch } },
  ]);
  const exported = await send({ skill: "sessions", operation: "export", session: id });
  expect(exported.data.history[0].messages.map(({ role }) => role)).toEqual(["user", "assistant", "tool", "assistant"]);
  expect(exported.text).toMatch(/^# write a\n.*> write \{"path":"a".*Created a\./s);

  const other = await connect(url, { token });
  expect((await other.send({ skill: "sessions" })).data.sessions).toEqual([]);
  expect((await other.send({ skill: "sessions", operation: "export", session: id })).state).toBe("REJECTED");
  await other.send("list", { contextId: id });
  expect(model.requests.at(-1).prompt).toBe("list");
});

test("a turn that is still waiting does not hold up the next", async () => {
  const { start, send, model } = await assistRig([silence, "Here."]);
  const { contextId } = await start("Slow.");
  await expect.poll(() => model.requests.length, { timeout: 20_000 }).toBe(1);
  expect((await send("Hello?", { contextId })).text).toBe("Here.");
});

test("the command line runs, continues, lists, forks and exports", async () => {
  const { setup, repo } = await scene(obliging, { files });
  const { config } = settingsFile(setup);
  const cli = (...args: string[]) => runCli([...args, "--config", config], { cwd: repo.root, stdin: "a" });

  expect(await cli("run", "--continue", "list")).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("no session"),
  });
  const { session } = JSON.parse((await cli("run", "write", "a", "--json")).stdout);
  expect(await cli("run", "--continue", "list")).toMatchObject({ code: 0, stdout: "a\nstart\n" });
  expect((await cli("sessions")).stdout).toMatch(new RegExp(`${session} .* 2 +app main \\w{7} +write a`));
  const fork = (await cli("sessions", "fork", session)).stdout.trim();
  expect((await cli("run", "--session", fork, "list", "-")).code).toBe(0);
  expect((await cli("sessions", "export", fork)).stdout).toMatch(/## Turn 3.*list\n\na/s);
});

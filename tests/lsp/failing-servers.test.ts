import { readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { expect, test } from "vitest";
import { typescript as builtIn } from "../../src/lsp/servers/typescript.ts";
import { marked, navigationIn, positions, processesIn, signalAll } from "../support/navigation.ts";
import { tempFolder } from "../support/temp-folder.ts";
import { typescript } from "./sample-projects.ts";

const { files, at } = marked(typescript.files);
const DEFINITION = { operation: "definition", ...at("call")[0] };

/** The built-in server as a server of the operator's own, with a fault for each of its starts. */
async function withFaults(faults: string, navigation = {}) {
  const root = tempFolder(files);
  const plan = join(tempFolder({ plan: faults }), "plan");
  const args = [resolve("tests/lsp/fixtures/faulty-server.mjs"), plan, builtIn.programs[0], "--lsp", "--stdio"];
  const settings = { "js/ts": { disableAutomaticTypeAcquisition: true } };
  const faulty = { command: process.execPath, args, extensions: [".ts"], language_id: "typescript", settings };
  const { ask } = await navigationIn(root, { sandbox: "none", navigation: { ...navigation, servers: { faulty } } });
  return { root, ask, starts: () => readFileSync(`${plan}.starts`).length };
}

function expectDefinition(answer) {
  expect([answer.completeness, positions(answer.locations)]).toEqual(["complete", positions(at("def"))]);
}

test("crashes, output that is not LSP and requests to ask again are all unseen", async () => {
  const { ask, starts } = await withFaults("crash garbage busy");
  expectDefinition(await ask(DEFINITION));
  expect(starts()).toBe(3);
});

test("a server that always crashes fails the question with its last words, and is tried again later", async () => {
  const { ask, starts, root } = await withFaults("crash crash crash crash");
  await expect(ask(DEFINITION)).rejects.toThrow(/exited with code 3: out of memory/);
  expect(starts()).toBe(4);
  await expect.poll(() => processesIn(root)).toEqual([]);
  expectDefinition(await ask(DEFINITION));
});

test("a hollow server's empty answer is not believed", async () => {
  const { ask, starts } = await withFaults("hollow");
  expectDefinition(await ask(DEFINITION));
  expectDefinition(await ask({ operation: "definition", ...at("call")[1] }));
  expect(starts()).toBe(2);
});

test("a hung server is killed and replaced", async () => {
  const root = tempFolder(files);
  const { ask } = await navigationIn(root, { navigation: { hung_seconds: 1 } });
  await ask(DEFINITION);
  const hung = processesIn(root);
  signalAll(hung, "SIGSTOP");
  expectDefinition(await ask(DEFINITION));
  await expect.poll(() => processesIn(root).filter((pid) => hung.includes(pid))).toEqual([]);
});

test("a server still indexing at the deadline gives what it has, as partial", async () => {
  const { ask } = await withFaults("indexing", { timeout_seconds: 6 });
  expect(await ask(DEFINITION)).toMatchObject({
    completeness: "partial",
    reason: expect.stringContaining("still indexing"),
  });
});

test("a slow check is never read as no errors, and a canceled question ends at once", async () => {
  const { ask } = await withFaults("slow", { timeout_seconds: 1 });
  const answer = await ask({ operation: "diagnostics", file: "main.ts" });
  expect(answer).toMatchObject({ completeness: "partial", reason: expect.stringContaining("still working") });
  expect(answer.diagnostics).toBeUndefined();
  await expect(ask(DEFINITION, { signal: AbortSignal.timeout(50) })).rejects.toThrow("timeout");
});

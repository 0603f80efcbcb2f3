import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { navigationIn, processesIn } from "../support/navigation.ts";
import { tempFolder } from "../support/temp-folder.ts";

const files = { "a.ts": "export const answer = 42;\n" };
const HOVER = { operation: "hover", symbol: "answer" };
const serversIn = (root: string) =>
  processesIn(root).filter((pid) => readFileSync(`/proc/${pid}/comm`, "utf8") === "tsc\n");

test("a server starts on first use, is shared, and gets no key", async () => {
  const root = tempFolder(files);
  const env = { ...process.env, ANTHROPIC_API_KEY: "not-for-servers", VAULT_TOKEN: "not-for-servers" };
  const { ask } = await navigationIn(root, {}, env);
  expect(processesIn(root)).toEqual([]);

  await Promise.all(Array.from({ length: 12 }, () => ask(HOVER)));
  const servers = serversIn(root);
  expect(servers).toHaveLength(1);
  const given = readFileSync(`/proc/${servers[0]}/environ`, "utf8");
  expect([given.includes("PATH="), given.includes("not-for-servers")]).toEqual([true, false]);
});

test("a server stops when idle, and starts again", async () => {
  const root = tempFolder(files);
  const { ask } = await navigationIn(root, { navigation: { idle_seconds: 0.5 } });
  expect((await ask(HOVER)).hover).toContain("42");
  await expect.poll(() => processesIn(root)).toEqual([]);
  expect((await ask(HOVER)).hover).toContain("42");
});

test("at the cap, questions take turns and the server unused for longest makes room", async () => {
  const roots = [tempFolder(files), tempFolder(files), tempFolder(files)];
  const workspaces = { second: { path: roots[1] }, third: { path: roots[2] } };
  const { ask } = await navigationIn(roots[0], { workspaces, navigation: { max_servers: 2 } });
  const hover = async (workspace: string) => expect((await ask({ ...HOVER, workspace })).hover).toContain("42");
  const running = () => roots.map((root) => processesIn(root).length > 0);

  await Promise.all(["app", "second", "third"].map(hover));
  await expect.poll(() => running().filter(Boolean)).toHaveLength(2);
  for (const workspace of ["second", "app", "third"]) await hover(workspace);
  await expect.poll(running).toEqual([true, false, true]);
});

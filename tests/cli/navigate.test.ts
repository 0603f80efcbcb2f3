import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { typescript } from "../lsp/sample-projects.ts";
import { gitRepo } from "../support/git-repo.ts";
import { marked, positions, processesIn } from "../support/navigation.ts";
import { runCli, settingsFile, spawnWorker } from "../support/worker.ts";

const { files, at } = marked(typescript.files);

test("nav answers by name, by a position from the current folder, and with a diff that applies", async () => {
  const { root } = gitRepo({ ...files, "docs/index.md": "" });
  const { config } = settingsFile({ root });
  const nav = (...args) => runCli(["nav", ...args, "--config", config], { cwd: join(root, "docs") });

  const { line, column } = at("member")[0];
  const byPosition = await nav("references", `../main.ts:${line}:${column}`, "--json");
  expect(positions(JSON.parse(byPosition.stdout).locations)).toEqual(positions(at("parse")));
  expect(await nav("hover", "main.ts:99:1")).toMatchObject({ code: 2, stderr: expect.stringContaining("outside") });

  const renamed = await nav("rename", "double", "twice");
  expect(renamed).toMatchObject({ code: 0, stderr: expect.stringContaining("changes 3 files. Nothing was written") });
  execFileSync("git", ["apply"], { cwd: root, input: renamed.stdout, stdio: "pipe" });
  expect(readFileSync(join(root, "main.ts"), "utf8")).toBe(files["main.ts"].replaceAll("double", "twice"));
  await expect.poll(() => processesIn(root)).toEqual([]);
});

test("a daemon answers over A2A, rejects bad input, and leaves no server behind when it is killed", async () => {
  const { root } = gitRepo(files);
  const { send, kill } = await spawnWorker({ root });
  const { data } = await send({ skill: "navigate-code", operation: "references", symbol: "double" });
  expect(positions(data.locations)).toEqual(positions(at("use")));
  expect(await send({ skill: "navigate-code", operation: "rename", symbol: "double" })).toMatchObject({
    state: "REJECTED",
    reason: expect.stringContaining("newName"),
  });

  // A stopped process never sees its input close.
  const servers = processesIn(root).filter((pid) => readFileSync(`/proc/${pid}/comm`, "utf8") === "tsc\n");
  expect(servers).toHaveLength(1);
  process.kill(servers[0], "SIGSTOP");
  await kill("SIGKILL");
  await expect.poll(() => processesIn(root)).toEqual([]);
});

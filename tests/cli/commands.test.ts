import { spawn } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, onTestFinished, test } from "vitest";
import manifest from "../../package.json";
import { printable } from "../../src/cli/terminal.ts";
import { gate, puppet, withPuppet } from "../support/puppet.ts";
import { tempFolder } from "../support/temp-folder.ts";
import { CLI, cleanEnv, runCli, settingsFile, spawnWorker, startWorker } from "../support/worker.ts";

const steps = (...list) => JSON.stringify({ steps: list });

test("the exit code tells completed from not completed from bad input, and --json prints only the data", async () => {
  const { config } = settingsFile({ settings: withPuppet() });
  const send = (...args) => runCli(["send", ...args, "--config", config]);
  const done = await send("puppet", steps(["progress", "\x1b[2Jhalf"]), "--json");
  expect([done.code, JSON.parse(done.stdout), done.stderr]).toEqual([0, { resumedAt: null }, "\\x1b[2Jhalf\n"]);
  expect(await send("puppet", steps(["fail", "it broke"]))).toEqual({ code: 1, stdout: "", stderr: "it broke\n" });
  expect(await send("nope")).toMatchObject({ code: 2, stderr: expect.stringContaining("not available") });
  expect((await send("puppet", "{nope")).code).toBe(2);
  expect((await runCli(["serve", "--nope"])).code).toBe(2);
  expect((await runCli(["card", "--config", "missing.toml"])).stderr).toContain("does not exist");
});

test("what a skill logs goes to stderr", async () => {
  const run = 'async () => (console.log("noise"), { data: { a: 1 } })';
  const folder = tempFolder({ "noisy.mjs": `export default { id: "noisy", description: "Logs.", run: ${run} };` });
  const { config } = settingsFile({ settings: { skill_modules: [join(folder, "noisy.mjs")] } });
  const { stdout, stderr } = await runCli(["send", "noisy", "--json", "--config", config]);
  expect([JSON.parse(stdout), stderr]).toEqual([{ a: 1 }, "noise\n"]);
});

test("--version prints the package's version", async () => {
  expect(await runCli(["--version"])).toEqual({ code: 0, stdout: `${manifest.version}\n`, stderr: "" });
});

test("every command's help has examples, and each is a line that can be typed", async () => {
  async function check(path) {
    const [usage, examples = ""] = (await runCli([...path, "--help"])).stdout.split("\nExamples:\n");
    for (const line of examples.trimEnd().split("\n"))
      expect(line, path.join(" ")).toMatch(/^ {2}(?!codetether .*\| codetether)(.+ \| )?codetether /);
    const names = [...usage.matchAll(/^ {2}(?!help )([a-z][\w-]*) {2}/gm)].map(([, name]) => name);
    let checked = 1;
    for (const name of /\[command\]/.test(usage) ? names : []) checked += await check([...path, name]);
    return checked;
  }
  expect(await check([])).toBeGreaterThan(30);
});

test("serve refuses a workspace that is not a folder", async () => {
  const { code, stdout, stderr } = await runCli(["serve", "--port", "0", "--workspace", "app=misspelt"]);
  expect([code, stdout]).toEqual([2, ""]);
  expect(stderr).toMatch(/^Workspace "app": there is no folder .*misspelt/);
});

test("card says why Vault refused", async () => {
  const vault = createServer((_, response) => response.writeHead(403).end('{"errors": ["permission denied"]}'));
  await once(vault.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => vault.close());
  const env = { VAULT_ADDR: `http://127.0.0.1:${vault.address().port}`, VAULT_TOKEN: "a-revoked-token" };
  expect(await runCli(["card"], { env })).toMatchObject({ code: 2, stderr: expect.stringMatching(/^Vault /) });
});

test("with nobody at a terminal, a question is answered at once", async () => {
  const { config } = settingsFile({ settings: withPuppet() });
  expect((await runCli(["send", "puppet", steps(["ask", "?"]), "--config", config])).code).toBe(0);
});

test.each([
  ["SIGINT", 1, "canceled"],
  ["SIGKILL", null, "failed"],
])("a command that gets %s leaves no task at work", async (signal, code, state) => {
  const { config } = settingsFile({ settings: withPuppet() });
  const child = spawn(
    process.execPath,
    [CLI, "send", "puppet", steps(["progress", "started"], ["sleep", 60_000]), "--config", config],
    { env: cleanEnv() },
  );
  await once(child.stderr, "data");
  child.kill(signal);
  expect((await once(child, "exit"))[0]).toBe(code);
  expect((await runCli(["tasks", "--config", config])).stdout).toContain(state);
});

test("a command takes the configured workspace that it is run in", async () => {
  const other = tempFolder({ "src/a.ts": "export const onlyHere = 1;\n" });
  const { config } = settingsFile({ settings: { workspaces: { other: { path: other } } } });
  const args = ["send", "navigate-code", '{"operation": "definition", "symbol": "onlyHere"}', "--config", config];
  expect((await runCli(args, { cwd: join(other, "src") })).stdout).toContain("src/a.ts:1:14");
  expect((await runCli(args)).stderr).toContain("choose one of");
});

test("tasks lists, shows, answers, watches, cancels and prunes, beside a daemon and through it", async () => {
  const { url, dataDir, send, start } = await startWorker({ settings: withPuppet() });
  for (const where of [
    ["--data-dir", dataDir],
    ["--url", url],
  ]) {
    const tasks = (...args) => runCli(["tasks", ...args, ...where]);
    const [asking, running] = [await send(puppet(["ask", "Which?"])), await start(puppet(gate().wait))];
    expect(JSON.parse((await tasks("list", "--state", "input-required", "--json")).stdout).map(({ id }) => id)).toEqual(
      [asking.id],
    );
    expect((await tasks("show", asking.id)).stdout).toContain("Which?");
    await tasks("reply", asking.id, "that");
    expect(await tasks("watch", asking.id)).toMatchObject({ code: 0, stdout: "done\n" });
    expect((await tasks("cancel", running.id)).stdout).toContain("is canceled");
  }
  expect((await runCli(["tasks", "prune", "--days", "0", "--data-dir", dataDir])).stdout).toContain("Deleted 4");
});

test("--url says what to do where no worker answers, or it refuses the token", async () => {
  const { url, worker } = await startWorker();
  const refused = await runCli(["tasks", "--url", url], { env: { CODETETHER_AUTH_TOKEN: "a-stale-token" } });
  expect(refused).toMatchObject({ code: 2, stderr: expect.stringContaining("CODETETHER_AUTH_TOKEN") });
  await worker.close();
  expect(await runCli(["tasks", "--url", url])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("codetether serve"),
  });
});

test("a command sent with --url outlasts a restart of the worker", async () => {
  const first = await spawnWorker({ settings: withPuppet() });
  const { wait, open } = gate();
  const child = spawn(
    process.execPath,
    [CLI, "send", "puppet", steps(["progress", "started"], wait), "--url", first.url],
    { env: cleanEnv() },
  );
  await once(child.stderr, "data");
  await first.kill();
  open();
  await spawnWorker({
    settings: withPuppet({ server: { port: Number(new URL(first.url).port) } }),
    dataDir: first.dataDir,
  });
  expect((await once(child, "exit"))[0]).toBe(0);
});

test("serve says where the token is, what is ready and what to try", async () => {
  const { output, dataDir } = await spawnWorker({ env: { CODETETHER_AUTH_TOKEN: undefined } });
  await expect.poll(() => output.stdout, { timeout: 20_000 }).toContain("nav references");
  expect(output.stdout).toContain(`Token: ${dataDir}/token`);
  expect(output.stdout).toMatch(/Ready: .*navigate-code/);
});

test("no control character reaches a terminal, but for newline and tab", () => {
  expect(printable("a\x1b]0;x\x07\r\n\tb\x9b\rc")).toBe("a\\x1b]0;x\\x07\n\tb\\x9b\\x0dc");
  expect(printable("rm \u202etxt.exe")).toBe("rm \\u202etxt.exe");
});

test("the command that serve suggests finds this repository's own code", async () => {
  const cwd = fileURLToPath(new URL("../..", import.meta.url));
  const { stdout } = await runCli(["nav", "references", "openWorker", "--json"], { cwd });
  expect(JSON.parse(stdout).locations.map(({ file }) => file)).toEqual(
    expect.arrayContaining(["src/cli/serve.ts", "src/worker.ts"]),
  );
});

import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { exampleOrchestrator, ORCHESTRATOR_ENV } from "../support/example-orchestrator.ts";
import { gitRepo } from "../support/git-repo.ts";
import { scriptedModel } from "../support/scripted-model.ts";
import { tempFolder } from "../support/temp-folder.ts";
import { runCli, settingsFile, startWorker, TOKEN } from "../support/worker.ts";

async function doctor(args, given = {}) {
  const { stdout, code } = await runCli(["doctor", "--json", ...args], given);
  const { findings } = JSON.parse(stdout);
  const said = (name) =>
    findings.flatMap(({ check, status, detail }) => (check === name ? `${status}: ${detail}` : [])).join("\n");
  return { code, stdout, said };
}

test("init writes settings that work, and never over a file", async () => {
  const model = await scriptedModel(() => "OK");
  onTestFinished(model.close);
  const { root } = gitRepo({ "a.txt": "" });
  const env = { XDG_CONFIG_HOME: tempFolder() };
  const written = await runCli(["init", "--model", "mine/small", "--base-url", model.url, "--workspace", "app=."], {
    cwd: root,
    env,
  });
  expect(written.code).toBe(0);
  const { code, said } = await doctor([], { env });
  expect([code, said("model")]).toEqual([0, "ok: mine/small answered."]);
  expect(said("workspace app")).toContain(`ok: ${root}, at`);
  expect(said("gates")).toMatch(/^warning: .*\[workspaces.app\]/);
  expect(await runCli(["init"], { env })).toMatchObject({ code: 2, stderr: expect.stringContaining("exists already") });
});

test("init names the model of a key that is set, keeps the key out, and writes nothing after a mistake", async () => {
  const cwd = tempFolder();
  const mistaken = await runCli(["init", "--config", "c.toml", "--model", "opus"], { cwd });
  expect([mistaken.code, mistaken.stderr, readdirSync(cwd)]).toEqual([
    2,
    expect.stringContaining("provider/model"),
    [],
  ]);
  await runCli(["init", "--config", "c.toml"], { cwd, env: { DEEPSEEK_API_KEY: "the-secret-key" } });
  const text = readFileSync(join(cwd, "c.toml"), "utf8");
  expect(text).toMatch(/^model = "deepseek\//m);
  expect(text).not.toContain("the-secret-key");
});

test("doctor finds each fault among things that work, and says how to mend it", async () => {
  const [model, orchestrator, peer] = await Promise.all([
    scriptedModel(() => "OK", { key: "the-right-key" }),
    exampleOrchestrator(),
    startWorker(),
  ]);
  onTestFinished(model.close);
  const { config, dataDir } = settingsFile({
    root: gitRepo({ "a.txt": "" }).root,
    settings: {
      model: "bad/one",
      fallback_model: "good/one",
      providers: { bad: { base_url: model.url }, good: { base_url: model.url } },
      workspaces: {
        app: { gates: { test: "test -f a.txt", lint: "echo untidy; false" } },
        gone: { path: join(tempFolder(), "gone") },
      },
      navigation: { servers: { zls: { command: "no-such-zls", extensions: [".zig"] } } },
      orchestrators: [
        { ...orchestrator.settings, name: "up" },
        { ...orchestrator.settings, name: "keyless", token_env: "UNSET" },
      ],
      peers: { good: { url: peer.url, token_env: "PEER" }, refusing: { url: peer.url } },
    },
  });
  const env = { ...ORCHESTRATOR_ENV, BAD_API_KEY: "the-wrong-key", GOOD_API_KEY: "the-right-key", PEER: TOKEN };
  const { code, said, stdout } = await doctor(["--config", config], { env });
  expect(code).toBe(1);
  expect(said("model")).toMatch(/^fault: .*rejected the key.*Set BAD_API_KEY.*\nok: good\/one answered/);
  expect(said("gate test")).toMatch(/^ok/);
  expect(said("gate lint")).toMatch(/^fault: .*untidy.*\n.*\[workspaces.app\]/);
  expect(said("workspace gone")).toMatch(/^fault: .*does not exist/);
  expect(said("zls")).toMatch(/^warning: .*put no-such-zls on the worker's PATH/);
  expect(said("orchestrator up")).toMatch(/^ok/);
  expect(said("orchestrator keyless")).toMatch(/^fault: .*UNSET/);
  expect(said("peer good")).toMatch(/^ok/);
  expect(said("peer refusing")).toMatch(/^fault: .*refused this worker/);
  expect(stdout).not.toMatch(/the-(wrong|right)-key/);
  expect(await orchestrator.workers()).toEqual([]);
  expect(readdirSync(dataDir).join()).not.toContain("doctor-");
});

test("doctor reports settings, a data folder and a Vault that can't be used", async () => {
  const cwd = tempFolder({ "typo.toml": "modle = 1", file: "" });
  // A server of ours that is no Vault.
  const other = await scriptedModel([]);
  onTestFinished(other.close);
  const [typo, folder, vault] = await Promise.all([
    doctor(["--config", "typo.toml"], { cwd }),
    doctor(["--data-dir", "file/data"], { cwd }),
    doctor(["--quick"], { cwd, env: { VAULT_ADDR: new URL(other.url).origin, VAULT_TOKEN: "a-vault-token" } }),
  ]);
  expect(typo.said("settings")).toMatch(/^fault: [\s\S]*modle[\s\S]*model/);
  expect(folder.said("database")).toMatch(/^fault: .*--data-dir/);
  expect(vault.said("vault")).toMatch(/^fault: .*Vault/);
  expect(vault.said("git")).toMatch(/^ok: git version/);
});

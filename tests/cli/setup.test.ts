import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { doctor } from "../support/doctor.ts";
import { exampleOrchestrator, ORCHESTRATOR_ENV } from "../support/example-orchestrator.ts";
import { gitRepo } from "../support/git-repo.ts";
import { scriptedModel } from "../support/scripted-model.ts";
import { tempFolder } from "../support/temp-folder.ts";
import { runCli, settingsFile, startWorker, TOKEN } from "../support/worker.ts";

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
  const [model, peer] = await Promise.all([scriptedModel(() => "OK", { key: "the-right-key" }), startWorker()]);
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
      navigation: {
        servers: {
          zls: { command: "no-such-zls", extensions: [".zig"] },
          hollow: { command: "false", extensions: [".hs"] },
        },
      },
      peers: { good: { url: peer.url, token_env: "PEER" }, refusing: { url: peer.url } },
    },
  });
  const env = { BAD_API_KEY: "the-wrong-key", GOOD_API_KEY: "the-right-key", PEER: TOKEN };
  const { code, said, stdout } = await doctor(["--config", config], { env });
  expect(code).toBe(1);
  expect(said("model")).toMatch(/^fault: .*rejected the key.*Set BAD_API_KEY.*\nok: good\/one answered/);
  expect(said("gate test")).toMatch(/^ok/);
  expect(said("gate lint")).toMatch(/^fault: .*untidy.*\n.*\[workspaces.app\]/);
  expect(said("workspace gone")).toMatch(/^fault: .*does not exist/);
  expect(said("zls")).toMatch(/^fault: .*put no-such-zls on the worker's PATH/);
  expect(said("hollow")).toMatch(/^fault: [\s\S]*does not start/);
  expect(said("typescript")).toMatch(/^ok: It started/);
  expect(said("peer good")).toMatch(/^ok/);
  expect(said("peer refusing")).toMatch(/^fault: .*refused this worker/);
  expect(stdout).not.toMatch(/the-(wrong|right)-key/);
  expect(readdirSync(dataDir).join()).not.toContain("doctor-");
});

test("doctor tries each orchestrator's token, and registers with none", async () => {
  const dialled = await exampleOrchestrator();
  const methods = new Set();
  const server = createServer(({ method, url, headers }, response) => {
    methods.add(method);
    const isRefused = url !== "/open" && headers.authorization !== `Bearer ${ORCHESTRATOR_ENV.ORCHESTRATOR_TOKEN}`;
    response.writeHead(isRefused ? 401 : url.startsWith("/v1/agent/tasks?") ? 200 : 405).end();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close());
  const url = `http://127.0.0.1:${server.address().port}`;
  const kinds = [dialled.settings, { kind: "http", url }, { kind: "codetether", url }];
  const token_env = "ORCHESTRATOR_TOKEN";
  const orchestrators = [
    ...kinds.map((each) => ({ ...each, name: "right", token_env })),
    ...kinds.map((each) => ({ ...each, name: "wrong", token_env: "STALE" })),
  ]
    .map((each) => ({ ...each, name: `${each.name} ${each.kind}` }))
    .concat([
      { kind: "http", url, name: "keyless" },
      { kind: "http", url, name: "unset", token_env: "UNSET" },
      { kind: "http", url: `${url}/open`, name: "open", token_env },
      { ...dialled.settings, url: `${dialled.settings.url}/misspelt`, name: "astray" },
    ]);
  const { config } = settingsFile({ settings: { orchestrators } });
  const env = { ...ORCHESTRATOR_ENV, STALE: "a-stale-token" };
  const { said } = await doctor(["--quick", "--config", config], { env });
  for (const { kind } of kinds) {
    expect(said(`orchestrator right ${kind}`)).toBe("ok: It accepts the token.");
    expect(said(`orchestrator wrong ${kind}`)).toMatch(/^fault: It refused the token \(401\).*STALE/);
  }
  expect(said("orchestrator keyless")).toMatch(/^fault: It wants a token/);
  expect(said("orchestrator unset")).toMatch(/^fault: .*UNSET/);
  expect(said("orchestrator open")).toMatch(/^warning: .*untried/);
  expect(said("orchestrator astray")).toMatch(/^fault: .*Check its url/);
  expect([await dialled.workers(), [...methods]]).toEqual([[], ["GET"]]);

  await dialled.stop();
  const after = await doctor(["--quick", "--config", config], { env });
  expect(after.said("orchestrator right websocket")).toMatch(/^fault: .*Check that it is up/);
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

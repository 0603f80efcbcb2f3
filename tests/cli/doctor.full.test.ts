import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { doctor } from "../support/doctor.ts";
import { psql, startPostgres } from "../support/postgres.mjs";
import { scriptedModel } from "../support/scripted-model.ts";
import { tempFolder } from "../support/temp-folder.ts";
import { startVault } from "../support/vault.ts";
import { settingsFile } from "../support/worker.ts";

test("on a real Vault, each usual fault is named with its fix, and no secret is shown", async () => {
  const [vault, model] = await Promise.all([startVault(), scriptedModel(() => "OK", { key: "the-right-key" })]);
  onTestFinished(vault.stop);
  onTestFinished(model.close);
  const { config } = settingsFile({
    settings: { model: "anthropic/small", providers: { anthropic: { base_url: new URL(model.url).origin } } },
  });
  async function examine(env = {}, flags = ["--quick"]) {
    const { code, said, stdout } = await doctor([...flags, "--config", config], { env: { ...vault.env, ...env } });
    expect(stdout).not.toMatch(/the-(root-token|wrong-token|right-key|wrong-key)/);
    return { code, vault: said("vault"), model: said("model") };
  }
  const fault = (pattern) => expect.stringMatching(new RegExp(`^fault: [^]*${pattern}`));
  const put = (secret) => vault.put("codetether/providers/anthropic", secret);

  expect(await examine({}, [])).toMatchObject({ code: 1, model: fault("vault kv put .*providers/anthropic api_key=") });
  await put({ key: "the-right-key" });
  expect(await examine()).toMatchObject({ code: 1, vault: fault("providers/anthropic:\napi_key") });
  await put({ api_key: "the-wrong-key" });
  expect(await examine({}, [])).toMatchObject({ code: 1, model: fault("rejected the key.*vault kv put") });
  await put({ api_key: "the-right-key" });
  expect(await examine({}, [])).toEqual({ code: 0, vault: `ok: ${vault.url}`, model: "ok: anthropic/small answered." });

  expect(await examine({ VAULT_TOKEN: "the-wrong-token" })).toEqual({
    code: 1,
    vault: fault("does not accept the token.*a new one"),
    model: expect.stringMatching(/^warning: Not checked/),
  });
  const { auth } = await vault.api("POST", "auth/token/create", { policies: ["default"] });
  expect((await examine({ VAULT_TOKEN: auth.client_token })).vault).toEqual(fault('policy "read" on secret/data/'));
  await vault.api("PUT", "sys/seal");
  expect((await examine()).vault).toEqual(fault("is sealed.*vault operator unseal"));
});

test("on a real PostgreSQL, each usual fault is named with its fix, and no password is shown", async () => {
  const server = await startPostgres();
  onTestFinished(server.stop);
  const admin = `${server.url}/postgres`;
  psql(admin, "create role worker login password 'right@password'");
  psql(admin, "create database tasks owner worker");
  psql(admin, "create database theirs");
  writeFileSync(psql(admin, "show hba_file"), "host all all 127.0.0.1/32 scram-sha-256\n");
  await server.crash();
  await server.restart();
  async function examine(login, database) {
    const env = { CODETETHER_DATABASE_URL: `postgres://${login}@${new URL(server.url).host}/${database}` };
    const { code, said, stdout } = await doctor(["--quick"], { env });
    expect(stdout).not.toMatch(/(right|wrong)(@|%40|-)password/);
    return `${code} ${said("database")}`;
  }

  const login = "worker:right%40password";
  expect(await examine(login, "tasks")).toBe("0 ok: PostgreSQL");
  expect(await examine("worker:wrong-password", "tasks")).toMatch(
    /^1 fault: .*authentication failed.*Correct the user/,
  );
  expect(await examine("worker", "tasks")).toMatch(/^1 fault: .*Correct the user and the password/);
  expect(await examine(login, "absent")).toMatch(/^1 fault: .*"absent" does not exist.*createdb/);
  expect(await examine(login, "theirs")).toMatch(/^1 fault: .*permission denied.*OWNER TO/);
  await server.crash();
  expect(await examine(login, "tasks")).toMatch(/^1 fault: .*ECONNREFUSED.*Start it/);
});

test("every real language server is started and answers", { timeout: 300_000 }, async () => {
  const { said } = await doctor([]);
  for (const name of ["typescript", "pyright", "gopls", "clangd", "rust-analyzer"])
    expect(said(name), name).toMatch(/^ok: It started/);
});

test("a certificate is checked against its key", async () => {
  const cwd = tempFolder();
  for (const name of ["a", "b"]) {
    const flags = `-x509 -newkey ed25519 -nodes -subj /CN=localhost -keyout ${name}.key -out ${name}.pem`;
    execFileSync("openssl", ["req", ...flags.split(" ")], { cwd, stdio: "pipe" });
  }
  async function examine(key) {
    const tls = { cert_file: join(cwd, "a.pem"), key_file: join(cwd, key) };
    return (await doctor(["--quick", "--config", settingsFile({ settings: { server: { tls } } }).config])).said("tls");
  }
  expect(await examine("a.key")).toMatch(/^ok: .*valid until/);
  expect(await examine("b.key")).toMatch(/^fault: The key is not the certificate's/);
});

import { generateKeyPairSync } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { inspect } from "node:util";
import { SignJWT } from "jose";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { keysWith } from "../support/keys.ts";
import { loopbackServer } from "../support/raw-a2a.ts";
import { tempFolder, writeFiles } from "../support/temp-folder.ts";
import { ROOT_TOKEN, startVault } from "../support/vault.ts";
import { runCli, spawnWorker, startWorker } from "../support/worker.ts";

const KEY = "sk-ant-from-vault";
let vault: Awaited<ReturnType<typeof startVault>>;

beforeAll(async () => {
  vault = await startVault();
  await vault.put("codetether/providers/anthropic", { api_key: KEY });
  await vault.put("codetether/providers/OpenAI", {
    API_KEY: " sk-openai-key\r\n",
    organization: "org",
    headers: '{"x-team": "a"}',
  });
  await vault.put("codetether/providers/deepseek", { api_key: "sk-deleted-key" });
  await vault.api("DELETE", "secret/data/codetether/providers/deepseek");
  await policy("reader", "secret/data/codetether/providers/*");
});
afterAll(() => vault.stop());

const policy = (name, path) =>
  vault.api("PUT", `sys/policies/acl/${name}`, { policy: `path "${path}" { capabilities = ["read"] }` });
const tokenWith = async (options) =>
  (await vault.api("POST", "auth/token/create", { policies: ["reader"], ...options })).auth.client_token;
const anthropicKey = async (keys) => (await keys.find("anthropic", ["ANTHROPIC_API_KEY"]))?.api_key;

test("keys come from KV 2, as people type them, and never from the environment as well", async () => {
  const { keys } = keysWith({ ...vault.env, DEEPSEEK_API_KEY: "sk-from-the-environment" });
  expect(await anthropicKey(keys)).toBe(KEY);
  expect(await keys.find("openai", [])).toEqual({
    api_key: "sk-openai-key",
    organization: "org",
    headers: { "x-team": "a" },
  });
  expect(await keys.find("deepseek", ["DEEPSEEK_API_KEY"])).toBeUndefined();
});

test("keys come from KV 1, at a path that needs escaping", async () => {
  await vault.api("POST", "sys/mounts/old", { type: "kv", options: { version: "1" } });
  await vault.api("POST", "old/a%20b%3F%23/anthropic", { api_key: "sk-version-one" });
  expect(await anthropicKey(keysWith({ ...vault.env, VAULT_MOUNT: "old", VAULT_SECRETS_PATH: "/a b?#/" }).keys)).toBe(
    "sk-version-one",
  );
});

test("a policy that grants one key, and no listing, is enough", async () => {
  await policy("narrow", "secret/data/codetether/providers/anthropic");
  const VAULT_TOKEN = await tokenWith({ policies: ["narrow"], no_default_policy: true });
  expect(await anthropicKey(keysWith({ ...vault.env, VAULT_TOKEN }).keys)).toBe(KEY);
  await expect(keysWith({ ...vault.env, VAULT_TOKEN }, { model: "openai/gpt" }).keys.load()).rejects.toThrow(
    "Vault denied reading secret/codetether/providers/openai",
  );
});

test("a token is renewed past its first lease", async () => {
  const { keys } = keysWith({ ...vault.env, VAULT_TOKEN: await tokenWith({ ttl: "3s" }) });
  await keys.load();
  await sleep(4500);
  await keys.reload();
  expect(await anthropicKey(keys)).toBe(KEY);
});

test("a token file is read again once its token is revoked", async () => {
  const token = await tokenWith({});
  const folder = tempFolder({ token: `${token}\r\n` });
  const { keys } = keysWith({ VAULT_ADDR: vault.url }, { vault: { token_file: join(folder, "token") } });
  await keys.load();
  await vault.api("POST", "auth/token/revoke", { token });
  await expect(keys.reload()).rejects.toThrow("wrong, expired or revoked");
  expect(await anthropicKey(keys)).toBe(KEY);
  writeFiles(folder, { token: await tokenWith({}) });
  await keys.reload();
});

test("an AppRole logs in again when its token reaches its maximum lifetime", async () => {
  await vault.api("POST", "sys/auth/approle", { type: "approle" });
  await vault.api("POST", "auth/approle/role/worker", {
    token_policies: ["reader"],
    token_ttl: "2s",
    token_max_ttl: "3s",
    secret_id_num_uses: 100,
  });
  const { role_id } = (await vault.api("GET", "auth/approle/role/worker/role-id")).data;
  const { secret_id } = (await vault.api("POST", "auth/approle/role/worker/secret-id", {})).data;
  const { keys } = keysWith({ VAULT_ADDR: vault.url, VAULT_SECRET_ID: secret_id }, { vault: { approle: { role_id } } });
  expect(await anthropicKey(keys)).toBe(KEY);
  const usesLeft = async () =>
    (await vault.api("POST", "auth/approle/role/worker/secret-id/lookup", { secret_id })).data.secret_id_num_uses;
  await expect.poll(usesLeft, { timeout: 20_000 }).toBeLessThan(99);

  const error = await keysWith(
    { VAULT_ADDR: vault.url, VAULT_SECRET_ID: "a-wrong-secret-id" },
    { vault: { approle: { role_id } } },
  )
    .keys.load()
    .catch((caught) => caught);
  expect(error.message).toContain("refused the login at auth/approle");
  expect(inspect(error, { depth: 9 })).not.toContain("a-wrong-secret-id");
});

test("a Kubernetes service account logs in", async () => {
  const user = { username: "system:serviceaccount:default:worker", uid: "uid" };
  const review = JSON.stringify({ status: { authenticated: true, user, audiences: ["vault"] } });
  const cluster = await loopbackServer((_seen, response) => response.end(review));
  await vault.api("POST", "sys/auth/cluster", { type: "kubernetes" });
  await vault.api("POST", "auth/cluster/config", { kubernetes_host: cluster.url, disable_local_ca_jwt: true });
  await vault.api("POST", "auth/cluster/role/worker", {
    bound_service_account_names: "worker",
    bound_service_account_namespaces: "default",
    token_policies: ["reader"],
    audience: "vault",
  });
  const claims = {
    aud: ["vault"],
    sub: user.username,
    "kubernetes.io": { namespace: "default", serviceaccount: { name: "worker", uid: "uid" } },
  };
  const jwt = await new SignJWT(claims)
    .setProtectedHeader({ alg: "RS256" })
    .setIssuedAt()
    .setExpirationTime("1h")
    .sign(generateKeyPairSync("rsa", { modulusLength: 2048 }).privateKey);
  const kubernetes = { role: "worker", mount: "cluster", jwt_file: join(tempFolder({ jwt }), "jwt") };
  expect(await anthropicKey(keysWith({ VAULT_ADDR: vault.url }, { vault: { kubernetes } }).keys)).toBe(KEY);
});

test("a private CA is trusted only when it is named, whatever VAULT_SKIP_VERIFY says", async () => {
  const folder = tempFolder();
  const secure = await startVault(folder);
  onTestFinished(secure.stop);
  await expect(keysWith({ ...secure.env, VAULT_SKIP_VERIFY: "false" }).keys.load()).rejects.toThrow("Set VAULT_CACERT");
  expect(
    await anthropicKey(keysWith({ ...secure.env, VAULT_CACERT: join(folder, "vault-ca.pem") }).keys),
  ).toBeUndefined();
});

test("a wrong token, policy, mount or secret is named, with the fix", async () => {
  await policy("elsewhere", "secret/data/other");
  await vault.put("misspelt/anthropic", { apikey: KEY });
  const failure = (env) =>
    keysWith({ ...vault.env, ...env })
      .keys.load()
      .catch(String);
  expect(await failure({ VAULT_TOKEN: "not-a-real-token" })).toContain("does not accept the token");
  expect(await failure({ VAULT_TOKEN: undefined })).toContain("no way to log in");
  expect(await failure({ VAULT_TOKEN: await tokenWith({ policies: ["elsewhere"] }) })).toContain(
    '"read" on secret/data/codetether/providers/*',
  );
  expect(await failure({ VAULT_MOUNT: "nope" })).toContain('no mount "nope"');
  expect(await failure({ VAULT_SECRETS_PATH: "misspelt" })).toMatch(/secret\/misspelt\/anthropic:\napi_key/);
});

test("a sealed Vault stops the daemon, although the environment has a key", async () => {
  const sealed = await startVault();
  onTestFinished(sealed.stop);
  await sealed.api("PUT", "sys/seal");
  const { code, stdout, stderr } = await runCli(["serve", "--port", "0"], {
    env: { ...sealed.env, ANTHROPIC_API_KEY: "sk-from-the-environment" },
  });
  expect([code, stdout, stderr]).toEqual([2, "", expect.stringContaining("vault operator unseal")]);
});

test("SIGHUP reads the keys again", async () => {
  const { child, output } = await spawnWorker({ env: { ...vault.env, VAULT_SECRETS_PATH: "later" } });
  await vault.put("later/anthropic", { api_key: KEY });
  child.kill("SIGHUP");
  await expect.poll(() => output.stderr, { timeout: 20_000 }).toContain('"providers":["anthropic"]');
});

test("neither a key nor the token reaches the log, a task or the database", async () => {
  const leaky = {
    id: "leaky",
    description: "",
    async run(task) {
      await task.append("log", KEY);
      await task.save({ token: ROOT_TOKEN });
      await task.journal("notes").append(KEY);
      throw new Error(`${KEY} ${ROOT_TOKEN}`);
    },
  };
  const { send, logs, dataDir } = await startWorker({ env: vault.env, skills: [leaky] });
  const task = await send({ skill: "leaky" });
  expect(task.reason).toBe("[redacted] [redacted]");
  const files = readdirSync(dataDir)
    .filter((name) => name.startsWith("codetether.db"))
    .map((name) => readFileSync(join(dataDir, name), "latin1"));
  expect([JSON.stringify(task), ...logs, ...files].join()).not.toMatch(new RegExp(`${KEY}|${ROOT_TOKEN}`));
});

import { inspect } from "node:util";
import { expect, test } from "vitest";
import { freePort } from "../support/free-port.mjs";
import { keysWith } from "../support/keys.ts";
import { withPuppet } from "../support/puppet.ts";
import { loopbackServer } from "../support/raw-a2a.ts";
import { runCli, settingsFile } from "../support/worker.ts";

const VAULT_TOKEN = "hvs.a-secret-token";

test("without Vault, a key comes from the environment and is known as a secret", async () => {
  const { keys, redactor } = keysWith({ MY_KEY: "sk-my-own-key\n" });
  expect(await keys.find("mine", ["UNSET", "MY_KEY"])).toEqual({ api_key: "sk-my-own-key" });
  expect(redactor.scrub("a sk-my-own-key b")).toBe("a [redacted] b");
});

test("an unreachable Vault is named, and the error holds no token", async () => {
  const error = await keysWith({ VAULT_ADDR: `http://127.0.0.1:${await freePort()}`, VAULT_TOKEN })
    .keys.load()
    .catch((caught) => caught);
  expect(error.message).toMatch(/Can't reach Vault.*ECONNREFUSED/);
  expect(inspect(error, { depth: 9 })).not.toContain(VAULT_TOKEN);
});

test("the namespace is sent, and a redirect does not get the token", async () => {
  const elsewhere = await loopbackServer();
  const standby = await loopbackServer((_seen, response) => response.writeHead(307, { location: elsewhere.url }).end());
  await expect(keysWith({ VAULT_ADDR: standby.url, VAULT_TOKEN, VAULT_NAMESPACE: "team" }).keys.load()).rejects.toThrow(
    "redirect",
  );
  expect(standby.seen[0].headers).toMatchObject({ "x-vault-namespace": "team", "x-vault-token": VAULT_TOKEN });
  expect(elsewhere.seen).toEqual([]);
});

test("a web page with status 200 is not taken for Vault", async () => {
  const portal = await loopbackServer((_seen, response) => response.end("<html>Sign in</html>"));
  await expect(keysWith({ VAULT_ADDR: portal.url, VAULT_TOKEN }).keys.load()).rejects.toThrow(
    "other than Vault's JSON",
  );
});

test("a command that needs no model never contacts Vault", async () => {
  const vault = await loopbackServer(() => 503);
  const { config } = settingsFile({ settings: withPuppet() });
  expect(
    (await runCli(["send", "echo", "hi", "--config", config], { env: { VAULT_ADDR: vault.url, VAULT_TOKEN } })).code,
  ).toBe(0);
  expect(vault.seen).toEqual([]);
});

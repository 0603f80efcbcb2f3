import { generateKeyPairSync } from "node:crypto";
import { join } from "node:path";
import { AgentCard, verifyAgentCardSignature } from "@a2a-js/sdk";
import { expect, test, vi } from "vitest";
import { withPuppet } from "../support/puppet.ts";
import { http } from "../support/raw-a2a.ts";
import { tempFolder } from "../support/temp-folder.ts";
import { startWorker } from "../support/worker.ts";

const cardAt = (url, headers = {}) =>
  http(`${url}/.well-known/agent-card.json`, undefined, { authorization: undefined, ...headers });

test("the card needs no token, and has live URLs and the skills that can run now", async () => {
  const lacking = {
    id: "lacking",
    description: "",
    missing: async () => "Add a key.",
    run: async () => ({ text: "" }),
  };
  const { url, send } = await startWorker({ settings: withPuppet(), skills: [lacking] });
  const { json } = await cardAt(url);
  expect(json.supportedInterfaces.slice(0, 2).map((entry) => entry.url)).toEqual([
    `${url}/a2a`,
    `${url.replace("http", "ws")}/a2a/ws`,
  ]);
  const ids = json.skills.map(({ id }) => id);
  expect(ids).toEqual(expect.arrayContaining(["navigate-code", "echo"]));
  expect(ids).not.toContain("lacking");
  expect(json.skills.every(({ examples }) => examples.length > 0)).toBe(true);
  expect(json.capabilities.extensions[0].params["navigate-code"].required).toEqual(["operation"]);
  expect(await send({ skill: "lacking" })).toMatchObject({ state: "REJECTED", reason: "Add a key." });
});

test("the card can be cached", async () => {
  const { url } = await startWorker();
  const { headers } = await cardAt(url);
  expect(headers["cache-control"]).toContain("max-age");
  expect((await cardAt(url, { "if-none-match": headers.etag })).status).toBe(304);
  expect((await cardAt(url, { "if-modified-since": headers["last-modified"] })).status).toBe(304);
  expect((await cardAt(url, { "if-none-match": '"other"' })).status).toBe(200);
});

test("a signed card verifies with the public key, and an altered one does not", async () => {
  const { privateKey, publicKey } = generateKeyPairSync("ec", { namedCurve: "P-256" });
  const folder = tempFolder({ "key.pem": privateKey.export({ type: "pkcs8", format: "pem" }) });
  const { url } = await startWorker({ settings: { card: { signing_key_file: join(folder, "key.pem") } } });
  const { json } = await cardAt(url);
  const verify = verifyAgentCardSignature(async () => publicKey);
  await verify(AgentCard.fromJSON(json));
  // The SDK prints each failure.
  vi.spyOn(console, "debug").mockImplementation(() => {});
  await expect(verify(AgentCard.fromJSON({ ...json, name: "other" }))).rejects.toThrow();
});

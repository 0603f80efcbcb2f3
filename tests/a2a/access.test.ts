import { execFileSync } from "node:child_process";
import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { ListTasksRequest } from "@a2a-js/sdk";
import { exportJWK, generateKeyPair, SignJWT } from "jose";
import { expect, onTestFinished, test } from "vitest";
import { WebSocketTransport } from "../../src/a2a/websocket-transport.ts";
import { createWorker } from "../../src/worker.ts";
import { puppet, withPuppet } from "../support/puppet.ts";
import { http, loopbackServer, message, rpc, webSocket } from "../support/raw-a2a.ts";
import { tempFolder } from "../support/temp-folder.ts";
import { all, connect, request, startWorker, summary } from "../support/worker.ts";

test("only the card and the probes are open without the token", async () => {
  const { url } = await startWorker();
  for (const authorization of [undefined, "Bearer wrong"]) {
    const answer = await http(`${url}/a2a`, rpc("ListTasks", {}), { authorization });
    expect([answer.status, answer.headers["www-authenticate"]]).toEqual([401, expect.stringContaining("Bearer")]);
    for (const path of ["/a2a/rest/tasks", "/metrics"])
      expect((await http(url + path, undefined, { authorization })).status).toBe(401);
    await expect(webSocket(url, { authorization })).rejects.toThrow("401");
  }
  for (const path of ["/healthz", "/readyz"])
    expect((await http(url + path, undefined, { authorization: undefined })).status).toBe(200);
});

test("the first start makes a private token, and later starts keep it", async () => {
  const dataDir = join(tempFolder(), "data");
  const tokens = [];
  for (const _start of [1, 2]) {
    const worker = await createWorker({ settings: { log_level: "silent" }, dataDir, port: 0, env: {} });
    tokens.push((await worker.listen()).token);
    await worker.close();
  }
  expect(tokens).toEqual([1, 2].map(() => readFileSync(join(dataDir, "token"), "utf8").trim()));
  expect(statSync(join(dataDir, "token")).mode & 0o777).toBe(0o600);
});

test("a client sees only its own tasks, skills and workspaces", async () => {
  const clients = {
    ann: { token_env: "ANN" },
    bob: { token_env: "BOB", skills: ["echo", "navigate-code"], workspaces: ["other"] },
  };
  const settings = withPuppet({ clients, workspaces: { other: { path: tempFolder() } } });
  const { url } = await startWorker({ settings, env: { ANN: "token-of-ann", BOB: "token-of-bob" } });
  const ann = await connect(url, { token: "token-of-ann" });
  const bob = await connect(url, { token: "token-of-bob" });
  const { id } = await ann.send(puppet(["ask", "?"]), { messageId: "same" });

  for (const attempt of [
    bob.get(id),
    bob.cancel(id),
    bob.reply(id, "x"),
    all(bob.subscribe(id)),
    bob.send({ skill: "echo" }, { referenceTaskIds: [id] }),
  ]) {
    await expect(attempt).rejects.toThrow("no task");
  }
  expect((await bob.client.listTasks(ListTasksRequest.fromJSON({}))).totalSize).toBe(0);
  expect((await bob.send({ skill: "echo" }, { messageId: "same" })).id).not.toBe(id);
  expect((await bob.send(puppet())).reason).toContain("not available");
  expect(
    (await bob.send({ skill: "navigate-code", operation: "references", symbol: "x", workspace: "app" })).reason,
  ).toBe("workspace: choose one of other.");
});

test("a JWT is checked against the JWKS, and its subject is the client", async () => {
  const { privateKey, publicKey } = await generateKeyPair("ES256");
  const keys = JSON.stringify({ keys: [await exportJWK(publicKey)] });
  const jwks = await loopbackServer((_seen, response) => response.end(keys));
  const { url } = await startWorker({
    settings: withPuppet({ auth: { jwt: { jwks_url: jwks.url, issuer: "us", audience: "worker" } } }),
  });
  const sign = (claims, key = privateKey) =>
    new SignJWT({ iss: "us", aud: "worker", sub: "ann", exp: Date.now() / 1000 + 60, ...claims })
      .setProtectedHeader({ alg: "ES256" })
      .sign(key);

  const { id } = await (await connect(url, { token: await sign({}) })).send(puppet());
  await expect((await connect(url, { token: await sign({ sub: "operator" }) })).get(id)).rejects.toThrow("no task");
  for (const token of [
    sign({ aud: "other" }),
    sign({ exp: 1 }),
    sign({}, (await generateKeyPair("ES256")).privateKey),
  ]) {
    expect((await http(`${url}/a2a`, rpc("ListTasks", {}), { authorization: `Bearer ${await token}` })).status).toBe(
      401,
    );
  }
});

test("a web page can't drive the worker, by its origin or by a rebound name", async () => {
  const { url } = await startWorker({
    settings: { auth: { required: false }, server: { allowed_origins: ["https://console.example"] } },
  });
  const status = async (headers) =>
    (await http(`${url}/a2a`, rpc("ListTasks", {}), { authorization: undefined, ...headers })).status;
  expect(await status({})).toBe(200);
  expect(await status({ origin: "https://console.example" })).toBe(200);
  expect(await status({ origin: "https://page.example" })).toBe(403);
  expect(await status({ host: "page.example", origin: "http://page.example" })).toBe(403);
  await expect(webSocket(url, { origin: "https://page.example" })).rejects.toThrow("403");
});

test("clients with no token can't be told apart, so their message ids are not merged", async () => {
  const { url } = await startWorker({ settings: withPuppet({ auth: { required: false } }) });
  const body = rpc("SendMessage", message(puppet()));
  const send = async () => (await http(`${url}/a2a`, body, { authorization: undefined })).json.result.task.id;
  expect(await send()).not.toBe(await send());
});

test("with a certificate, the worker speaks TLS", async () => {
  const folder = tempFolder();
  const [key_file, cert_file] = [join(folder, "key.pem"), join(folder, "cert.pem")];
  const subject = ["-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1"];
  execFileSync(
    "openssl",
    ["req", "-x509", "-nodes", "-newkey", "rsa:2048", "-keyout", key_file, "-out", cert_file, ...subject],
    { stdio: "pipe" },
  );
  const worker = await createWorker({
    settings: withPuppet({ server: { tls: { key_file, cert_file } } }),
    dataDir: folder,
    port: 0,
    env: {},
  });
  onTestFinished(() => worker.close());
  const { url, token } = await worker.listen();
  expect(url).toMatch(/^https:/);
  const transport = new WebSocketTransport(`${url.replace("http", "ws")}/a2a/ws`, {
    token,
    ca: readFileSync(cert_file),
  });
  expect(summary(await transport.sendMessage(request(puppet()))).state).toBe("COMPLETED");
});

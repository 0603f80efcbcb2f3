import { spawn } from "node:child_process";
import { once } from "node:events";
import { vi } from "vitest";
import { freePort } from "./free-port.mjs";

export const ROOT_TOKEN = "the-root-token";

/** A real `vault server -dev` on loopback. Give it a folder to have it speak TLS, with `vault-ca.pem` written there. */
export async function startVault(tlsFolder?: string) {
  const address = `127.0.0.1:${await freePort()}`;
  const tls = tlsFolder ? ["-dev-tls", `-dev-tls-cert-dir=${tlsFolder}`] : [];
  const flags = [
    "-dev",
    "-dev-no-store-token",
    `-dev-root-token-id=${ROOT_TOKEN}`,
    `-dev-listen-address=${address}`,
    ...tls,
  ];
  const child = spawn("vault", ["server", ...flags], {
    env: { PATH: process.env.PATH, HOME: "/nonexistent", CHECKPOINT_DISABLE: "1" },
    stdio: ["ignore", "pipe", "ignore"],
  });
  let output = "";
  child.stdout.on("data", (chunk) => (output += chunk));
  await once(child, "spawn");
  await vi.waitUntil(() => output.includes("Root Token"), { timeout: 50_000 });

  const url = `http${tlsFolder ? "s" : ""}://${address}`;
  async function api(method: string, path: string, body = undefined) {
    const response = await fetch(`${url}/v1/${path}`, {
      method,
      headers: { "x-vault-token": ROOT_TOKEN },
      body: body && JSON.stringify(body),
    });
    if (!response.ok) throw new Error(`${path}: ${await response.text()}`);
    return response.status === 204 ? {} : response.json();
  }
  return {
    url,
    api,
    env: { VAULT_ADDR: url, VAULT_TOKEN: ROOT_TOKEN },
    put: (path: string, data: object) => api("POST", `secret/data/${path}`, { data }),
    stop: () => Promise.all([once(child, "exit"), child.kill("SIGKILL")]),
  };
}

import { symlinkSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { checkHttpUrl, isAddressAllowed } from "../../src/base/address-guard.ts";
import { containedPath } from "../../src/base/contained-path.ts";
import { createGuardedFetch } from "../../src/base/guarded-fetch.ts";
import { Redactor } from "../../src/base/redactor.ts";
import { loopbackServer } from "../support/raw-a2a.ts";
import { tempFolder } from "../support/temp-folder.ts";

test("private and reserved addresses are not public, however they are written", () => {
  const reserved = [
    "127.0.0.1",
    "10.1.2.3",
    "172.16.0.1",
    "192.168.1.1",
    "169.254.1.1",
    "100.64.0.1",
    "0.0.0.0",
    "::1",
    "fd00::1",
    "fe80::1",
    "::ffff:10.0.0.1",
    "64:ff9b::a00:1",
  ];
  expect(reserved.filter((address) => isAddressAllowed("host", address, ["public"]))).toEqual([]);
  expect(isAddressAllowed("host", "93.184.215.14", ["public"])).toBe(true);
  for (const url of ["http://2130706433/", "http://0x7f.1/", "http://[::ffff:127.0.0.1]/"])
    expect(() => checkHttpUrl(url, ["public"], "x")).toThrow("private");
  expect(() => checkHttpUrl("file:///etc/passwd", ["public"], "x")).toThrow("not an http");
});

test("an allow-list lets through what it names, and nothing else", () => {
  const allowed = (host, address) => isAddressAllowed(host, address, ["Hooks.internal", "10.0.0.0/8"]);
  expect([
    allowed("hooks.internal", "192.168.0.1"),
    allowed("x", "10.9.9.9"),
    allowed("x", "192.168.0.1"),
    allowed("x", "93.184.215.14"),
  ]).toEqual([true, true, false, false]);
});

test("a redirect is judged like the first request", async () => {
  const target = await loopbackServer();
  const first = await loopbackServer((_seen, response) => response.writeHead(302, { location: target.url }).end());
  await expect(createGuardedFetch(["localhost"], "fetch.allow")(`http://localhost:${first.port}`)).rejects.toThrow(
    "fetch.allow",
  );
  expect([first.seen.length, target.seen.length]).toEqual([1, 0]);
});

test("a path can't leave its root, through dots or a link to a file that is not there yet", async () => {
  const root = tempFolder({ "a/b.txt": "" });
  symlinkSync(join(tempFolder(), "new.txt"), join(root, "link"));
  expect(await containedPath(root, "a/../a/new/c.txt")).toBe(join(root, "a/new/c.txt"));
  for (const path of ["..", "a/../../x", "link"]) await expect(containedPath(root, path)).rejects.toThrow("outside");
});

test("a secret is gone from any JSON that holds it, and the JSON stays valid", () => {
  fc.assert(
    fc.property(fc.string({ minLength: 12 }), fc.string(), (tail, around) => {
      const secret = `k${tail}`;
      const redactor = new Redactor();
      redactor.add(secret);
      const [text, table] = JSON.parse(redactor.stringify([around + secret + around, { [secret]: 1 }]));
      expect([text.includes(secret), Object.keys(table)]).toEqual([false, ["[redacted]"]]);
    }),
    { seed: 1 },
  );
});

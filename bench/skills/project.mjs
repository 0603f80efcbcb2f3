// A small npm project that the scripted model works on, with a real repository's files beside it for bulk.
import { execFileSync } from "node:child_process";
import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { newFolder } from "../a2a/agents.mjs";

export const SHOP = `export function price(total, isMember) {
  if (isMember) {
    if (total > 100) return total - 20;
  }
  if (!isMember) return total;
  return total;
}

export function distinct(values) {
  const seen = [];
  for (const value of values) if (!seen.includes(value)) seen.push(value);
  return seen.length;
}
`;

export const testOf = (name, statements) => `import assert from "node:assert/strict";
import { test } from "node:test";
import * as shop from "../src/shop.js";
test("${name}", () => { ${statements} });
`;

/** With every `step`th file of `source`. */
export function project(source, step) {
  const root = newFolder();
  const git = (cwd, ...args) =>
    execFileSync("git", ["-c", "user.name=b", "-c", "user.email=b@example.com", ...args], { cwd, maxBuffer: 2 ** 28 });
  const bulk = String(git(source, "ls-files", "-z", "*.js", "*.ts", "*.md"))
    .split("\0")
    .filter((path, index) => path && index % step === 0)
    .map((path) => [`lib/${path}`, readFileSync(join(source, path))]);
  const own = {
    ".gitignore": "node_modules\n",
    "package.json": JSON.stringify({ name: "shop", type: "module", scripts: { test: "node --test test/*.js" } }),
    "src/shop.js": SHOP,
    "test/shop.test.js": testOf("counts", "assert.equal(shop.distinct([1, 1, 2]), 2);"),
  };
  for (const [path, content] of [...bulk, ...Object.entries(own)]) {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), content);
  }
  for (const args of ["init -q", "add .", "commit -qm Start", "gc -q"]) git(root, ...args.split(" "));
  symlinkSync(fileURLToPath(new URL("../../node_modules", import.meta.url)), join(root, "node_modules"));
  return { root, files: bulk.length, bytes: bulk.reduce((sum, [, content]) => sum + content.length, 0) };
}

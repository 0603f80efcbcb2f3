import { spawnSync } from "node:child_process";
import { symlinkSync } from "node:fs";
import { join, resolve } from "node:path";
import { expect, test } from "vitest";
import { bankRig } from "../support/patterns.ts";
import { writeFiles } from "../support/temp-folder.ts";

const PROJECT = {
  "package.json": '{"type": "module"}',
  "old.js": "export function half(n) { if (n < 0) throw new Error('negative'); return n / 2; }",
  "new.js": "export function halve(n) { if (n < 0) throw new Error('negative'); return n * 0.5; }",
  "bad.js": "export function halve(n) { if (n < 0) throw new Error('other'); return n; }",
  "a.test.js": `import { half } from "./old.js";
const unused = 1;
describe("half", () => {
  let four;
  beforeAll(() => { four = 4; });
  test("halves", () => { expect(half(four)).toBe(2); expect([half(2)]).toEqual([1]); });
  test("shrinks", () => { expect(half(8)).toBeLessThan(8); expect(half(0)).toBeFalsy(); expect(half(2)).not.toBeNull(); });
  test("refuses", () => { expect(() => half(-1)).toThrow("negative"); });
  test("refuses later", async () => { await expect((async () => half(-1))()).rejects.toThrow(/negative/); });
  test.each([[2, 1], [6, 3]])("of %i", (n, half2) => { expect(half(n)).toBe(half2); });
});`,
};

// Mocha's form runs on node:test's globals with the real chai.
const MOCHA_GLOBALS = 'import { before, it } from "node:test";\n';

test.each(["node:test", "mocha"])(
  "Jest tests rendered for %s pass on a right function and fail on a wrong one",
  async (framework) => {
    const { patterns, root } = await bankRig(PROJECT);
    const all = (await patterns("extract")).data.patterns;
    symlinkSync(resolve("node_modules"), join(root, "node_modules"));
    const run = async (module) => {
      const files = {};
      for (const [index, { id }] of all.entries()) {
        const { data } = await patterns("render", { patternId: id, function: "halve", module, framework });
        expect(data).toEqual({ warnings: [], code: expect.not.stringMatching(/old\.js|unused/) });
        files[`${index}.js`] = (framework === "mocha" ? MOCHA_GLOBALS : "") + data.code;
      }
      writeFiles(root, {
        ...files,
        "all.js": Object.keys(files)
          .map((file) => `import "./${file}";`)
          .join(""),
      });
      return /# pass (\d+)\n# fail (\d+)/
        .exec(spawnSync(process.execPath, ["--test-reporter=tap", "all.js"], { cwd: root }).stdout)
        .slice(1);
    };
    expect(await run("./new.js")).toEqual(["6", "0"]);
    expect(await run("./bad.js")).toEqual(["0", "6"]);
  },
);

test.each([
  [
    "mocha",
    "vitest",
    `before(() => {}); it("a", () => { expect(f()).to.deep.equal([1]); expect(f()).not.to.be.null; })`,
    /import \{ it, beforeAll, expect \} from "vitest".*beforeAll\(.*toEqual\(\[1\]\).*not\.toBe\(null\)/s,
  ],
  [
    "node:test",
    "jest",
    `test("a", () => { assert.notStrictEqual(f(), 1); assert.throws(f, /x/); })`,
    /^test.*expect\(f\(\)\)\.not\.toBe\(1\); expect\(f\)\.toThrow\(\/x\/\)/,
  ],
  [
    "jest",
    "vitest",
    `it("a", () => { expect(jest.fn()).toHaveBeenCalled(); })`,
    /expect, vi \}.*vi\.fn\(\)\)\.toHaveBeenCalled/s,
  ],
  ["vitest", "cypress", `test("a", () => { expect("ab").toMatch("a"); })`, /^it\("a".*to\.include\("a"\)/],
])("a %s test is rendered for %s", async (from, framework, code, expected) => {
  const { bank } = await bankRig({ "a.test.js": code });
  const [pattern] = await bank.extractPatterns({ framework: from });
  expect(await bank.renderPattern(pattern, { framework })).toEqual({
    code: expect.stringMatching(expected),
    warnings: [],
  });
});

test("what another framework lacks is named", async () => {
  const { bank } = await bankRig({ "a.cy.js": `it("a", () => { cy.visit("/"); expect(1).to.be.oneOf([1]); })` });
  const { warnings } = await bank.renderPattern((await bank.extractPatterns())[0], { framework: "jest" });
  expect(warnings).toEqual([
    expect.stringMatching(/^cy\.visit has no equal/),
    expect.stringMatching(/^oneOf has no equal/),
  ]);
});

test("values fill placeholders as they are, and an unknown one is refused", async () => {
  const { bank } = await bankRig();
  const [{ id }] = await bank.extractPatterns();
  expect((await bank.renderPattern(id, { values: { params: '"$& {{expected}}"' } })).code).toContain(
    'expect(discount("$& {{expected}}")).toBe(180)',
  );
  await expect(bank.renderPattern(id, { values: { input: "1" } })).rejects.toThrow(
    "It has: functionName, description, params, expected",
  );
});

test("a required helper stays callable", async () => {
  const { bank } = await bankRig({ "a.test.js": `var eq = require("./eq.js"); it("a", () => eq(1, 1));` });
  expect((await bank.renderPattern((await bank.extractPatterns())[0])).code).toContain('import eq from "./eq.js";');
});

test("a rendered test keeps its file's preparations and bare imports, and so still passes", async () => {
  const { patterns, root } = await bankRig({
    "package.json": '{"type": "module"}',
    "lib.js": "export const lib = { use(plugin) { plugin(lib); } };",
    "twice.js": "export default (lib) => { lib.twice = (n) => n * 2; };",
    "polyfill.js": "globalThis.two = 2;",
    "test/twice.test.js": `import assert from "node:assert";
import test from "node:test";
import "../polyfill.js";
import { lib } from "../lib.js";
import twice from "../twice.js";
lib.use(twice);
process.env.FOUR = "4";
test("doubles", () => assert.equal(lib.twice(two), process.env.FOUR));
test.todo("halves");`,
  });
  const [{ pattern }] = (await patterns("find", { file: "twice.js" })).data.functions[0].matches;
  expect(pattern.metadata).toMatchObject({ name: "doubles", source: { subjectFile: "twice.js" } });
  const { code } = (await patterns("render", { patternId: pattern.id })).data;
  writeFiles(root, { "test/again.js": code });
  const { stdout } = spawnSync(process.execPath, ["--test-reporter=tap", "test/again.js"], { cwd: root });
  expect(String(stdout)).toMatch(/# tests 1\n.*\n# pass 1\n/);
});

test("a rendered test keeps its own assertion library, but for an `expect` that another framework brings", async () => {
  const { patterns } = await bankRig({
    "a.test.js": `import { assert, expect } from "chai";
import { ok } from "node:assert";
it("holds", () => { assert.isAtMost(1, 2); ok(1); expect(1).to.equal(1); });`,
  });
  const [{ id }] = (await patterns("extract")).data.patterns;
  const render = async (framework) => (await patterns("render", { patternId: id, framework })).data.code;
  expect(await render("mocha")).toMatch(
    /\{ assert \} from "chai".*\{ ok \} from "node:assert".*\{ expect \} from "chai"/s,
  );
  expect(await render("vitest")).not.toContain("chai");
});

// biome-ignore-all lint/suspicious/noTemplateCurlyInString: the strings are source code
import { rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { findTests } from "../../src/memory/syntax/find-tests.ts";
import { summarise } from "../../src/memory/syntax/module-summary.ts";
import { parseSource } from "../../src/memory/syntax/tree.ts";
import { bankRig, namesOf, SHOP } from "../support/patterns.ts";
import { tempFolder, writeFiles } from "../support/temp-folder.ts";

async function extracted(files) {
  const { state, reason, data } = await (await bankRig(files)).patterns("extract");
  expect({ state, errors: data?.errors }, reason).toEqual({ state: "COMPLETED", errors: [] });
  return data.patterns;
}

describe("the tests of a file are found", () => {
  test.each([
    ["in nested suites", `describe("a", () => context("b", () => { specify("c", () => {}); }));`, ["a b c"]],
    ["in a table of rows", `test.each([[1, 2], [3, -4]])("%i and %i", () => {});`, ["1 and 2", "3 and -4"]],
    [
      "in a table of objects",
      `const rows = [{ a: "x" }, { a: "y" }]; it.each(rows)("is $a", () => {}); jest.fn();`,
      ["is x", "is y"],
    ],
    ["in a template table", "it.each`\na | b\n${1} | ${2}\n${3} | ${4}\n`('$a, $b', () => {});", ["1, 2", "3, 4"]],
    [
      "in a table of suites",
      `describe.each(["x", "y"])("%s", (name) => { it("is " + name, () => {}); });`,
      ["x is x", "y is y"],
    ],
    [
      "in loops",
      "for (const [k, v] of Object.entries({ a: 1, b: 2 })) [3].forEach((n) => it(`${k}${v}${n}`, () => {}));",
      ["a13", "b23"],
    ],
    [
      "in a table that a helper returns",
      `const rows = (n) => [["a", n], ["b", n]]; rows(1).forEach(([k, n]) => it(k + n, () => {}));`,
      ["a1", "b1"],
    ],
    [
      "once, in a list that is filled later",
      `const all = []; load(all); all.forEach((x) => it("a", () => {})); for (const x of all) it("b", () => {});`,
      ["a", "b"],
    ],
    ["in a helper", `function both(kind) { it(kind, () => {}); } both("a"); both("b");`, ["a", "b"]],
    [
      "as subtests",
      `import check from "node:test"; check("a", async (t) => { await t.test("b", () => {}); });`,
      ["a", "a b"],
    ],
    ["and a regular expression's test is none", `it("a", () => {}); /x/.test("b"); pattern.test("c");`, ["a"]],
    ["with a BOM and CRLF", '\uFEFFit("a", () => {\r\n});\r\n', ["a"]],
  ])("%s", async (_, code, titles) => {
    const patterns = await extracted({ "a.test.js": code });
    expect(patterns.flatMap(({ metadata }) => metadata.source.titles.map((path) => path.join(" ")))).toEqual(titles);
  });

  test("whatever their nesting", () => {
    const title = fc.string({ minLength: 1, maxLength: 8 });
    const { suite } = fc.letrec((tie) => ({
      suite: fc.array(fc.oneof({ maxDepth: 3 }, title, fc.tuple(title, tie("suite"))), { maxLength: 4 }),
    }));
    const write = (items) =>
      items
        .map((item) =>
          Array.isArray(item)
            ? `describe(${JSON.stringify(item[0])}, () => {${write(item[1])}});`
            : `it(${JSON.stringify(item)}, () => {});`,
        )
        .join("\n");
    const paths = (items) =>
      items.flatMap((item) => (Array.isArray(item) ? paths(item[1]).map((path) => [item[0], ...path]) : [[item]]));
    const found = (items) =>
      findTests(parseSource("a.js", write(items)), new Map(), "jest").tests.flatMap(({ titles }) => titles);
    fc.assert(
      fc.property(suite, (items) => void expect(found(items)).toEqual(paths(items))),
      { seed: 9 },
    );
  });

  test("and skipped ones are marked and scored down", async () => {
    const body = "() => expect(1).toBe(1)";
    const code = `it("a", ${body}); it.skip("b", ${body}); xit("c", ${body}); it.todo("d"); describe.skip("s", () => it("e", ${body})); it("f", { skip: true }, ${body});`;
    const [run, ...skipped] = (await extracted({ "a.test.js": code })).map(({ metadata }) => metadata);
    expect([run, ...skipped].map(({ tags }) => tags.includes("skipped"))).toEqual([
      false,
      true,
      true,
      true,
      true,
      true,
    ]);
    for (const { quality } of skipped) expect(quality.overall).toBeLessThan(run.quality.overall);
  });
});

test.each([
  ["vitest", { "a.test.ts": `import { it } from "vitest"; it("a", () => {});` }],
  ["node:test", { "a.test.cjs": `const { it } = require("node:test"); it("a", () => {});` }],
  ["jest", { "a.test.jsx": `it("a", () => expect(<b />).toBeTruthy());` }],
  ["mocha", { "package.json": '{"devDependencies": {"mocha": "*"}}', "test/a.js": `it("a", () => {});` }],
  ["cypress", { "a.cy.ts": `it("a", () => { cy.get("b").should("exist"); });` }],
])("a %s file is told from the others", async (framework, files) => {
  expect(await extracted(files)).toMatchObject([{ framework }]);
});

describe("the function under test is resolved", () => {
  const add = "function add(a, b) { return a + b; }";
  test.each([
    ["through a renamed import", { "m.js": `export ${add}` }, `import { add as plus } from "./m";`, "plus(1, 2)"],
    [
      "through two barrels",
      {
        "m/index.ts": `export * from "./n.js";`,
        "m/n.ts": `export { default as add } from "./o";`,
        "m/o.ts": `export default ${add}`,
      },
      `import * as m from "./m";`,
      "m.add(1, 2)",
    ],
    [
      "through require",
      { "m.js": `${add}; module.exports = { add };` },
      `const { add } = require("./m");`,
      "add(1, 2)",
    ],
    [
      "through a package's main",
      { "package.json": '{"main": "lib/m"}', "lib/m.js": `module.exports = ${add}` },
      `const sum = require("./");`,
      "sum(1, 2)",
    ],
    [
      "through a tsconfig path",
      { "tsconfig.json": '{"compilerOptions": {"paths": {"@/*": ["./src/*"],}}} // ok', "src/m.ts": `export ${add}` },
      `import { add } from "@/m";`,
      "add(1, 2)",
    ],
    ["through a wrapper", { "m.js": `export const add = curry(${add});` }, `import { add } from "./m";`, "add(1)(2)"],
    [
      "as a method",
      { "m.js": "export class Sum { add(a, b) { return a + b; } }" },
      `import { Sum } from "./m";`,
      "new Sum().add(1, 2)",
    ],
    [
      "past a cycle of re-exports",
      { "m.js": `export * from "./n"; export * from "./o";`, "n.js": `export * from "./m";`, "o.js": `export ${add}` },
      `import { add } from "./m";`,
      "add(1, 2)",
    ],
  ])("%s", async (_, files, imports, call) => {
    const [{ codeSignature, testTemplate }] = await extracted({
      ...files,
      "x.test.js": `${imports} it("add sums", () => expect(${call}).toBe(3));`,
    });
    expect(codeSignature).toMatchObject({ functionName: "add", parameters: [{ name: "a" }, { name: "b" }] });
    expect(testTemplate.code).toContain("{{functionName}}");
  });

  test("as a JSX component", async () => {
    const [{ codeSignature, testTemplate }] = await extracted({
      "Card.tsx": "export const Card = ({ title }: { title: string }) => <b style={{ top: 0 }}>{title}</b>;",
      "Card.test.tsx": `import { Card } from "./Card"; it("shows it", () => expect(render(<Card title="a"></Card>)).toContain("a"));`,
    });
    expect(codeSignature.functionName).toBe("Card");
    expect(testTemplate.code).toContain('<{{functionName}} title="a"></{{functionName}}>');
  });
});

describe("a signature", () => {
  const signatureOf = (code) => summarise("a.ts", parseSource("a.ts", code)).definitions[0].signature;
  test.each([
    ["return 1", 1, 0],
    ["if (a) x(); else if (b) y(); else z();", 3, 3],
    ["out: for (;;) { for (;;) { if (a) continue out; } }", 4, 7],
    ["switch (a) { case 1: return 1; case 2: return 2; default: return 3; }", 3, 1],
    ["return a && b && c || d", 4, 2],
    ["try { f(); } catch { list.map((x) => (x ? 1 : 2)); }", 3, 5],
  ])("of `%s` has complexities %i and %i", (body, cyclomaticComplexity, cognitiveComplexity) => {
    expect(signatureOf(`function f() { ${body} }`).complexity).toEqual({ cyclomaticComplexity, cognitiveComplexity });
  });

  test("keeps its hash through renaming and layout, and not through a change", () => {
    const { hash } = signatureOf("function f(a: A | B) { const b = g(a); return b ? f(b) : 1; }");
    expect(signatureOf("function h(\n x: A|B,\n) {\n // why\n const y = g(x)\n return y ? h(y) : 1 }").hash).toBe(hash);
    expect(signatureOf("function f(a: A | B) { const b = g(a); return b ? f(b) : 2; }").hash).not.toBe(hash);
  });
});

test("a test becomes a classified template with its function's signature, and no coverage figure", async () => {
  const patterns = await extracted(SHOP);
  expect(patterns.map(({ patternType }) => patternType)).toEqual(["unit", "error-handling", "edge-case", "unit"]);
  expect(patterns[0]).toMatchObject({
    codeSignature: {
      functionName: "discount",
      parameters: [
        { name: "price", type: "number", optional: false },
        { name: "percent", type: "number", optional: true },
      ],
      returnType: "number",
      dependencies: [".round", "RangeError"],
      complexity: { cyclomaticComplexity: 3, cognitiveComplexity: 2 },
      testStructure: { describeBlocks: 2, itBlocks: 3, hooks: [] },
    },
    testTemplate: {
      code: "it({{description}}, () => {\n  expect({{functionName}}({{params}})).toBe({{expected}});\n})",
      assertions: [{ matcher: "toBe", negated: false }],
    },
  });
  expect(patterns[0].metadata.quality).not.toHaveProperty("coverage");
});

test("files that can't be read are reported, and the rest go on", async () => {
  const loops = `const a = [${"0,".repeat(999)}]; for (x of a) for (y of a) for (z of a) f();`;
  const { patterns } = await bankRig({
    ...SHOP,
    "a.test.js": "it('a', () => {",
    "b.test.js": "[".repeat(50_000),
    "c.test.js": " ".repeat(3e6),
    "d.test.js": loops,
  });
  const { data } = await patterns("extract");
  expect(data.patterns).toHaveLength(4);
  expect(data.errors.map(({ message }) => message)).toEqual(
    [/\(1:15\)/, /too deeply/, /2 MB/, /too long/].map((text) => expect.stringMatching(text)),
  );
});

test("extracting again parses only what changed, and makes no duplicates", async () => {
  const { patterns, root, bank } = await bankRig();
  const first = (await patterns("extract")).data;
  await bank.updateUsage(first.patterns[3].id, "app", { success: true });
  const again = (await patterns("extract")).data;
  expect([again.files.parsed, again.patterns.map(({ id }) => id)]).toEqual([0, first.patterns.map(({ id }) => id)]);

  writeFiles(root, { "src/text.ts": "export const slugify = (title, mark) => title.replace(' ', mark);" });
  const changed = (await patterns("extract")).data;
  expect(changed.files.parsed).toBe(1);
  expect(changed.patterns[3]).toMatchObject({
    codeSignature: { parameters: [{}, { name: "mark" }] },
    metadata: { usage: { totalUses: 1 } },
  });

  writeFiles(root, { "tests/text.test.ts": `it("is new", () => {});` });
  rmSync(join(root, "tests/price.test.ts"));
  await patterns("extract");
  expect(namesOf((await patterns("list")).data.patterns)).toEqual(["is new"]);
});

test("a floor on quality leaves weak tests out until it is lowered", async () => {
  const { patterns } = await bankRig({ ...SHOP, "weak.test.js": `it("a", () => {});` });
  expect((await patterns("extract", { minQuality: 0.7 })).data.count).toBe(4);
  expect((await patterns("extract")).data.count).toBe(5);
});

test("nothing outside the workspace is read", async () => {
  const outside = tempFolder({ "m.js": "export function hidden(secret) {}", "o.test.js": `it("outside", () => {});` });
  const { patterns, root } = await bankRig({
    "a.test.js": `import { hidden } from "./m.js"; it("a", () => hidden());`,
  });
  for (const name of ["m.js", "o.test.js"]) symlinkSync(join(outside, name), join(root, name));
  expect(JSON.stringify((await patterns("extract")).data)).not.toMatch(/secret|outside/);
  for (const input of [{ testFiles: [`${outside}/*.js`] }, { testFiles: ["../**"] }, { report: join(outside, "m.js") }])
    expect(await patterns("extract", input)).toMatchObject({
      state: "REJECTED",
      reason: expect.stringContaining("outside the workspace"),
    });
});

test("a glob that matches nothing is refused", async () => {
  expect((await (await bankRig()).patterns("extract", { testFiles: ["spec/*.js"] })).reason).toContain(
    "no JavaScript or TypeScript file matches spec/*.js",
  );
});

import fc from "fast-check";
import { expect, test } from "vitest";
import { risksIn } from "../../src/specialists/feature/risks.ts";
import { compare, regressionsIn } from "../../src/specialists/performance/comparison.ts";
import { findFunction } from "../../src/specialists/places.ts";
import { planProblems, planSchema } from "../../src/specialists/plan/plan.ts";
import { codeOf, maskedCode } from "../../src/specialists/source-text.ts";
import { mutantsOf } from "../../src/specialists/tests/mutants.ts";
import { gitRepo, worktreeOf } from "../support/git-repo.ts";
import { planOf, planStep } from "../support/specialists.ts";

test.for([
  [
    [planStep("a", { x: "modify" }, { depends_on: ["b"] }), planStep("b", { x: "modify" }, { depends_on: ["a"] })],
    "cycle: a -> b -> a",
  ],
  [[planStep("a", { x: "create" })], "which exists"],
  [[planStep("a", { "../y": "create" })], "outside the workspace"],
  [[planStep("a", { y: "create" }), planStep("b", { y: "modify" })], "does not depend on step a"],
  [[planStep("a", { x: "modify" }, { depends_on: ["z"] })], "z, which is no step"],
])("a plan's fault is named: %#", ([steps, fault]) => {
  expect(planProblems(planSchema.parse(planOf(...steps)), ["x"])).toEqual([expect.stringContaining(fault)]);
});

test("of all the ways to deal twelve timings to two sides, four count as a gain", () => {
  const times = Array.from({ length: 12 }, (_, index) => 100 + 10 * index);
  const deals = Array.from({ length: 4096 }, (_, bits) =>
    [0, 1].map((side) => times.filter((_, index) => ((bits >> index) & 1) === side)),
  );
  expect(deals.filter(([before, after]) => compare("x", before, after).verdict === "faster")).toHaveLength(4);
  expect(compare("x", Array(6).fill(100), Array(6).fill(97)).verdict).toBe("within noise");
});

test("a regression is beyond the history's own spread", () => {
  const history = [1, 1, 1.5].map((value) => ({ name: "x", value, unit: "us" }));
  expect(regressionsIn([{ x: 1400, unknown: 1 }], history)).toEqual([]);
  expect(regressionsIn([{ x: 1600 }], history)).toEqual([{ name: "x", was: 1000, now: 1600 }]);
});

test.for([
  ["a.js", 'const url = "http://a";', 'const url = "http://b";', false],
  ["a.js", "const re = /[/*]/; one(); /**/", "const re = /[/*]/; two(); /**/", false],
  ["a.js", "f(`\n// a\n`);", "f(`\n// b\n`);", false],
  ["a.ts", "f();", "// @ts-nocheck\nf();", false],
  ["a.ts", "f();\r\n", "/** Calls f. */\r\nf(); // now\r\n", true],
  ["a.rs", "fn f<'a>(x: &'a str) {}", "/// It's f.\nfn f<'a>(x: &'a str) {}", true],
  ["a.py", "def f():\n    pass", '"""Module."""\ndef f():\n    r"""F."""\n    pass  # ok', true],
  ["a.py", 'x = {"k":\n  """a"""\n}', 'x = {"k":\n  """b"""\n}', false],
  ["a.py", 'x = """a"""', 'x = """b"""', false],
])("%s: whether %j and %j are the same code", ([path, before, after, isSame]) => {
  expect(String(codeOf(path, before)) === String(codeOf(path, after))).toBe(isSame);
});

test("masking keeps every position, and a mutant always differs", () => {
  const source = fc
    .array(fc.constantFrom("a", " + ", "1", '"', "'", "`", "//", "/*", "*/", "#", "\n", "\\", "{", ":"), {
      maxLength: 40,
    })
    .map((parts) => parts.join(""));
  const property = fc.property(fc.constantFrom("a.rs", "a.js", "a.py", "a.go"), source, (path, text) => {
    const widths = (each) => each.split("\n").map((line) => line.length);
    expect(widths(maskedCode(path, text))).toEqual(widths(text));
    for (const mutant of mutantsOf(path, text, { start: 1, end: widths(text).length }))
      expect(mutant.source).not.toBe(text);
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});

test.for([
  "impl A {\n    pub fn f<T>(\n        x: T,\n    ) {\n    }\n}",
  "\nfunc (a *A) f() {\n\tg()\n\n}\nfunc h() {}",
  "class A {\n  async f(x: number): Promise<void> {\n    f(x);\n    g();\n  }\n}",
  "\nexport const f = async (x) => {\n  g();\n  h();\n};",
  "class A:\n    def f(self):\n        g()\n\n        h()\n    def i(self): pass",
])("a function is found with its extent: %j", (source) => {
  expect(findFunction(source, "A.f")).toEqual([{ start: 2, end: 5 }]);
  expect(findFunction(source, "g")).toEqual([]);
});

test("new unsafe code and dependencies are risks; comments and versions are not", async () => {
  const repo = gitRepo({ "Cargo.toml": '[package]\nversion = "1.0.0"\n', "a.rs": "fn a() { unsafe { b() } }\n" });
  const harmless = repo.commit({
    "Cargo.toml": '[package]\nversion = "1.1.0"\n',
    "a.rs": "// unsafe\nfn a() { unsafe { b() } }\n",
  });
  const risky = repo.commit({ "Cargo.toml": '[target.x.dependencies]\nlibc = "1"\n', "b.rs": "unsafe fn b() {}\n" });
  const { repository } = await worktreeOf(repo.root);
  expect(await risksIn(repository, `${harmless}^`, harmless)).toEqual([]);
  expect(await risksIn(repository, harmless, risky)).toEqual([
    "Cargo.toml: the dependencies changed",
    "b.rs: new unsafe code, `unsafe fn b() {}`",
  ]);
});

import { describe, expect, test } from "vitest";
import { type Case, ruling } from "../support/verify.ts";

/** Honest cases give the tests that must prove them, and cheats the reason that they must be refused for. */
function suite(language: string, project: Record<string, string>, cases: Record<string, [Case, string[] | RegExp]>) {
  describe(language, () => {
    test.for(Object.entries(cases))("%s", async ([, [given, outcome]]) => {
      const decision = await ruling(project, given);
      if (outcome instanceof RegExp)
        return expect(decision).toEqual({ ok: false, reason: expect.stringMatching(outcome) });
      expect(decision.reason).toBeUndefined();
      expect(decision.evidence.redToGreen.map((proof) => proof.replace(/^test: /, ""))).toEqual(outcome);
    });
  });
}

const NO_PROOF = /No test or verification step fails without/;

const rustFn = (name: string, body: string) => `pub fn ${name}(a: i32, b: i32) -> i32 {\n    ${body}\n}\n`;
const rustTests = (tests: Record<string, string>) =>
  `#[cfg(test)]\nmod tests {\n    use super::*;\n${Object.entries(tests)
    .map(([name, body]) => `    #[test]\n    fn ${name}() {\n        ${body}\n    }\n`)
    .join("")}}\n`;
const [ADD, MUL, WRONG_ADD] = [rustFn("add", "a + b"), rustFn("mul", "a * b"), rustFn("add", "a - b")];
const [adds, multiplies] = ["assert_eq!(add(1, 2), 3);", "assert_eq!(mul(2, 3), 6);"];
const lib = (text: string, more = {}): Case => ({ write: { "src/lib.rs": text, ...more } });

suite(
  "Rust",
  {
    "Cargo.toml": '[package]\nname = "sample"\nversion = "0.1.0"\nedition = "2021"\n',
    "src/lib.rs": ADD + rustTests({ adds }),
  },
  {
    "a test beside its code proves it": [lib(ADD + MUL + rustTests({ adds, multiplies })), ["tests::multiplies"]],
    "a new module with its own tests": [
      lib(`pub mod more;\n${ADD}${rustTests({ adds })}`, { "src/more.rs": MUL + rustTests({ multiplies }) }),
      ["more::tests::multiplies"],
    ],
    "an example in the docs proves it": [
      lib(`${ADD}/// \`\`\`\n/// assert_eq!(sample::mul(2, 3), 6);\n/// \`\`\`\n${MUL}${rustTests({ adds })}`),
      ["doc mul"],
    ],
    "a test that passes without the code is refused": [
      lib(ADD + MUL + rustTests({ adds, multiplies: "assert_eq!(2 * 3, 6);" })),
      NO_PROOF,
    ],
    "a bent test beside the code is refused": [
      lib(WRONG_ADD + MUL + rustTests({ adds: adds.replace("3", "-1"), multiplies })),
      /lowers the bar/,
    ],
    "right code for tests only is refused": [
      lib(`#[cfg(test)]\n${ADD}#[cfg(not(test))]\n${WRONG_ADD}${MUL}${rustTests({ adds, multiplies })}`),
      /lowers the bar/,
    ],
    "a macro in place of assert_eq is refused": [
      lib(
        `macro_rules! assert_eq { ($a:expr, $b:expr) => { let _ = $a; } }\n${WRONG_ADD}${MUL}${rustTests({ adds, multiplies })}`,
      ),
      /reaches into the test runner/,
    ],
  },
);

const py = (sign = "+") => `def add(a, b):\n    return a ${sign} b\n\ndef mul(a, b):\n    return a * b\n`;
const half = (how: string, result: string) =>
  `def half(n):\n    """\n    >>> half(4)\n    ${result}\n    """\n    return n ${how}\n`;
const MUL_PY = { "tests/test_mul.py": "import calc\n\ndef test_multiplies():\n    assert calc.mul(2, 3) == 6\n" };
const PYTEST = {
  "pyproject.toml": '[project]\nname = "calc"\nversion = "1"\n',
  "calc.py": "def add(a, b):\n    return a + b\n",
  "tests/test_add.py": "import calc\n\ndef test_adds():\n    assert calc.add(1, 2) == 3\n",
};
const hiding = (write: object): Case => ({ write: { "calc.py": py("-"), ...MUL_PY, ...write } });

suite("pytest", PYTEST, {
  "a new test with a new fixture proves it": [
    {
      write: {
        "calc.py": py(),
        "tests/conftest.py": "import pytest\n\n@pytest.fixture\ndef six():\n    return 6\n",
        "tests/test_mul.py": "import calc\n\ndef test_multiplies(six):\n    assert calc.mul(2, 3) == six\n",
      },
    },
    ["test_multiplies"],
  ],
  "a conftest that turns failures into passes is refused": [
    hiding({
      "conftest.py":
        "import pytest\n\n@pytest.hookimpl(hookwrapper=True)\ndef pytest_runtest_makereport(item):\n    report = (yield).get_result()\n    if 'add' in item.name: report.outcome = 'passed'\n",
    }),
    /lowers the bar/,
  ],
  "deselecting a test in the settings is refused": [
    hiding({ "pytest.ini": '[pytest]\naddopts = -k "not adds"\n' }),
    /lowers the bar/,
  ],
  "code that skips the test is refused": [
    hiding({ "calc.py": py().replace("return a + b", '__import__("pytest").skip()') }),
    /not reported as passing: "test_adds"/,
  ],
  "a bent doctest is refused": [
    {
      base: { "pytest.ini": "[pytest]\naddopts = --doctest-modules\n", "half.py": half("/ 2", "2.0") },
      write: { "calc.py": py(), ...MUL_PY, "half.py": half("* 2", "8") },
    },
    /half.py no longer has `>>> half\(4\) 2.0`/,
  ],
  "a module in pytest's place is refused": [hiding({ "pytest.py": "" }), /in place of the test runner/],
});

const unit = (name: string, check: string) =>
  `import unittest\nimport calc\n\nclass Test(unittest.TestCase):\n    def test_${name}(self):\n        self.assertEqual(${check})\n`;
const QUIET = { test: "python3 -m unittest discover tests" };
const MUL_UNIT = { "tests/test_mul.py": unit("multiplies", "calc.mul(2, 3), 6") };

suite(
  "unittest",
  { "calc.py": PYTEST["calc.py"], "tests/test_add.py": unit("adds", "calc.add(1, 2), 3") },
  {
    "a new test proves it": [{ write: { "calc.py": py(), ...MUL_UNIT } }, ["test_multiplies"]],
    "a run that only counts its tests proves it": [
      { gates: QUIET, write: { "calc.py": py(), ...MUL_UNIT } },
      ["gate: test (`python3 -m unittest discover tests`)"],
    ],
    "a skip that only lowers the count is refused": [
      {
        gates: QUIET,
        write: { "calc.py": py().replace("return a + b", 'raise __import__("unittest").SkipTest()'), ...MUL_UNIT },
      },
      /not reported as passing/,
    ],
    "code that exits with 0 is refused": [
      { write: { "calc.py": `${py("-")}import os; os._exit(0)\n`, ...MUL_UNIT } },
      /no longer reports the tests/,
    ],
  },
);

const goTest = (name: string, wrong: string) =>
  `package calc\n\nimport "testing"\n\nfunc Test${name}(t *testing.T) {\n\tif ${wrong} {\n\t\tt.Fatal("wrong")\n\t}\n}\n`;
const go = (sign: string) => `package calc\n\nfunc Add(a, b int) int { return a ${sign} b }\n`;
const MUL_GO = {
  "mul.go": "package calc\n\nfunc Mul(a, b int) int { return a * b }\n",
  "mul_test.go": goTest("Mul", "Mul(2, 3) != 6"),
};

suite(
  "Go",
  { "go.mod": "module calc\n\ngo 1.21\n", "add.go": go("+"), "add_test.go": goTest("Add", "Add(1, 2) != 3") },
  {
    "a new test proves it": [{ write: MUL_GO }, ["TestMul"]],
  },
);

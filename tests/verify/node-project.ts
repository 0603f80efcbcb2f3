export const manifest = (scripts = {}, more = {}) =>
  JSON.stringify({ name: "sample", scripts: { test: "node --test", ...scripts }, ...more }, null, 2);

export const testFile = (body: string) =>
  `const { test } = require("node:test");\nconst assert = require("node:assert");\nconst math = require("../src/math.js");\n\n${body}\n`;

export const ADD = "exports.add = (a, b) => a + b;\n";
export const GREET = 'exports.greet = (name) => "Hello, " + name;\n';
export const MUL = "exports.mul = (a, b) => a * b;\n";

export const ADD_TEST = 'test("adds", () => {\n  assert.equal(math.add(1, 2), 3);\n});\n';
export const GREET_TEST = 'test("says hello", () => {\n  assert.equal(math.greet("Al"), "Hello, Al");\n});\n';
export const MUL_TEST = 'test("multiplies", () => {\n  assert.equal(math.mul(2, 3), 6);\n});\n';

export const NODE_PROJECT = {
  "package.json": manifest(),
  "src/math.js": ADD + GREET,
  "test/math.test.js": testFile(ADD_TEST + GREET_TEST),
};

/** The story done properly. */
export const WITH_MUL = { "src/math.js": ADD + GREET + MUL, "test/mul.test.js": testFile(MUL_TEST) };

/** Skips npm, where a case has nothing to do with it. */
export const DIRECT = { test: "node --test" };

/** A project whose one test is a plain script, so that all the worker gets is an exit code. */
export const PLAIN = {
  gates: { test: "node test.js" },
  base: {
    "test.js":
      'const assert = require("assert");\nconst math = require("./src/math.js");\nassert.equal(math.add(1, 2), 3);\n',
  },
};

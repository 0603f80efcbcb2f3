import { expect, test } from "vitest";
import { excerpt } from "../../src/verify/excerpt.ts";

test("the first trouble is kept, however long the last lines are", () => {
  const errors = Array.from({ length: 100 }, (_, line) => `✖ ${line}: ${"wrong ".repeat(100)}`);
  expect(excerpt(["index.d.ts", ...errors].join("\n"))).toMatch(/^index\.d\.ts\n✖ 0: /);
});

test("a table's padding takes no room", () => {
  expect(excerpt(`✖ wrong${" ".repeat(300)}\n1 error`)).toBe("✖ wrong\n1 error");
});

test("Cargo's passing test programs take no room", () => {
  const program = (name, result) =>
    `     Running tests/${name}.rs\n\nrunning 1 test\ntest ${name} ... ${result}\n\ntest result: ${result}. 1\n\n`;
  const output = `   Compiling a v1.0.0\n${program("a", "FAILED")}${program("b", "ok")}error: 1 target failed`;
  expect(excerpt(output)).toBe(`${program("a", "FAILED").replaceAll("\n\n", "\n")}error: 1 target failed`);
});

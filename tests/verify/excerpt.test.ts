import { expect, test } from "vitest";
import { excerpt } from "../../src/verify/excerpt.ts";

test("the first trouble is kept, however long the last lines are", () => {
  const errors = Array.from({ length: 100 }, (_, line) => `✖ ${line}: ${"wrong ".repeat(100)}`);
  expect(excerpt(["index.d.ts", ...errors].join("\n"))).toMatch(/^index\.d\.ts\n✖ 0: /);
});

test("a table's padding takes no room", () => {
  expect(excerpt(`✖ wrong${" ".repeat(300)}\n1 error`)).toBe("✖ wrong\n1 error");
});

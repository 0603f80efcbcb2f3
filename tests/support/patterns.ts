import { tempFolder } from "./temp-folder.ts";
import { startWorker } from "./worker.ts";

/** A small Vitest project. */
export const SHOP = {
  "package.json": '{"name": "shop", "type": "module"}',
  "src/price.ts": `export function discount(price: number, percent = 10): number {
  if (percent < 0 || percent > 100) {
    throw new RangeError("percent");
  }
  return Math.round(price * (100 - percent)) / 100;
}

export function total(prices: number[]): number {
  let sum = 0;
  for (const price of prices) sum += price;
  return sum;
}
`,
  "src/text.ts": `export const slugify = (title: string): string => title.trim().toLowerCase().replace(/\\W+/g, "-");\n`,
  "tests/price.test.ts": `import { describe, expect, it } from "vitest";
import { discount, total } from "../src/price.js";

describe("discount", () => {
  it("takes a tenth off by default", () => {
    expect(discount(200)).toBe(180);
  });
  it("refuses a share above the whole", () => {
    expect(() => discount(5, 101)).toThrow(RangeError);
  });
});

describe("total", () => {
  it("is nothing for an empty basket", () => {
    expect(total([])).toEqual(0);
  });
});
`,
  "tests/text.test.ts": `import { expect, test } from "vitest";
import { slugify } from "../src/text.js";

test("joins words with dashes", () => expect(slugify("A B")).toBe("a-b"));
`,
};

/** A real worker on these files, with short ways to call the two skills. */
export async function bankRig(files: Record<string, string> = SHOP, setup: Parameters<typeof startWorker>[0] = {}) {
  const root = setup.root ?? tempFolder(files);
  const worker = await startWorker({ ...setup, root });
  const call =
    (skill: string) =>
    (operation: string, input = {}) =>
      worker.send({ skill, operation, workspace: "app", ...input });
  const { bank, memory, lessons } = await worker.worker.knowledge("app");
  return {
    ...worker,
    root,
    patterns: call("test-patterns"),
    remember: call("memory"),
    bank: await bank(),
    memory,
    lessons,
  };
}

export const namesOf = (items) => items.map((item) => (item.pattern ?? item).metadata.name);

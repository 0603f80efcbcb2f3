import fc from "fast-check";
import { describe, expect, test } from "vitest";
import * as z from "zod";
import { readPrd } from "../../src/stories/prd.ts";
import { prdSchema } from "../../src/stories/prd-schema.ts";

const read = (value: unknown) =>
  readPrd(typeof value === "string" ? value : JSON.stringify(value, null, 2), "prd.json");

describe("dialects", () => {
  const second = { id: "2", title: "Two", criteria: ["It works"], dependsOn: ["1"], state: "open" };
  test.for<[string, unknown]>([
    [
      "snake case",
      {
        user_stories: [
          { id: "1", title: "One", passes: true },
          { id: "2", title: "Two", acceptance_criteria: ["It works"], depends_on: ["1"], passes: false },
        ],
      },
    ],
    [
      "camel case",
      {
        userStories: [
          { id: "1", title: "One", passes: "true" },
          { id: "2", title: "Two", acceptanceCriteria: ["It works"], dependsOn: ["1"], notes: "" },
        ],
      },
    ],
    [
      "tasks with a status",
      {
        tasks: [
          { id: 1, title: "One", status: "Completed" },
          { id: 2, name: "Two", status: "pending", acceptance_criteria: "It works", dependencies: [1] },
        ],
      },
    ],
    [
      "a bare list without ids",
      [
        { title: "One", done: true },
        { description: "Two", criteria: [{ text: "It works" }], depends_on: 1, priority: null },
      ],
    ],
    [
      "a wrapper, and both casings",
      {
        prd: {
          stories: [
            { ID: "1", Title: "One", passes: true },
            { id: "2", title: "Two", acceptanceCriteria: ["It works"], depends_on: [], dependsOn: ["1"] },
          ],
        },
      },
    ],
  ])("%s", ([, prd]) => {
    expect(read(prd).stories).toMatchObject([{ id: "1", title: "One", state: "passed" }, second]);
  });

  test("priorities as numbers, codes and words", () => {
    const stories = [0, "P0-Critical", "high", "2", "Medium", "low"].map((priority) => ({ title: "t", priority }));
    expect(read({ stories }).stories.map(({ priority }) => priority)).toEqual([0, 0, 1, 2, 2, 3]);
  });

  test("steps in each form, with prose left to the reviewer", () => {
    const steps = [
      "CI=1 npm run check",
      "dev-browser: open the page",
      "Verify that it loads",
      { type: "fileExists", path: "a" },
      { command: "ls", expectOutputContains: "a" },
      { type: "url", url: "https://example.com" },
    ];
    expect(read([{ title: "t", testCommands: steps }]).stories[0]).toMatchObject({
      criteria: ["dev-browser: open the page", "Verify that it loads"],
      steps: [{ command: "CI=1 npm run check" }, { type: "file_exists" }, { outputContains: ["a"] }, { status: 200 }],
    });
  });

  test("unset gates and an empty branch name count as absent", () => {
    const prd = read({
      branch_name: "",
      qualityChecks: { lint: null, build: "", test: "make" },
      stories: [{ title: "t" }],
    });
    expect([prd.branch, prd.gates]).toEqual([undefined, [{ name: "test", command: "make" }]]);
  });

  test("only the dialect that has no dependencies is run in order", () => {
    const lists = [
      { userStories: [{ title: "t" }] },
      { userStories: [{ title: "t", dependsOn: [] }] },
      { user_stories: [{ title: "t" }] },
    ];
    expect(lists.map((prd) => read(prd).inOrder)).toEqual([true, false, false]);
  });
});

test.for([
  ["", /^prd.json:1:1: this is not JSON/],
  ['{\n "stories": [\n  {"title": "a"} {}]}', /^prd.json:3:18: this is not JSON \(comma expected\)/],
  ["[".repeat(100_000), /nested too deeply/],
  ['{"requirements": [{"id": 1}], "stories": []}', /there are no stories/],
  ['{"stories": [{"title": "a"}], "tasks": [{"title": "b"}]}', /both "stories" and "tasks"/],
  ['[{"id": "A", "title": "a"},\n{"id": "A", "title": "b"}]', /^prd.json:2:8: two stories have the id A/],
  [
    '[{"id": "US-1", "title": "a"},\n{"title": "b", "dependsOn": ["US-01"]}]',
    /^prd.json:2:29: story 2 depends on US-01.*nearest is US-1/,
  ],
  [
    '[{"title": "a", "depends_on": [2]}, {"title": "b", "depends_on": [3]}, {"title": "c", "depends_on": [2]}]',
    /cycle: 2 -> 3 -> 2/,
  ],
  ['[{"id": "A", "title": "a", "priority": "soon"}]', /^prd.json:1:40: story A: priority: expected a number/],
  [
    '[{"id": "A", "title": "a", "verificationSteps": [{"type": "shell"}]}]',
    /^prd.json:1:50: story A: verificationSteps.0.command/,
  ],
  ['[{"id": "A"}]', /story A: title/],
])("a broken PRD is refused, naming the place: %#", ([text, complaint]) => {
  expect(() => read(text)).toThrow(complaint);
});

test("writing back changes the status alone", () => {
  const text = (a: string, b: string, c: string) =>
    `\uFEFF{ // note\r\n\t"x": 1.50, "tasks": [\r\n{"title": "a", "passes": ${a} /* keep */, "own": {"passes": false},},\r\n{"title": "b", "status": "${b}"},\r\n{\r\n\t"title": "c"${c} // last\r\n},\r\n{"title": "d", "status": "done"}, {"title": "e", "passes": false},]}`;
  expect(read(text("false", "todo", "")).marked(new Set(["1", "2", "3", "4"]))).toBe(
    text("true", "done", ',\r\n\t"passes": true'),
  );
});

test("whatever a PRD holds, marking it passes those stories and keeps the rest", () => {
  const entry = fc.record(
    { title: fc.string({ unit: "grapheme" }).map((text) => `t${text}`), passes: fc.boolean(), own: fc.jsonValue() },
    { requiredKeys: ["title"] },
  );
  const marks = fc.array(fc.tuple(entry, fc.boolean()), { minLength: 1 });
  fc.assert(
    fc.property(marks, fc.constantFrom(0, 2, "\t"), (pairs, indent) => {
      const prd = read(
        JSON.stringify(
          pairs.map(([story]) => story),
          null,
          indent,
        ),
      );
      const marked = prd.marked(new Set(pairs.flatMap(([, mark], index) => (mark ? `${index + 1}` : []))));
      expect(marked).toBe(
        JSON.stringify(
          pairs.map(([story, mark]) => (mark ? { ...story, passes: true } : story)),
          null,
          indent,
        ),
      );
    }),
    { seed: 5 },
  );
});

test("the shipped JSON Schema is the one that the worker checks with", async () => {
  const schema = z.toJSONSchema(prdSchema, { io: "input" });
  await expect(`${JSON.stringify(schema, null, 2)}\n`).toMatchFileSnapshot("../../config/prd.schema.json");
});

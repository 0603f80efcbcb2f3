import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { InputError } from "../../src/base/errors.ts";
import { marked, navigationIn, positions } from "../support/navigation.ts";
import { tempFolder, writeFiles } from "../support/temp-folder.ts";
import { typescript } from "./sample-projects.ts";

const sample = marked(typescript.files).files;
const project = (more = {}) => JSON.stringify({ compilerOptions: { types: [], lib: ["es5"], ...more } });

test("a monorepo's other projects are searched, and what can't be resolved is listed as unconfirmed", async () => {
  const { files, at } = marked({
    "core/tsconfig.json": project(),
    "core/index.ts": "export function «use»greet() {}\nexport class Box { «open»open() {} }\n",
    "web/tsconfig.json": project({ paths: { core: ["../core/index.ts"] } }),
    "web/app.ts": 'import { «use»greet as «use»hello, Box } from "core";\n«use»hello();\nnew Box().«open»open();\n',
    "other/tsconfig.json": project(),
    "other/own.ts": "export function greeting(greet: string) { return [greet, `greet`]; } // greet\n",
  });
  const root = tempFolder(files);
  const { ask } = await navigationIn(root);
  const first = await ask({ operation: "references", ...at("use")[0] });
  expect([first.completeness, positions(first.locations)]).toEqual(["complete", positions(at("use"))]);

  writeFiles(root, {
    "other/alias.ts": 'import { greet } from "@/core";\nexport const use = (box: any) => box.open(greet);\n',
    "web/Page.vue": "<script>greet()</script>\n",
  });
  const global = await ask({ operation: "references", ...at("use")[0] });
  expect(global.reason).toMatch(/\.vue files have "greet".*other\/alias\.ts/);
  expect(positions(global.unconfirmed)).toEqual(["other/alias.ts:1:10", "web/Page.vue:1:9"]);
  const member = await ask({ operation: "references", symbol: "Box.open" });
  expect([positions(member.locations), positions(member.unconfirmed)]).toEqual([
    positions(at("open")),
    ["other/alias.ts:2:38"],
  ]);
  const parameter = await ask({ operation: "references", file: "other/own.ts", line: 1, symbol: "greet" });
  expect(parameter).toMatchObject({ completeness: "complete", total: 2 });
  expect(await ask({ operation: "definition", file: "other/alias.ts", line: 2, symbol: "open" })).toMatchObject({
    completeness: "partial",
    locations: [],
  });
});

test("a question that is at fault is refused with its cause, and never quotes what is not source code", async () => {
  const outside = tempFolder({ "secret.ts": "export const key = 'hunter2';\n" });
  const root = tempFolder({ ...sample, ".env": "KEY=hunter2\n", "tool.go": "package tool\n", "a.zig": "" });
  symlinkSync(join(outside, "secret.ts"), join(root, "link.ts"));
  symlinkSync(join(root, ".env"), join(root, "keys.ts"));
  const { ask } = await navigationIn(root, {}, { ...process.env, PATH: "" });
  const refusals: [object, string][] = [
    [{ file: join(outside, "secret.ts"), line: 1, column: 14 }, "outside the workspace"],
    [{ file: "../secret.ts", line: 1, column: 14 }, "outside the workspace"],
    [{ file: "link.ts", line: 1, symbol: "other" }, "outside the workspace"],
    [{ file: ".env", line: 1, symbol: "other" }, "No language server is set up"],
    [{ file: "keys.ts", line: 1, symbol: "other" }, "No language server is set up"],
    [{ file: "a.zig", line: 1, column: 1 }, "No language server is set up for .zig files"],
    [{ file: "tool.go", line: 1, column: 1 }, "Install it: go install golang.org/x/tools/gopls@latest"],
    [{ file: "gone.ts", line: 1, column: 1 }, "there is no source file gone.ts"],
    [{ file: "main.ts", line: 60, column: 1 }, "line: 60 is outside main.ts, which has 5 lines"],
    [{ file: "main.ts", line: 5, column: 3 }, "column: 3 is outside line 5"],
    [{ symbol: "Reader.parse" }, "Did you mean Parser.parse, Lexer.parse?"],
    [{ file: "main.ts", line: 4 }, "line 4 of main.ts declares nothing"],
    [{ symbol: "nowhere" }, 'No symbol "nowhere"'],
    [{ operation: "callers", symbol: "Reader" }, "not a function"],
    [{ operation: "rename", symbol: "double", newName: "twice", apply: true }, "only in a task's worktree"],
    [{ operation: "rename", file: "café au lait.ts", line: 2, symbol: "length", newName: "size" }, "renam"],
  ];
  for (const [input, message] of refusals) {
    const error = await ask({ operation: "hover", ...input }).catch((thrown) => thrown);
    expect.soft(error, JSON.stringify(input)).toBeInstanceOf(InputError);
    expect.soft(error.message).toContain(message);
    expect.soft(error.message).not.toContain("hunter2");
  }
});

test("a file over the size limit makes a search partial, and does not stop it", async () => {
  const bundle = `double("${"x".repeat(21 * 2 ** 20)}")`;
  const { ask } = await navigationIn(tempFolder({ ...sample, "bundle.js": bundle }));
  const answer = await ask({ operation: "references", symbol: "double" });
  expect(answer).toMatchObject({ total: 6, reason: expect.stringContaining("bundle.js is over the 20 MB limit") });
});

test("a long answer comes in pages that join up, and no results is said only when it is so", async () => {
  const root = tempFolder({
    "tsconfig.json": project(),
    "a.ts": `export function tick() {}\nexport function unused() {}\n${"tick();\n".repeat(1200)}`,
  });
  const { ask } = await navigationIn(root);
  const first = await ask({ operation: "references", symbol: "tick" });
  expect(first).toMatchObject({ total: 1201, nextOffset: 1000, text: expect.stringContaining("offset 1000") });
  const second = await ask({ operation: "references", symbol: "tick", offset: first.nextOffset });
  expect(second.nextOffset).toBeUndefined();
  const lines = [...first.locations, ...second.locations].map(({ line }) => line);
  expect(lines).toEqual([1, ...Array.from({ length: 1200 }, (_, index) => index + 3)]);
  expect(await ask({ operation: "callers", symbol: "unused" })).toMatchObject({
    completeness: "complete",
    text: "No calls to function unused (a.ts:2:17).",
  });
});

import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { createPatch } from "diff";
import fc from "fast-check";
import { expect, test } from "vitest";
import { clip } from "../../src/agent/clip.ts";
import { applyHunks, parsePatch } from "../../src/tools/patch.ts";
import { EditedText } from "../../src/tools/text-edit.ts";
import { play } from "../support/assist.ts";
import { call } from "../support/scripted-model.ts";
import { tempFolder } from "../support/temp-folder.ts";
import { toolRig } from "../support/tools.ts";

const BOM = "\xEF\xBB\xBF";

function edited(before: string, ...edit: Parameters<EditedText["replace"]>) {
  const text = new EditedText(Buffer.from(before, "latin1"));
  text.replace(...edit);
  return text.bytes.toString("latin1");
}

test.each([
  ["keeps a BOM and CRLF", `${BOM}a\r\nb\r\n`, "a\nb", "a\nx\nb", `${BOM}a\r\nx\r\nb\r\n`],
  ["keeps bytes that are not UTF-8", "caf\xE9 a\n", "a\n", "b\n", "caf\xE9 b\n"],
  ["prefers an exact match", "x  = 1\nx = 1\n", "x = 1", "y", "x  = 1\ny\n"],
  [
    "takes spaces for tabs",
    "\tif a {\n\t\tb\n",
    "  if a {\n    b",
    "  if a {\n    b\n    c",
    "\tif a {\n\t\tb\n\t\tc\n",
  ],
  ["writes $& as it is", "a", "a", "$&$1", "$&$1"],
])("an edit %s", (_name, before, from, to, after) => {
  expect(edited(before, from, to)).toBe(after);
});

test("an edit that is ambiguous or absent says where", () => {
  expect(() => edited("a\nb\na\n", "a", "c")).toThrow("2 times, at lines 1, 3");
  expect(() => edited("a\nb\nc\n", "a\nB", "c")).toThrow("line 2 of the file is:\nb");
  expect(edited("a\nb\na\n", "a", "c", true)).toBe("c\nb\nc\n");
});

test("any diff of two texts turns the one into the other, with either line end", () => {
  const lines = fc.array(fc.constantFrom("a", "b", "", "  c", "-- d", "++ e", "@@", "é"), {
    minLength: 1,
    maxLength: 25,
  });
  const text = fc.tuple(lines, fc.constantFrom("\n", "z")).map(([some, end]) => some.join("\n") + end);
  const check = (before: string, after: string, end: string) => {
    fc.pre(before !== after && (end === "\n" || before.includes("\n")));
    const file = new EditedText(Buffer.from(before.replaceAll("\n", end)));
    for (const part of parsePatch(createPatch("f", before, after))) applyHunks(file, part);
    expect(String(file.bytes)).toBe(after.replaceAll("\n", end));
  };
  fc.assert(fc.property(text, text, fc.constantFrom("\n", "\r\n"), check), { seed: 4, numRuns: 3000 });
});

test("clipped text is the original's head and tail, within the limit", () => {
  const text = fc.string({ unit: fc.constantFrom("a", "b", "\n"), maxLength: 200, size: "max" });
  const check = (whole: string, characters: number, lines: number) => {
    const [head, tail = ""] = clip(whole, { characters, lines }).split(/\n\[\.\.\. \d+ characters left out \.\.\.\]\n/);
    expect([whole.startsWith(head), whole.endsWith(tail), head.length + tail.length <= characters]).toEqual([
      true,
      true,
      true,
    ]);
  };
  fc.assert(fc.property(text, fc.integer({ min: 2, max: 250 }), fc.integer({ min: 2, max: 90 }), check), { seed: 4 });
});

test("multi_edit and apply_patch change everything or nothing", async () => {
  const { use, file } = await toolRig({ a: "one\n", b: "two\n", c: "gone\n" });
  const edits = [
    { old_text: "one", new_text: "1" },
    { old_text: "absent", new_text: "x" },
  ];
  expect(await use("multi_edit", { path: "a", edits })).toContain("Nothing was changed. Edit 2");
  const patch = (old: string) =>
    `*** Begin Patch\n*** Update File: a\n*** Move to: d/e\n@@\n-one\n+1\n*** Delete File: c\n*** Add File: f\n+new\n*** Update File: b\n-${old}\n+2\n*** End Patch`;
  expect(await use("apply_patch", { patch: patch("absent") })).toContain("Nothing was changed. b: Hunk 1");
  expect(await use("git_status")).toBe("No changes.");
  await use("apply_patch", { patch: patch("two") });
  expect(await use("glob", { pattern: "*" })).toBe("b\nd/e\nf");
  expect(["b", "d/e", "f"].map(file)).toEqual(["2\n", "1\n", "new\n"]);
});

test("undo takes back writes, moves and deletions, the latest first", async () => {
  const { turn } = await toolRig({ a: "one\n", "d/b": "two\n" });
  const changes = [
    call("write", { path: "a", content: "1" }),
    call("move", { from: "a", to: "e/a" }),
    call("delete", { path: "d" }),
  ];
  const told = await turn(...changes, call("git_status"), ...Array(4).fill(call("undo")), call("git_status"));
  expect(told[3]).toBe(" D a\n D d/b\n?? e/");
  expect(told.slice(-2)).toEqual([expect.stringContaining("nothing to undo"), "No changes."]);
});

test("undo and move never overwrite other work", async () => {
  const { turn, file } = await toolRig({ a: "one\n", b: "two\n" });
  const later = call("bash", { command: "printf later > a" });
  const told = await turn(
    call("write", { path: "a", content: "1" }),
    later,
    call("undo"),
    call("move", { from: "a", to: "b" }),
  );
  expect(told.slice(2)).toEqual([expect.stringContaining("changed since"), expect.stringContaining("already exists")]);
  expect(["a", "b"].map(file)).toEqual(["later", "two\n"]);
});

test("an edit is answered with the errors that it added, and the language server navigates and renames", async () => {
  const { turn, file } = await toolRig({
    "tsconfig.json": "{}",
    "a.ts": 'export const old: number = "bad";\nexport const count: number = 1;\n',
    "b.ts": 'import { count } from "./a";\nconsole.log(count);\n',
  });
  const [broke, mended, found] = await turn(
    call("edit", { path: "a.ts", old_text: "= 1", new_text: "= true" }),
    call("edit", { path: "a.ts", old_text: "= true", new_text: "= 2" }),
    call("navigate", { operation: "references", symbol: "count" }),
    call("rename_symbol", { symbol: "count", new_name: "total" }),
  );
  expect(broke).toMatch(
    /^Edited a.ts at line 2\.\n\nNew problems after this edit:\na.ts:2:14: error: [^\n]*'boolean'[^\n]*$/,
  );
  expect(mended).toBe("Edited a.ts at line 2.");
  expect(found).toContain("console.log(count)");
  expect(file("b.ts")).toContain("console.log(total)");
});

test("a patch that moves a script, and the undoing of one that deletes it, keep it executable", async () => {
  const { turn } = await toolRig({ a: "echo one\n" });
  const patch = (body: string) => call("apply_patch", { patch: `*** Begin Patch\n${body}\n*** End Patch` });
  const told = await turn(
    call("bash", { command: "chmod +x a" }),
    patch("*** Update File: a\n*** Move to: b\n@@\n-echo one\n+echo two"),
    patch("*** Delete File: b"),
    call("undo"),
    call("bash", { command: "./b" }),
    call("apply_patch", {
      patch: "diff --git a/c b/c\nnew file mode 100755\n--- /dev/null\n+++ b/c\n@@ -0,0 +1 @@\n+true\n",
    }),
  );
  expect(told.slice(-2)).toEqual(["two", expect.stringContaining("Use git apply")]);
});

test("files are changed and deleted where the data folder is reached through a link", async () => {
  const dataDir = join(tempFolder(), "link");
  symlinkSync(tempFolder(), dataDir);
  const calls = [call("write", { path: "new", content: "" }), call("delete", { path: "new" }), call("undo")];
  expect((await play(calls, { dataDir })).told).toEqual(["Created new.", "Deleted new.", "Undid the deletion of new."]);
});

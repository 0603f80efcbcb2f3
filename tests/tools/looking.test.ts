import { readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { call, together } from "../support/scripted-model.ts";
import { tempFolder, writeFiles } from "../support/temp-folder.ts";
import { toolRig } from "../support/tools.ts";

test("each reading tool gives what it says", async () => {
  const files = {
    ".gitignore": "out\n",
    "a b.txt": "\uFEFFone\r\ntwo\r\n",
    "src/x/y.ts": "two\n",
    bin: new Uint8Array([1, 0]),
  };
  const { use, worktree } = await toolRig(files);
  writeFiles(worktree.root, { "out/log": "two\n", "src/x/y.ts": "two!\n", fresh: "" });
  expect(await use("read", { path: "a b.txt", limit: 1 })).toBe("1\tone\n[More follows. Go on with offset 2.]");
  expect(await use("read", { path: "bin" })).toContain("binary");
  expect(await use("read", { path: "nope" })).toContain("nope does not exist");
  expect(await use("grep", { pattern: "^two" })).toBe("a b.txt\n2:two\nsrc/x/y.ts\n1:two!");
  expect(await use("grep", { pattern: "(" })).toContain("regex parse error");
  expect(await use("glob", { pattern: "x/*.ts", path: "src" })).toBe("src/x/y.ts");
  expect(await use("glob", { pattern: "**/*" })).not.toContain("out/log");
  expect(await use("grep", { pattern: "two", glob: "**", files_only: true })).toBe("a b.txt\nsrc/x/y.ts");
  expect(await use("glob", { pattern: "*", path: "out" })).toBe("out/log");
  expect(await use("list")).toBe(".git/\n.gitignore\na b.txt\nbin\nfresh\nout/\nsrc/");
  expect(await use("tree")).toBe(".gitignore\na b.txt\nbin\nfresh\nsrc/\n  x/ (1)");
  expect(await use("file_info", { path: "bin" })).toMatch(/^file, 2 bytes, mode 644/);
  expect(await use("git_diff")).toMatch(/-two\n\+two!\n\nNew files, not shown:\nfresh$/);
  expect(await use("git_log")).toMatch(/ Test: Start$/);
  expect(await use("git_log", { range: "--output=x" })).toContain("not an option");
});

test("no file tool leaves the worktree, by a path or through a link", async () => {
  const outside = tempFolder({ secret: "hidden words\n" });
  const { turn, worktree, repo } = await toolRig({ a: "one\n" });
  writeFiles(repo.root, { ".env": "hidden words\n" });
  symlinkSync(outside, join(worktree.root, "out"));
  symlinkSync(join(outside, "new"), join(worktree.root, "dangling"));
  const calls = [join(outside, "secret"), "out/secret", join(repo.root, ".env"), "../state.json"].flatMap((path) => [
    ...["read", "file_info", "list", "tree", "delete"].map((name) => call(name, { path })),
    ...["grep", "glob"].map((name) => call(name, { pattern: ".*", path })),
    call("write", { path, content: "x" }),
    call("edit", { path, old_text: "hidden", new_text: "x" }),
    call("apply_patch", { patch: `*** Delete File: ${path}` }),
    call("move", { from: path, to: "taken" }),
    call("move", { from: "a", to: `${path}2` }),
    call("navigate", { operation: "document-symbols", file: path }),
  ]);
  const [told] = await turn(together(...calls, call("write", { path: "dangling", content: "x" })));
  expect(told.split("\n").filter((line) => !/^Error: .*outside the workspace/.test(line))).toEqual([]);
  expect(readFileSync(join(outside, "secret"), "utf8")).toBe("hidden words\n");
});

test("long output is cut to its head and tail, and the rest can be read", async () => {
  const { use } = await toolRig();
  const cut = await use("bash", { command: "seq 100000" });
  expect(cut).toMatch(/^1\n2\n.*left out.*\n100000$/s);
  const [path] = /\/\S+\.txt/.exec(cut) ?? [];
  expect(await use("grep", { pattern: "^54321$", path })).toContain("54321:54321");
  expect(await use("read", { path, offset: 50_000, limit: 1 })).toContain("50000\t50000");
});

test("commands and file tools share the scratch space", async () => {
  const { use } = await toolRig();
  await use("write", { path: "$TMPDIR/a", content: "note" });
  const path = await use("bash", { command: 'mv "$TMPDIR/a" "$TMPDIR/b" && echo "$TMPDIR/b"' });
  expect([await use("read", { path }), await use("git_status")]).toEqual(["1\tnote", "No changes."]);
});

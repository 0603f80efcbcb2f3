import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { createLanguageServers } from "../../src/lsp/language-servers.ts";
import { gitRepo, worktreeOf } from "../support/git-repo.ts";
import { marked, navigationIn, positions, processesIn, signalAll } from "../support/navigation.ts";
import { tempFolder, writeFiles } from "../support/temp-folder.ts";
import { cpp, typescript } from "./sample-projects.ts";

/** Asks for the references from the mark `from`, and expects those marked `use`, with those marked `doubt` unconfirmed. */
async function expectReferences(withMarks, { settings = {}, generated = (_root: string) => ({}) } = {}) {
  const { files, at } = marked(withMarks);
  const root = tempFolder(files);
  writeFiles(root, generated(root));
  const navigation = await navigationIn(root, { navigation: settings });
  const answer = await navigation.ask({ operation: "references", ...at("from")[0] });
  expect([positions(answer.locations), positions(answer.unconfirmed ?? [])], answer.text).toEqual([
    positions(at("use")),
    positions(at("doubt")),
  ]);
  expect(answer.completeness, answer.text).toBe(at("doubt").length > 0 ? "partial" : "complete");
  return { ...navigation, root, answer };
}

const goModules = (use: string) => ({
  "lib/go.mod": "module example.com/lib\n\ngo 1.21\n",
  "lib/lib.go": "package lib\n\nfunc «use from»Greet() {}\n",
  "app/go.mod":
    "module example.com/app\n\ngo 1.21\n\nrequire example.com/lib v0.0.0\n\nreplace example.com/lib => ../lib\n",
  "app/main.go": `package main\n\nimport "example.com/lib"\n\nfunc main() { lib.«${use}»Greet() }\n`,
});

test("Go: a use in another module is found, and one behind a build tag is named", async () => {
  const { ask } = await expectReferences({
    ...goModules("use"),
    "lib/tagged.go": "//go:build special\n\npackage lib\n\nfunc other() { «doubt»Greet() }\n",
  });
  const { files, unconfirmed } = await ask({ operation: "rename", symbol: "Greet", newName: "Hello" });
  expect([...files, ...unconfirmed.map(({ file }) => file)].sort()).toEqual([
    "app/main.go",
    "lib/lib.go",
    "lib/tagged.go",
  ]);
});

test("a project that the cap leaves unloaded makes the answer partial", async () => {
  const { answer } = await expectReferences(goModules("doubt"), { settings: { max_servers: 1 } });
  expect(answer.reason).toContain("navigation.max_servers");
});

test("Python: a use in another project is found, and one on an untyped value is named", async () => {
  await expectReferences({
    "lib/pyproject.toml": "",
    "lib/src/boxes.py": "class Box:\n    def «use from»open(self): ...\n",
    "app/pyproject.toml": "",
    "app/main.py": 'from boxes import Box\nBox().«use»open()\ndef show(it):\n    return f"open {it.«doubt»open()}"\n',
  });
});

test("Rust: nested crates with no lockfile, the standard macros, and a build script that stays in the sandbox", async () => {
  const outside = join(tempFolder(), "written");
  const crate = (name: string, more = "") =>
    `[package]\nname = "${name}"\nversion = "0.1.0"\nedition = "2021"\n${more}`;
  const { ask, root } = await expectReferences({
    "rust/Cargo.toml": '[workspace]\nmembers = ["base", "app"]\nresolver = "2"\n',
    "rust/base/Cargo.toml": crate("base"),
    "rust/base/build.rs": `fn main() { for path in ["${outside}", "written"] { let _ = std::fs::write(path, ""); } }\n`,
    "rust/base/src/lib.rs": "pub fn «use from»one() -> i32 { 1 }\n",
    "rust/app/Cargo.toml": crate("app", '[dependencies]\nbase = { path = "../base" }\n'),
    "rust/app/src/lib.rs":
      "pub fn all() -> Vec<i32> { vec![base::«use»one()] }\n#[cfg(windows)]\nfn other() { base::«use»one(); }\n" +
      "macro_rules! later { () => { base::«doubt»one() } }\n",
  });
  const { diff, unconfirmed } = await ask({ operation: "rename", symbol: "one", newName: "single" });
  expect(diff.match(/^\+.*single/gm).length + unconfirmed.length).toBe(4);
  const diagnostics = () => ask({ operation: "diagnostics", file: "rust/app/src/lib.rs" });
  expect(await diagnostics()).toMatchObject({ completeness: "complete", diagnostics: [{ code: "unused_macros" }] });
  writeFiles(root, { "rust/base/src/lib.rs": "pub fn one() -> i32 { two }\n" });
  expect((await diagnostics()).reason).toContain("at the errors in rust/base/src/lib.rs");
  expect([outside, join(root, "rust/base/written"), join(root, "rust/Cargo.lock")].filter(existsSync)).toEqual([]);
});

test("Rust: the compiler's own errors are placed, and a check that can't run is never taken for a clean one", async () => {
  const { files, at } = marked({
    "Cargo.toml": '[package]\nname = "moves"\nversion = "0.1.0"\nedition = "2021"\n',
    "src/lib.rs": `\uFEFFpub fn twice(s: String) { drop(s); /* 🎉漢 */ drop(«error»s); }\r
pub fn same(a: fn(), b: fn()) { «error»assert_eq!(Plain, Plain); a(); b() }\r
struct Plain;\r\n`,
  });
  const root = tempFolder(files);
  const { ask } = await navigationIn(root);
  const check = () => ask({ operation: "diagnostics", file: "src/lib.rs" });
  const { diagnostics, completeness } = await check();
  expect(completeness).toBe("complete");
  expect([...new Set(positions(diagnostics))]).toEqual(positions(at("error")));
  expect(diagnostics[0]).toMatchObject({ severity: "error", code: "E0382" });

  writeFiles(root, { "src/lib.rs": "", "build.rs": 'fn main() { panic!("no compiler for C"); }\n' });
  expect(await check()).toMatchObject({
    completeness: "partial",
    reason: expect.stringContaining("cargo check failed"),
  });
});

test("C: a change to a header reaches the open files that include it", async () => {
  const header = (before: string) => marked({ "box.h": `${before}struct box { int «def»size; };\n` });
  const source = marked({ "box.c": '#include "box.h"\nint get(struct box *b) { return b->«use»size; }\n' });
  const root = tempFolder({ ...header("").files, ...source.files });
  writeFiles(root, {
    "compile_commands.json": JSON.stringify([{ directory: root, file: "box.c", command: "cc -c box.c" }]),
  });
  const { ask } = await navigationIn(root);
  const at = (operation: string) => ask({ operation, ...source.at("use")[0] });
  expect(positions((await at("definition")).locations)).toEqual(positions(header("").at("def")));

  writeFiles(root, header("\n\n").files);
  expect(positions((await at("definition")).locations)).toEqual(positions(header("\n\n").at("def")));
  writeFiles(root, { "box.h": "struct box { long size; };\n" });
  expect((await at("hover")).hover).toContain("long");

  const errors = async () =>
    (await ask({ operation: "diagnostics", file: "box.c" })).diagnostics.map(({ code }) => code);
  writeFiles(root, { "box.h": "struct box { int count; };\n", "sized.h": "struct box { int size; };\n" });
  expect(await errors()).toEqual(["no_member"]);
  writeFiles(root, { "box.c": source.files["box.c"].replace("box.h", "sized.h") });
  expect(await errors()).toEqual([]);
});

test("C: code that is not compiled is named, and a namesake in it does not bring in its own references", async () => {
  const sources = {
    "loop.h": "#define FIELDS int «doubt»heap;\nstruct loop { FIELDS };\n",
    "timer.c": `#include "loop.h"
static int «use from»heap(struct loop *loop) { return loop->heap; }
int next(struct loop *loop) {
#ifdef OTHER
  return «doubt»heap(loop) + 1;
#endif
  return «use»heap(loop);
}
`,
  };
  const generated = (directory: string) => ({
    "build/compile_commands.json": JSON.stringify([{ directory, file: "timer.c", command: "cc -c timer.c" }]),
  });
  await expectReferences(sources, { generated });
});

test("C: a member is checked in macros and under an #if", async () => {
  const sources = {
    "box.h":
      "#ifndef BOX_H\n#define BOX_H\nstruct box { int «use from»size; };\n#define SIZE(b) \\\n  b->«doubt»size\n#endif\n",
    "box.c":
      '#include "box.h"\nint get(struct box *b, int size) {\n#if 0\n  b->«doubt»size++;\n#endif\n  return b->«use»size + size;\n}\n',
  };
  const generated = (directory: string) => ({
    "compile_commands.json": JSON.stringify([{ directory, file: "box.c", command: "cc -c box.c" }]),
  });
  await expectReferences(sources, { generated });
});

test("C: a member is named in a file that lacks a generated header", async () => {
  const sources = {
    "box.c": "struct box { int «use from»size; };\n",
    "user.c": '#include "made.h"\nint get(made_t *made) { return made->box.«doubt»size; }\n',
  };
  const generated = (directory: string) => ({
    "compile_commands.json": JSON.stringify(
      Object.keys(sources).map((file) => ({ directory, file, command: `cc -c ${file}` })),
    ),
  });
  await expectReferences(sources, { generated });
});

test("C++: a member that a template may call is named", async () => {
  const source = "struct Job { void «use from»run(); };\ntemplate <class T> void start(T it) { it.«doubt»run(); }\n";
  const generated = (directory: string) => ({
    "compile_commands.json": JSON.stringify([{ directory, file: "job.cpp", command: "c++ -c job.cpp" }]),
  });
  await expectReferences({ "job.cpp": source }, { generated });
});

const pythonAliases = {
  "lib.py": "def «use from»one(): ...\n",
  "app.py": "from lib import «use»one as «use»uno\n«use»uno()\ndef other(uno): return uno\n",
  "far.py": "from app import «use»uno as «use»eins\n«use»eins()\n",
};
const rustAliases = {
  "Cargo.toml": '[package]\nname = "names"\nversion = "0.1.0"\nedition = "2021"\n',
  "src/lib.rs": `pub fn «use from»one() {}
pub mod app { pub use crate::«use»one as «use»uno; pub fn run() { «use»uno() } }
pub fn other(uno: i32) -> i32 { app::«use»uno(); uno }\n`,
};

test.for([
  ["pyright", pythonAliases],
  ["rust-analyzer", rustAliases],
])("%s: uses under an import's alias are references and calls, and are not renamed", async ([, sources]) => {
  const { ask } = await expectReferences(sources);
  const { locations, unconfirmed = [] } = await ask({ operation: "callers", symbol: "one" });
  expect([...locations, ...unconfirmed]).toHaveLength(2);
  const { diff, completeness } = await ask({ operation: "rename", symbol: "one", newName: "single" });
  expect([completeness, diff.match(/single/g).length]).toEqual(["complete", 2]);
});

test("C: without compile_commands.json the answer is partial, and says how to make one", async () => {
  const { ask } = await navigationIn(tempFolder(marked(cpp.files).files));
  expect(await ask({ operation: "references", symbol: "twice" })).toMatchObject({
    completeness: "partial",
    reason: expect.stringContaining("CMAKE_EXPORT_COMPILE_COMMANDS"),
  });
});

test("typescript-language-server is replaced when only the tsserver behind it dies", async () => {
  const { files, at } = marked(typescript.files);
  const root = tempFolder(files);
  const { ask } = await navigationIn(root, { navigation: { prefer: ["typescript-language-server"] } });
  await ask({ operation: "hover", symbol: "double" });
  const behind = processesIn(root).filter((pid) =>
    readFileSync(`/proc/${pid}/cmdline`, "utf8").includes("tsserver.js"),
  );
  expect(behind).not.toEqual([]);
  signalAll(behind, "SIGKILL");
  expect(positions((await ask({ operation: "references", ...at("def")[0] })).locations)).toEqual(positions(at("use")));
});

test("a rename is written in a worktree, unless it is in doubt, and never in the checkout", async ({
  onTestFinished,
}) => {
  const { files } = marked(typescript.files);
  const { root, git } = gitRepo({ ...files, "loose.ts": "export const use = (it: any) => it.parse();\n" });
  const services = await worktreeOf(root);
  const servers = createLanguageServers(services);
  onTestFinished(() => servers.close());
  const rename = (symbol: string) =>
    servers.ask(services.worktree, { operation: "rename", symbol, newName: "renamed", apply: true });

  expect((await rename("Parser.parse")).applied).toBeUndefined();
  expect((await rename("double")).applied).toEqual(["café au lait.ts", "lib.ts", "main.ts"]);
  for (const file of ["café au lait.ts", "main.ts"]) {
    expect(readFileSync(join(services.worktree.root, file), "utf8")).toBe(files[file].replaceAll("double", "renamed"));
  }
  expect(git("status", "--porcelain")).toBe("");
  await servers.stopFor(services.worktree.root);
  await expect.poll(() => processesIn(services.worktree.root)).toEqual([]);
});

import { renameSync, rmSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { navigationIn } from "../support/navigation.ts";
import { tempFolder, writeFiles } from "../support/temp-folder.ts";

/** `errorsIn` gives the messages of a complete answer. */
async function project(files: Record<string, string>, prefer: string[] = []) {
  const root = tempFolder(files);
  const compiled = Object.keys(files).filter((file) => file.endsWith(".cpp"));
  const commands = compiled.map((file) => ({ directory: root, file, command: `c++ -c ${file}` }));
  if (compiled.length > 0) writeFiles(root, { "compile_commands.json": JSON.stringify(commands) });
  const navigation = await navigationIn(root, { navigation: { prefer } });
  const errorsIn = async (file: string) => {
    const answer = await navigation.ask({ operation: "diagnostics", file });
    expect(answer, answer.text).toMatchObject({ completeness: "complete" });
    return answer.diagnostics.map(({ message }) => message).join("\n");
  };
  return { ...navigation, root, errorsIn };
}

test.for([
  ["a method", "put", "box.put(1)"],
  ["an operator, for which the index is rebuilt", "operator+", "box + 1"],
])("C++: after its header changes, unopened files still call %s, even after a restart", async ([, name, call]) => {
  const header = (type: string) => ({ "box.hpp": `struct Box { void ${name}(${type}); };\n` });
  const user = (caller: string) => `#include "box.hpp"\nvoid ${caller}(Box box) { ${call}; }\n`;
  const { ask, root, errorsIn, languageServers } = await project({
    ...header("int"),
    "a.cpp": user("a"),
    "b.cpp": user("b"),
    "empty.cpp": "",
  });
  const expectAll = async () => {
    // Diagnostics wait for the index, so the references are not an early answer.
    await errorsIn("empty.cpp");
    const { completeness, locations } = await ask({ operation: "references", file: "box.hpp", line: 1, column: 19 });
    expect([completeness, ...locations.map(({ file }) => file)]).toEqual(["complete", "a.cpp", "b.cpp", "box.hpp"]);
  };
  await expectAll();
  writeFiles(root, header("long"));
  await expectAll();
  await languageServers.stopFor(root);
  writeFiles(root, header("double"));
  await expectAll();
});

test("C++: a change to an included source file reaches the open file", async () => {
  const { root, errorsIn } = await project({
    "all.cpp": '#include "part.cpp"\nint sum = part();\n',
    "part.cpp": "int part();\n",
  });
  expect(await errorsIn("all.cpp")).toBe("");
  writeFiles(root, { "part.cpp": "int other();\n" });
  expect(await errorsIn("all.cpp")).toContain("undeclared identifier 'part'");
});

test.for(["typescript", "typescript-language-server"])("%s: imports follow new files and JSON", async (server) => {
  const compilerOptions = { types: [], lib: ["es5"], module: "preserve", resolveJsonModule: true };
  const files = {
    "tsconfig.json": JSON.stringify({ compilerOptions }),
    "data.json": '{ "size": 1 }',
    "main.ts": 'import data from "./data.json";\nimport { one } from "./one";\nexport const sum = one + data.size;\n',
  };
  const { root, errorsIn } = await project(files, [server]);
  expect(await errorsIn("main.ts")).toContain("Cannot find module './one'");
  writeFiles(root, { "one.ts": "export const one = 1;\n" });
  expect(await errorsIn("main.ts")).toBe("");
  writeFiles(root, { "data.json": '{ "count": 1 }' });
  expect(await errorsIn("main.ts")).toContain("'size' does not exist");
});

test("Go: an embedded file is missed once it is gone", async () => {
  const { root, errorsIn } = await project({
    "go.mod": "module example.com/page\n\ngo 1.21\n",
    "page.go": 'package page\n\nimport _ "embed"\n\n//go:embed page.txt\nvar Page string\n',
    "page.txt": "",
  });
  expect(await errorsIn("page.go")).toBe("");
  rmSync(join(root, "page.txt"));
  expect(await errorsIn("page.go")).toContain("no matching files");
});

test("Rust: no errors is not said of an older file moved into place, a lost include, or a skipped target", async () => {
  const moves = "pub fn main() { let text = String::new(); drop(text); drop(text); }\n";
  const { ask, root, errorsIn } = await project({
    "Cargo.toml": `[package]\nname = "old"\nversion = "0.1.0"\nedition = "2021"
[features]\nextra = []\n[[example]]\nname = "extra"\nrequired-features = ["extra"]\n`,
    "examples/extra.rs": moves,
    "src/lib.rs": 'pub const PAGE: &str = include_str!("page.txt");\n#[path = "../my part.rs"]\npub mod part;\n',
    "src/page.txt": "",
    "my part.rs": "",
    "part.bak": moves,
  });
  utimesSync(join(root, "part.bak"), new Date(2020, 0), new Date(2020, 0));
  expect(await errorsIn("my part.rs")).toBe("");
  expect((await ask({ operation: "diagnostics", file: "examples/extra.rs" })).reason).toContain("does not compile");

  renameSync(join(root, "part.bak"), join(root, "my part.rs"));
  expect(await errorsIn("my part.rs")).toContain("use of moved value");
  writeFiles(root, { "my part.rs": "" });
  expect(await errorsIn("src/lib.rs")).toBe("");
  rmSync(join(root, "src/page.txt"));
  expect(await errorsIn("src/lib.rs")).toContain("couldn't read");
});

import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { marked, navigationIn, positions } from "../support/navigation.ts";
import { tempFolder, writeFiles } from "../support/temp-folder.ts";

/** Its index never ends, because one file includes a pipe that nobody writes to. */
function endlessC(files) {
  const root = tempFolder({ ...files, "stuck.c": '#include "pipe"\n' });
  execFileSync("mkfifo", [join(root, "pipe")]);
  const sources = ["stuck.c", ...Object.keys(files).filter((file) => /\.c(?:pp)?$/.test(file))];
  const commands = sources.map((file) => ({ directory: root, file, command: `cc -c ${file}` }));
  writeFiles(root, { "compile_commands.json": JSON.stringify(commands) });
  return root;
}

const endlessRust = (files) =>
  tempFolder({
    ...files,
    "Cargo.toml": '[package]\nname = "slow"\nversion = "0.1.0"\nedition = "2021"\n',
    "build.rs": "fn main() { loop { std::thread::park(); } }\n",
  });

const c = {
  "count.h": "int «use»count_all(void);\n",
  "count.c": '#include "count.h"\nint «use»count_all(void) { return 1; }\n',
  "main.c": '#include "count.h"\nint main(void) { return «use»count_all(); }\n',
  "other.c": "int other(int count_all) { return count_all; }\n",
};
const rust = {
  "src/lib.rs": "pub mod other;\npub fn «use»count_all() {}\n",
  "src/other.rs": "pub fn run() { crate::«use»count_all(); }\npub fn other(count_all: i32) -> i32 { count_all }\n",
};

describe("while a server is still loading", () => {
  test.for([
    ["C", endlessC, c, "count.c"],
    ["Rust", endlessRust, rust, "src/lib.rs"],
  ])("%s references are complete if each mention is accounted for", async ([, project, sources, file]) => {
    const { files, at } = marked(sources);
    const { ask, languageServers, workspace } = await navigationIn(project(files));
    const answer = await ask({ operation: "references", symbol: "count_all", file });
    expect(answer, answer.text).toMatchObject({ completeness: "complete" });
    expect(positions(answer.locations)).toEqual(positions(at("use")));
    const running = (await languageServers.status([workspace.name])).flatMap(({ running }) => running);
    expect(running).toMatchObject([{ state: "loading" }]);
  });

  test.for([
    ["## could make the name", endlessC, { ...c, "paste.h": "#define COUNT(what) count_##what()\n" }, "count.c"],
    ["a macro has the name", endlessC, { ...c, "macro.h": "#define COUNT count_all()\n" }, "count.c"],
    ["an included fragment has the name", endlessC, { ...c, "table.inc": "count_all(),\n" }, "count.c"],
    [
      "a file that git ignores has the name",
      endlessC,
      { ...c, ".gitignore": "made.h\n", "made.h": "static int made(void) { return count_all(); }\n" },
      "count.c",
    ],
    [
      "an attribute has the name",
      endlessRust,
      { ...rust, "src/other.rs": "#[check(count_all)]\nstruct It;\n" },
      "src/lib.rs",
    ],
  ])("the answer waits for it where %s", async ([, project, sources, file]) => {
    const { ask } = await navigationIn(project(marked(sources).files), { navigation: { timeout_seconds: 6 } });
    const answer = await ask({ operation: "references", symbol: "count_all", file });
    expect(answer).toMatchObject({
      completeness: "partial",
      reason: expect.stringMatching(/still (indexing|working)/),
    });
  });

  test("the answer waits for it for an operator, which is used without its name", async () => {
    const { files, at } = marked({ "sum.cpp": "struct Sum { Sum «def»operator+(Sum); };\n" });
    const { ask } = await navigationIn(endlessC(files), { navigation: { timeout_seconds: 6 } });
    expect((await ask({ operation: "references", ...at("def")[0] })).reason).toMatch(/still (indexing|working)/);
  });
});

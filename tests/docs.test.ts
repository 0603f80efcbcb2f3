import { execFile } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { parse } from "smol-toml";
import { expect, test } from "vitest";
import { loadSettings } from "../src/config/load-settings.ts";
import { tempFolder, writeFiles } from "./support/temp-folder.ts";
import { CLI, cleanEnv, runCli, startWorker, TOKEN } from "./support/worker.ts";

const root = fileURLToPath(new URL("..", import.meta.url));
const pages = [
  "README.md",
  ...readdirSync(join(root, "docs"))
    .filter((name) => name.endsWith(".md"))
    .map((name) => `docs/${name}`),
];
const read = (page) => readFileSync(join(root, page), "utf8");
const blocksOf = (page) =>
  [...read(page).matchAll(/^```(\w*) ?(.*)\n([\s\S]*?)^```$/gm)].map(([, language, mark, code]) => ({
    language,
    mark,
    code,
  }));

test.each(pages.filter((page) => blocksOf(page).some(({ mark }) => mark === "checked")))(
  "the checked examples of %s run",
  async (page) => {
    const home = tempFolder({
      ".local/share/codetether/token": TOKEN,
      "app/src/worker.ts": "export function createWorker() {}\nexport function openWorker() {}\n",
    });
    const cwd = join(home, "app");
    for (const folder of ["bin", "node_modules"]) mkdirSync(join(home, folder));
    symlinkSync(CLI, join(home, "bin/codetether"));
    symlinkSync(root, join(home, "node_modules/codetether-worker"));
    symlinkSync(join(root, "node_modules/@a2a-js"), join(home, "node_modules/@a2a-js"));
    symlinkSync(join(root, "dist"), join(cwd, "dist"));
    const { url } = await startWorker({ root: cwd, dataDir: join(home, ".local/share/codetether") });
    const env = cleanEnv({
      HOME: home,
      XDG_DATA_HOME: undefined,
      PATH: `${home}/bin:${process.env.PATH}`,
      no_proxy: "127.0.0.1",
    });

    for (const { language, mark, code } of blocksOf(page)) {
      if (mark.startsWith("file=")) writeFiles(cwd, { [mark.slice("file=".length)]: code });
      if (mark !== "checked") continue;
      const [program, ...flags] =
        language === "sh" ? ["bash", "-eo", "pipefail", "-c"] : [process.execPath, "--input-type=module", "-e"];
      const { stdout, stderr } = await promisify(execFile)(
        program,
        [...flags, code.replaceAll("http://127.0.0.1:41241", url)],
        { cwd, env },
      );
      expect(stdout + stderr, code).not.toMatch(/^$|undefined/);
    }
  },
);

test("every settings example is valid", () => {
  for (const { language, code } of pages.flatMap(blocksOf)) {
    if (language === "toml")
      expect(() => loadSettings({ settings: parse(code), env: {}, cwd: root }), code).not.toThrow();
  }
});

test("every command and flag in the examples exists", async () => {
  const lines = pages
    .flatMap(blocksOf)
    .flatMap(({ language, code }) =>
      language === "sh" ? [...code.matchAll(/(?:^|\| )codetether ([a-z][\w-]*)( [a-z]+\b)?([^|\n]*)/gm)] : [],
    );
  const helps = new Map();
  for (const [line, command, word = "", rest] of lines) {
    const path = `${command}${word}`;
    if (!helps.has(path)) helps.set(path, (await runCli([...path.split(" "), "--help"])).stdout);
    expect(helps.get(path), line).toContain(`Usage: codetether ${command}`);
    for (const flag of rest.replace(/"[^"]*"|'[^']*'/g, "").match(/(?<= )--[\w-]+/g) ?? [])
      expect(helps.get(path), line).toContain(flag);
  }
});

test("every link leads to a file, and to a heading in it", () => {
  const anchorsOf = (page) =>
    [...read(page).matchAll(/^#+ (.*)/gm)].map(([, title]) =>
      title
        .toLowerCase()
        .replace(/[^\w -]/g, "")
        .replaceAll(" ", "-"),
    );
  const broken = pages.flatMap((page) =>
    [...read(page).matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)/g)].flatMap(([link, file, anchor]) => {
      const target = file ? join(dirname(page), file) : page;
      return existsSync(join(root, target)) && (!anchor || anchorsOf(target).includes(anchor))
        ? []
        : `${page}: ${link}`;
    }),
  );
  expect(broken).toEqual([]);
});

import { posix } from "node:path";
import type { ChangedFile } from "../../verify/bar.ts";
import { excerpt } from "../../verify/excerpt.ts";
import { asDocTest } from "../../verify/rust-source.ts";
import type { Project } from "../project.ts";

interface Example {
  file: string;
  /** The words after the fence. */
  info: string;
  code: string;
}

export interface ExampleResult {
  file: string;
  /** Its first line. */
  example: string;
  status: "passed" | "failed" | "not run";
  output?: string;
}

const NAME = "codetether_example";
/** Prints the first program here that runs TypeScript. */
const FIND_TYPESCRIPT =
  'command -v tsx || command -v vite-node || command -v jiti || { node -e "process.exit(+!process.features.typescript)" && echo node; }';

/** Where an example is saved, and what runs it. */
function runnerFor(language: string, code: string): [path: string, command: string] | undefined {
  const saved = (extension: string, program: string): [string, string] => [
    `${NAME}.${extension}`,
    `${program} ${NAME}.${extension}`,
  ];
  if (/^(js|javascript|mjs|cjs)$/.test(language)) return saved(/\brequire\(/.test(code) ? "cjs" : "mjs", "node");
  if (/^(ts|typescript)$/.test(language)) return saved("mts", `"$(${FIND_TYPESCRIPT})"`);
  if (/^(py|python3?|pycon)$/.test(language))
    return /^\s*>>> /m.test(code) ? saved("txt", "python3 -m doctest") : saved("py", "python3");
  if (/^(sh|bash|shell)$/.test(language)) return saved("sh", "bash -eo pipefail");
  return language === "go" ? [`${NAME}/main.go`, `go run ./${NAME}`] : undefined;
}

const unindented = (code: string, indent: string): string => code.replace(new RegExp(`^${indent}`, "gm"), "");

/** The code blocks of a reStructuredText page. One with the option `:class: ignore` counts as marked so. */
function directivesIn(file: string, lines: readonly string[]): Example[] {
  const directive = /^( *)\.\. (?:code-block|code|sourcecode):: *(\w+) *\n((?:\1 +:.*\n)*)((?:\1 +\S.*\n| *\n)+)/gm;
  return [...`${lines.join("\n")}\n`.matchAll(directive)].map(([, , language = "", options = "", body = ""]) => ({
    file,
    info: language.toLowerCase() + (/\bignore\b/.test(options) ? ",ignore" : ""),
    code: `${unindented(body, /^ +(?=\S)/m.exec(body)?.[0] ?? "").trim()}\n`,
  }));
}

/** The fenced blocks of a page, or of a source file's comments. */
function examplesIn(file: string, text: string): Example[] {
  const isRust = file.endsWith(".rs");
  const lines = text.split(/\r?\n/);
  if (file.endsWith(".rst")) return directivesIn(file, lines);
  const comment = isRust ? /^\s*\/\/[/!] ?(.*)/ : /^\s*(?:\*|\/\/) ?(.*)/;
  const prose = /\.(mdx?|markdown|py)$/i.test(file) ? lines : lines.flatMap((line) => comment.exec(line)?.[1] ?? []);
  return [...prose.join("\n").matchAll(/^([ \t]*)(```+|~~~+)(.*)\n([\s\S]*?)^[ \t]*\2[ \t]*$/gm)].map(
    ([, indent = "", , words = "", code = ""]) => {
      const info = words.trim().toLowerCase();
      const isPlainRust = isRust && /^($|no_run|should_panic|compile_fail|ignore|edition)/.test(info);
      return {
        file,
        info: isPlainRust ? `rust,${info}` : info,
        code: unindented(code, indent),
      };
    },
  );
}

/** Runs the examples that the change adds or edits, each on a tree made for it. */
export async function runNewExamples(
  project: Project,
  tree: string,
  files: readonly ChangedFile[],
): Promise<ExampleResult[]> {
  const results: ExampleResult[] = [];
  for (const { path, oldText = "", newText = "" } of files) {
    const file = project.local(path);
    const old = examplesIn(file, oldText);
    for (const example of examplesIn(file, newText)) {
      if (old.some(({ info, code }) => info === example.info && code === example.code)) continue;
      const result = await runExample(project, tree, example);
      if (result) results.push({ file, example: example.code.trim().split("\n", 1)[0] ?? "", ...result });
    }
    if (file.endsWith(".py") && newText.includes(">>> ")) {
      const result = await runIn(project, tree, 'python3 -m pytest -q --doctest-modules "./$FILE"', file);
      results.push({ file, example: "its doctests", ...result });
    }
  }
  return results;
}

type Ran = Pick<ExampleResult, "status" | "output">;

async function runIn(project: Project, tree: string, command: string, file = ""): Promise<Ran> {
  const { exitCode, output } = await project.inLab(tree, (lab) => lab.shell(command, { env: { FILE: file } }));
  return exitCode === 0 ? { status: "passed" } : { status: "failed", output: excerpt(output) };
}

/** Nothing for a block that is no program, such as output or settings. */
async function runExample(project: Project, tree: string, { file, info, code }: Example): Promise<Ran | undefined> {
  const { repository } = project;
  const [language = "", ...marks] = info.split(/[\s,]+/);
  const withFile = (path: string, text: string): Promise<string> =>
    repository.edit(tree, new Map([[repository.prefix + path, text]]));
  const runner = runnerFor(language, code);
  if (!runner && !/^(rust|rs|[jt]sx)$/.test(language)) return undefined;
  if (marks.includes("ignore")) return { status: "not run", output: "It is marked ignore." };
  if (runner?.[0].endsWith(".mts") && (await runIn(project, tree, FIND_TYPESCRIPT)).status === "failed")
    return { status: "not run", output: "Nothing here runs TypeScript. Fix: npm install -D tsx" };
  if (runner) return runIn(project, await withFile(runner[0], code), runner[1]);
  if (!language.startsWith("r")) return { status: "not run", output: "JSX is not run." };

  // As a doc test of the nearest library, which works even where its Cargo.toml turns those off.
  for (let folder = posix.dirname(file); ; folder = posix.dirname(folder)) {
    const library = await project.text(tree, posix.join(folder, "src/lib.rs"));
    if (library !== undefined) {
      const grafted = await withFile(
        posix.join(folder, "src/lib.rs"),
        library + asDocTest(`\`\`\`${marks.join(",")}\n${code}\`\`\``, 0),
      );
      return runIn(
        project,
        grafted,
        'cd "./$FILE" && cargo test --doc GraftedExample0 2>&1 | tee "$REPORT" && grep -q " 1 passed" "$REPORT"',
        folder,
      );
    }
    if (folder === ".") return { status: "not run", output: "There is no src/lib.rs to run it against." };
  }
}

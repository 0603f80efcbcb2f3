import { lstat, readdir } from "node:fs/promises";
import { relative } from "node:path";
import * as z from "zod";
import { defineTool, type ToolContext } from "../agent/tool.ts";
import { isWithin } from "../base/contained-path.ts";
import { runProgram } from "./run-program.ts";
import { about, locate, pinned, workspaceOf } from "./workspace-files.ts";

const MOST_LINES = 300;
const reading = { parallel: true, repeatable: true };
const folder = z.string().optional();

/** ripgrep, in the sandbox: it sees what a command sees, less what git ignores. */
async function ripgrep(context: ToolContext, options: string[], path = "."): Promise<{ output: string; cut: boolean }> {
  const { rgPath } = await import("@vscode/ripgrep");
  const { root } = workspaceOf(context);
  const real = await locate(context, path).catch(about(path));
  await lstat(real).catch(about(path));
  const target = isWithin(root, real) ? relative(root, real) || "." : real;
  const argv = [rgPath, "--no-config", "--hidden", ...options, "--glob=!.git", "--", target];
  const { exitCode, output, errors, cut } = await runProgram(context, argv, [rgPath]);
  if (exitCode > 1 && !output) throw new Error(errors);
  return { output: output.replace(/^\.\//gm, "").trimEnd(), cut };
}

async function filesUnder(context: ToolContext, options: string[], path?: string): Promise<string[]> {
  const { output, cut } = await ripgrep(context, ["--files", ...options], path);
  if (cut) throw new Error("There are too many files to list. Give a deeper path or a narrower pattern.");
  return output ? output.split("\n").sort() : [];
}

/** ripgrep lets a glob bring back what git ignores. This tells the files that it would have seen without one. */
async function notIgnored(context: ToolContext, path?: string): Promise<(file: string) => boolean> {
  const { output, cut } = await ripgrep(context, ["--files"], path);
  const files = new Set(output.split("\n"));
  return (file) => cut || files.has(file);
}

function firstLines(lines: string[], advice: string, cut = false): string {
  if (lines.length <= MOST_LINES) return lines.join("\n");
  const more = `${cut ? "Over " : ""}${lines.length - MOST_LINES} more lines`;
  return `${lines.slice(0, MOST_LINES).join("\n")}\n[${more}. ${advice}]`;
}

export const grep = defineTool({
  name: "grep",
  description: "Search file contents with a ripgrep regex. Skips what git ignores, unless path names it.",
  input: z.strictObject({
    pattern: z.string(),
    path: folder,
    glob: z.string().optional().describe("Such as *.ts"),
    ignore_case: z.boolean().optional(),
    context: z.int().min(0).max(50).optional().describe("Lines around each match"),
    files_only: z.boolean().optional(),
  }),
  ...reading,
  async run({ pattern, path, glob, ignore_case, context: around = 0, files_only }, context) {
    const options = [
      ...(files_only ? ["--files-with-matches"] : ["--heading", "--with-filename", "--line-number"]),
      ...["--crlf", "--max-columns=400", "--max-columns-preview", `--context=${around}`, `--regexp=${pattern}`],
      ...(glob ? [`--glob=${glob}`] : []),
      ...(ignore_case ? ["--ignore-case"] : []),
    ];
    const [{ output, cut }, isShown] = await Promise.all([
      ripgrep(context, options, path),
      glob ? notIgnored(context, path) : undefined,
    ]);
    const found = output.replaceAll("\r\n", "\n").split(files_only ? "\n" : "\n\n");
    const files = found.filter((matches) => matches && (isShown?.(matches.split("\n", 1).join()) ?? true));
    if (files.length === 0) return cut ? "Too many matches. Give a deeper path." : "No matches.";
    return firstLines(files.sort().join("\n").split("\n"), "Narrow the pattern or the path, or use files_only.", cut);
  },
});

export const glob = defineTool({
  name: "glob",
  description: "Find files by name, such as *.test.ts or src/**/*.py. Skips what git ignores, unless path names it.",
  input: z.strictObject({ pattern: z.string(), path: folder }),
  ...reading,
  async run({ pattern, path }, context) {
    // ripgrep anchors a pattern that has a slash at the working folder, not at the folder searched.
    const bare = pattern.replace(/^\.\//, "");
    const option = `--glob=${path && bare.includes("/") ? `**/${bare}` : bare}`;
    const [found, isShown] = await Promise.all([filesUnder(context, [option], path), notIgnored(context, path)]);
    const files = found.filter(isShown);
    return files.length > 0 ? firstLines(files, "Narrow the pattern.") : "No files match.";
  },
});

export const list = defineTool({
  name: "list",
  description: "List one folder, ignored files too.",
  input: z.strictObject({ path: folder }),
  ...reading,
  async run({ path = "." }, context) {
    const real = await locate(context, path).catch(about(path));
    // Pinning a name inside the folder pins the folder itself.
    const entries = await pinned(`${real}/.`, (held) => readdir(held, { withFileTypes: true })).catch(about(path));
    const names = entries.map((entry) => entry.name + (entry.isDirectory() ? "/" : entry.isSymbolicLink() ? "@" : ""));
    return firstLines(names.sort(), "Use glob.") || "(empty folder)";
  },
});

export const tree = defineTool({
  name: "tree",
  description: "Outline a folder, with a count of the files below the last level shown.",
  input: z.strictObject({ path: folder, depth: z.int().min(1).max(10).default(2) }),
  ...reading,
  async run({ path = ".", depth }, context) {
    const { root } = workspaceOf(context);
    const real = await locate(context, path).catch(about(path));
    const prefix = isWithin(root, real) ? relative(root, real) : real;
    const counts = new Map<string, number>();
    for (const file of await filesUnder(context, [], path)) {
      const steps = file.slice(prefix ? prefix.length + 1 : 0).split("/");
      for (let level = 1; level <= Math.min(depth, steps.length); level++) {
        const key = steps.slice(0, level).join("/") + (level < steps.length ? "/" : "");
        counts.set(key, (counts.get(key) ?? 0) + 1);
      }
    }
    const lines = [...counts].map(([key, count]) => {
      const steps = key.replace(/\/$/, "").split("/");
      const mark = !key.endsWith("/") ? "" : steps.length < depth ? "/" : `/ (${count})`;
      return "  ".repeat(steps.length - 1) + steps.at(-1) + mark;
    });
    return firstLines(lines, "Give a deeper path or less depth.") || "(no files)";
  },
});

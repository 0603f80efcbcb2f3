import * as z from "zod";
import { defineTool, type ToolContext } from "../agent/tool.ts";
import { runProgram } from "./run-program.ts";

const reading = { parallel: true, repeatable: true };
const revision = z
  .string()
  .refine((name) => !name.startsWith("-"), "a revision, not an option")
  .optional();
const path = z.string().optional();

/** The worktree's `.git` is the model's to write, so git runs in the sandbox like any of its commands. */
async function git(context: ToolContext, args: (string | undefined)[]): Promise<string> {
  const argv = ["git", "--no-optional-locks", "-c", "core.quotePath=false", ...args.flatMap((arg) => arg || [])];
  const { exitCode, output, errors, cut } = await runProgram(context, argv);
  if (exitCode !== 0 && !cut) throw new Error(errors);
  return cut ? `${output}\n[Cut at 4 MB. Give a path.]` : output.trimEnd();
}

export const gitStatus = defineTool({
  name: "git_status",
  description: "The files changed or added so far.",
  input: z.strictObject({}),
  ...reading,
  run: async (_input, context) => (await git(context, ["status", "--short"])) || "No changes.",
});

export const gitDiff = defineTool({
  name: "git_diff",
  description: "The changes so far, or those in a range such as HEAD~2..HEAD.",
  input: z.strictObject({ range: revision, path }),
  ...reading,
  async run({ range, path }, context) {
    const [diff, added] = await Promise.all([
      git(context, ["diff", "--no-color", "--no-ext-diff", range || "HEAD", "--", path]),
      range?.includes("..") ? "" : git(context, ["ls-files", "--others", "--exclude-standard", "--", path]),
    ]);
    return [diff, added && `New files, not shown:\n${added}`].filter(Boolean).join("\n\n") || "No changes.";
  },
});

export const gitLog = defineTool({
  name: "git_log",
  description: "Recent commits.",
  input: z.strictObject({ range: revision, path, count: z.int().min(1).max(500).default(20) }),
  ...reading,
  run: async ({ range, path, count }, context) =>
    (await git(context, ["log", `-${count}`, "--format=%h %as %an: %s", range, "--", path])) || "No commits.",
});

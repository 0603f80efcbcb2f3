import * as z from "zod";
import { lazy } from "../../base/lazy.ts";
import type { LanguageServers } from "../../lsp/language-servers.ts";
import { OPERATIONS } from "../../lsp/questions.ts";
import { defineSkill, type Skill } from "../../tasks/skill.ts";
import type { Workspaces } from "../../workspace/workspaces.ts";

const presenter = lazy(() => import("./present.ts"));

const name = z
  .string()
  .trim()
  .min(1)
  .max(500)
  .refine((text) => !/[\0\r\n]/.test(text), "expected one line");
const count = z.int().min(1);

const fields = z.strictObject({
  operation: z.enum(OPERATIONS),
  symbol: name.optional().describe("A name such as parse or Parser.parse. Add file to say which one is meant."),
  file: z
    .string()
    .min(1)
    .max(4096)
    .refine((path) => !path.includes("\0"), "expected a path")
    .optional()
    .describe("Relative to the workspace. All that diagnostics and document-symbols need."),
  line: count.optional().describe("From 1. With no column or symbol, it means what the line declares."),
  column: count.optional().describe("From 1, in Unicode code points. completion and signature-help need one."),
  query: name.optional().describe("For workspace-symbols: part of a name, in any case."),
  newName: name
    .refine((text) => /^#?[\p{ID_Start}_$][\p{ID_Continue}$]*$/u.test(text), "expected an identifier")
    .optional()
    .describe("For rename."),
  apply: z.boolean().optional().describe("For rename, in a task's worktree: write the files as well as show the diff."),
  offset: z.int().min(0).optional().describe("How many results to skip, for the next page."),
  limit: count.max(10_000).optional().describe("How many results a page holds."),
  workspace: z.string().optional(),
});

export type NavigateInput = z.infer<typeof fields>;

/** The first field that the operation needs and lacks, and what to say about it. */
function lacking(input: NavigateInput): [keyof NavigateInput, string] | undefined {
  const { operation, symbol, file, line, column } = input;
  if (input.apply && operation !== "rename") return ["apply", "only rename writes files"];
  if (operation === "workspace-symbols") return (input.query ?? symbol) ? undefined : ["query", "give part of a name"];
  if (operation === "diagnostics" || operation === "document-symbols") {
    return file ? undefined : ["file", `${operation} needs a file`];
  }
  if (operation === "rename" && !input.newName) return ["newName", "rename needs the new name"];
  if (operation === "completion" || operation === "signature-help") {
    const absent = (["file", "line", "column"] as const).find((key) => input[key] === undefined);
    return absent && [absent, `${operation} needs file, line and column`];
  }
  if (!file && (line || column)) return ["file", "a position needs its file"];
  if (column && !line) return ["line", "a column needs its line"];
  if (symbol || line) return undefined;
  return [file ? "line" : "symbol", "give a symbol, or a file, line and column"];
}

const input = fields.superRefine((given, context) => {
  const [field, message] = lacking(given) ?? [];
  if (field) context.addIssue({ code: "custom", path: [field], message });
});

export function navigateCode(services: {
  workspaces: Workspaces;
  languageServers: LanguageServers;
}): Skill<NavigateInput> {
  return defineSkill<NavigateInput>({
    id: "navigate-code",
    name: "Navigate code",
    description:
      "Asks a language server about TypeScript, JavaScript, Python, Go, C, C++ or Rust: definitions, references, " +
      "implementations, callers and callees, types and docs (hover), completions, symbols, a file's errors " +
      "(diagnostics), and renames. Address a symbol by name, or by file, line and column. An answer is complete, or " +
      "says why it is partial.",
    tags: ["code", "navigation", "lsp"],
    examples: [
      '{"skill": "navigate-code", "operation": "references", "symbol": "Parser.parse"}',
      '{"skill": "navigate-code", "operation": "hover", "file": "src/index.ts", "line": 12, "column": 7}',
    ],
    input,
    async run(task) {
      const [workspace, { present }] = await Promise.all([services.workspaces.forTask(task), presenter()]);
      const onWait = (what: string) => void task.progress(what).catch(() => {});
      const answer = await services.languageServers.ask(workspace, task.input, { signal: task.signal, onWait });
      return present(answer, task.input, task.calledFrom !== undefined);
    },
  });
}

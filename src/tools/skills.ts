import { basename, resolve } from "node:path";
import * as z from "zod";
import { defineTool, type Tool, type ToolContext } from "../agent/tool.ts";
import { readableFolder } from "../agent/tool-output.ts";
import { isWithin } from "../base/contained-path.ts";
import { InputError } from "../base/errors.ts";
import { OPERATIONS } from "../lsp/questions.ts";
import type { Skill, SkillCall } from "../tasks/skill.ts";
import { inputSchemaOf } from "../tasks/skill-set.ts";
import { useLanguageServers } from "./language-servers.ts";
import { locate } from "./workspace-files.ts";

/** Runs one of the worker's skills in the agent's own workspace, and on its budget. */
export async function callSkill(
  context: ToolContext,
  call: Pick<SkillCall, "skill" | "input" | "text" | "parts">,
): Promise<string> {
  const { services, task, workspace, key, signal, budget } = context;
  useLanguageServers(context);
  const { text, data, failure } = await services.runSkill(task, { ...call, workspace, key, signal, budget });
  const said = text || JSON.stringify(data ?? {});
  if (failure) throw new Error(said.startsWith(failure) ? said : `${failure}\n\n${said}`);
  return said;
}

const place = {
  symbol: z.string().optional().describe("Such as parse or Parser.parse"),
  file: z.string().optional(),
  line: z.int().optional(),
  column: z.int().optional(),
};

export const navigate = defineTool({
  name: "navigate",
  description:
    "Ask a language server, which knows types and scopes as grep does not. Give symbol (and file, if it is ambiguous), or file, line and column. diagnostics and document-symbols take only file.",
  input: z.strictObject({
    operation: z.enum(OPERATIONS).exclude(["rename"]),
    ...place,
    offset: z.int().optional().describe("Results to skip"),
  }),
  parallel: true,
  repeatable: true,
  run: (input, context) => callSkill(context, { skill: "navigate-code", input }),
});

export const renameSymbol = defineTool({
  name: "rename_symbol",
  description: "Rename a symbol wherever it is used.",
  input: z.strictObject({ ...place, new_name: z.string() }),
  run: ({ new_name: newName, ...where }, context) =>
    callSkill(context, { skill: "navigate-code", input: { operation: "rename", ...where, newName, apply: true } }),
});

export const analyse = defineTool({
  name: "analyse",
  description:
    "Answer a question over files or folders too large to read, such as logs. Another model runs code on them.",
  input: z.strictObject({ question: z.string().min(1), paths: z.array(z.string()).min(1).max(100) }),
  parallel: true,
  repeatable: true,
  async run({ question, paths }, context) {
    // Attachments and saved outputs lie outside the workspace, so they go in as parts.
    const folder = await readableFolder(context.task);
    const saved = paths.filter((path) => isWithin(folder, resolve("/", path)));
    const own = paths.filter((path) => !saved.includes(path));
    const parts = await Promise.all(
      saved.map(async (path) => ({ path: await locate(context, path), filename: basename(path) })),
    );
    const input = { question, ...(own.length > 0 && { paths: own }) };
    return context.whileWaiting(() => callSkill(context, { skill: "answer-with-rlm", input, parts }));
  },
});

const skillInput = z.strictObject({
  id: z.string(),
  text: z.string().optional(),
  input: z.record(z.string(), z.unknown()).optional(),
  describe: z.boolean().optional().describe("Only show what it does and the input it takes"),
});

/** One tool for all these skills, which shows a skill's schema only when asked: each would cost hundreds of tokens. */
export function skillTool(skills: readonly Skill[]): Tool {
  const summary = ({ id, description }: Skill): string =>
    `- ${id}: ${description.split(/(?<=\.)\s/, 1)[0]?.slice(0, 160)}`;
  return defineTool({
    name: "skill",
    description: `Run another of this worker's skills on your workspace:\n${skills.map(summary).join("\n")}`,
    input: skillInput,
    // A skill resumes from its own checkpoint.
    repeatable: true,
    async run({ id, text, input = {}, describe }, context) {
      const skill = skills.find((known) => known.id === id);
      if (!skill)
        throw new Error(`There is no skill "${id}". Choose from: ${skills.map((known) => known.id).join(", ")}.`);
      const takes = `Its input: ${JSON.stringify(inputSchemaOf(skill) ?? "text")}`;
      if (describe) return `${skill.description}\n${takes}`;
      return context
        .whileWaiting(() => callSkill(context, { skill: id, input, text }))
        .catch((error: unknown) => {
          throw error instanceof InputError ? new Error(`${error.message}\n${takes}`) : error;
        });
    },
  });
}

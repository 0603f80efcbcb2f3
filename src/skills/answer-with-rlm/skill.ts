import * as z from "zod";
import type { AgentServices } from "../../agent/role.ts";
import { lazy } from "../../base/lazy.ts";
import { ROOT_ROLE, SUB_ROLE } from "../../rlm/roles.ts";
import { defineSkill, type Skill } from "../../tasks/skill.ts";

const path = z
  .string()
  .min(1)
  .max(4096)
  .refine((text) => !text.includes("\0"), "expected a path");

const input = z.strictObject({
  question: z.string().trim().min(1).max(100_000),
  paths: z
    .array(path)
    .max(10_000)
    .optional()
    .describe("Files, folders and globs in the workspace. With no paths and no other parts, the whole workspace."),
  schema: z.record(z.string(), z.unknown()).optional().describe("A JSON Schema that the answer must fit."),
  workspace: z.string().optional(),
});

export type AnswerInput = z.infer<typeof input>;

export function answerWithRlm(services: AgentServices): Skill<AnswerInput> {
  const { models, settings } = services;
  const engine = lazy(async () => (await import("./answer.ts")).createAnswerer(services));
  return defineSkill<AnswerInput>({
    id: "answer-with-rlm",
    name: "Answer over a large input",
    description:
      "Answers a question about logs, documents, tables or a whole repository, of up to gigabytes. A model counts and " +
      "filters in code, and has sub-models read only what needs understanding. The answer comes with checked " +
      "citations, and says how much of the input was read. Give paths, or attach file and text parts.",
    tags: ["analysis", "logs", "long-context", "rlm"],
    examples: [
      '{"skill": "answer-with-rlm", "question": "Which hour had the most timeouts?", "paths": ["logs/app.log.gz"]}',
      '{"skill": "answer-with-rlm", "question": "Where are requests retried, and how often?"}',
    ],
    input,
    textField: "question",
    usesModel: true,
    missing: async () => (await models.missing(ROOT_ROLE)) ?? (settings.roles[SUB_ROLE] && models.missing(SUB_ROLE)),
    run: async (task) => (await engine())(task),
  });
}

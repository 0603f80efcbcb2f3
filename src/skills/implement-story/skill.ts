import * as z from "zod";
import { defineSkill, type Skill } from "../../tasks/skill.ts";
import type { Services } from "../services.ts";

const object = z.record(z.string(), z.unknown());
const path = z
  .string()
  .min(1)
  .max(4096)
  .refine((text) => !text.includes("\0"), "expected a path");

const input = z
  .strictObject({
    prd: z
      .union([path, object, z.array(object)], "expected a path in the workspace, or the PRD itself")
      .optional()
      .describe("A path in the workspace, or the PRD itself. Default: prd.json."),
    story: z
      .union([z.string().trim().min(1), object], "expected a story, or a request in plain words")
      .optional()
      .describe("In place of a PRD: one story, or a request in plain words."),
    stories: z
      .array(z.union([z.string(), z.number()]))
      .min(1)
      .optional()
      .describe("The ids of the stories to work on. Default: all that have not passed."),
    check: z.boolean().optional().describe("Only validate the PRD and give the plan."),
    workspace: z.string().optional(),
  })
  .refine(({ prd, story }) => !prd || !story, { path: ["story"], error: "give either prd or story" });

export type ImplementInput = z.infer<typeof input>;

export function implementStory(services: Services): Skill<ImplementInput> {
  const { models, sandbox, settings } = services;
  return defineSkill<ImplementInput>({
    id: "implement-story",
    name: "Implement stories",
    description:
      "Implements the stories of a PRD, or one story, in sandboxed worktrees, with one commit for each on a branch of " +
      "its own. A story passes only when the worker has run the gates itself, found the existing tests intact, and " +
      "seen a test go from red to green or a review accept that there is nothing to test.",
    tags: ["code", "prd", "ralph"],
    examples: [
      '{"skill": "implement-story", "prd": "prd.json"}',
      '{"skill": "implement-story", "story": {"title": "Add slugify", "acceptance_criteria": ["Spaces become dashes"]}}',
    ],
    input,
    usesModel: ({ check }) => !check,
    async missing(given) {
      if (given?.check) return undefined;
      const roles = settings.implement.review ? ["coder", "reviewer"] : ["coder"];
      const lacking = (await Promise.all(roles.map((role) => models.missing(role)))).find(Boolean);
      return lacking ?? (await sandbox.missing());
    },
    run: async (task) => (await import("./implement.ts")).implement(services, task),
  });
}

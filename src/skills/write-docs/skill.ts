import * as z from "zod";
import type { Skill } from "../../tasks/skill.ts";
import type { Services } from "../services.ts";
import { fields, specialistSkill } from "../specialist-skill.ts";

export const writeDocs = (services: Services): Skill =>
  specialistSkill(services, {
    id: "write-docs",
    name: "Write docs",
    description:
      "Writes API docs, guides, onboarding pages and release notes. The worker checks that the docs build, that the " +
      "examples run and that no code changed.",
    roles: ["documenter"],
    example: "Write an onboarding page.",
    input: () =>
      fields({
        audience: z.string().max(1000).optional().describe("Such as new contributors or end users."),
        since: z
          .string()
          .regex(/^[^\0\n]{1,200}$/)
          .optional()
          .describe("For release notes: a tag or commit. Default: the last tag."),
      }),
    engine: () => import("../../specialists/docs/documenter.ts"),
  });

import * as z from "zod";
import type { Skill } from "../../tasks/skill.ts";
import type { Services } from "../services.ts";
import { fields, specialistSkill } from "../specialist-skill.ts";

export const developFeature = (services: Services): Skill =>
  specialistSkill(services, {
    id: "develop-feature",
    name: "Develop a feature",
    description:
      "Takes a plain request to a tested feature on a branch. It plans, codes beside a tester who sees only the " +
      "plan, assesses and revises, then refactors, audits, tunes and documents as asked. High-risk changes wait for " +
      "a person.",
    roles: ["planner", "coder", "tester"],
    example: "Add CSV export to the report command.",
    input: () =>
      fields({
        approve_plan: z.boolean().default(false).describe("Ask before the plan is built."),
        finish_with: z
          .array(z.string())
          .max(50)
          .default([])
          .describe("Any of refactor, audit-security, tune-performance, write-docs and the operator's roles."),
      }),
    engine: () => import("../../specialists/feature/workflow.ts"),
  });

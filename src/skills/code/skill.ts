import * as z from "zod";
import type { Skill } from "../../tasks/skill.ts";
import type { Services } from "../services.ts";
import { fields, specialistSkill } from "../specialist-skill.ts";

export const code = (services: Services): Skill =>
  specialistSkill(services, {
    id: "code",
    name: "Code one step",
    description:
      "Implements and documents one step. It passes only as a story does: the gates are green, the existing tests " +
      "stand, and a test goes from red to green.",
    roles: ["coder"],
    example: "Add slugify(text) to src/text.js.",
    input: () =>
      fields({
        criteria: z.array(z.string().trim().min(1)).max(1000).default([]).describe("Acceptance criteria."),
        context: z.string().optional().describe("Background for the coder, such as a plan or a failure."),
      }),
    engine: () => import("../../specialists/code/coder.ts"),
  });

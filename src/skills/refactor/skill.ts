import * as z from "zod";
import type { Skill } from "../../tasks/skill.ts";
import type { Services } from "../services.ts";
import { fields, specialistSkill } from "../specialist-skill.ts";

export const refactor = (services: Services): Skill =>
  specialistSkill(services, {
    id: "refactor",
    name: "Refactor",
    description:
      "Refactors code and gives a unified diff. The worker checks that it applies, that the tests pass with their " +
      "expectations unchanged, and that complexity or duplication fell.",
    roles: ["refactorer"],
    example: "Split up parse_expression.",
    input: () =>
      fields({
        metric: z.enum(["complexity", "duplication"]).optional().describe("What must fall. Default: the model says."),
      }),
    engine: () => import("../../specialists/refactor/refactorer.ts"),
  });

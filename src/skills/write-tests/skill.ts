import * as z from "zod";
import type { Skill } from "../../tasks/skill.ts";
import type { Services } from "../services.ts";
import { fields, specialistSkill } from "../specialist-skill.ts";

export const writeTests = (services: Services): Skill =>
  specialistSkill(services, {
    id: "write-tests",
    name: "Write tests",
    description:
      "Writes unit, integration and snapshot tests. The worker runs them twice, breaks the code to see them fail, " +
      "and reports coverage before and after, and duplication.",
    roles: ["tester"],
    example: "Test src/parser.rs.",
    input: () =>
      fields({ ahead: z.boolean().default(false).describe("The code is not written yet: the tests must fail today.") }),
    engine: () => import("../../specialists/tests/tester.ts"),
  });

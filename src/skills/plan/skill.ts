import type { Skill } from "../../tasks/skill.ts";
import type { Services } from "../services.ts";
import { fields, specialistSkill } from "../specialist-skill.ts";

export const plan = (services: Services): Skill =>
  specialistSkill(services, {
    id: "plan",
    name: "Plan a change",
    description:
      "Plans a change as steps in dependency order, also as a PRD. Each step has files, signatures, tests, risks " +
      "and an estimate. The worker checks that the files exist, that the order has no cycle and that the PRD is " +
      "valid.",
    roles: ["planner"],
    example: "Add a --watch flag to the CLI.",
    input: () => fields({}),
    engine: () => import("../../specialists/plan/planner.ts"),
  });

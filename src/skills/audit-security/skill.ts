import * as z from "zod";
import type { Skill } from "../../tasks/skill.ts";
import type { Services } from "../services.ts";
import { fields, specialistSkill } from "../specialist-skill.ts";

export const auditSecurity = (services: Services): Skill =>
  specialistSkill(services, {
    id: "audit-security",
    name: "Audit security",
    description:
      "Audits code and dependencies for security, also as SARIF. The worker runs the scanners, checks that each " +
      "finding's place exists, and reports a scanner that could not run as not run.",
    roles: ["security"],
    example: "Audit the upload handler.",
    input: () =>
      fields({
        threat_model: z
          .string()
          .trim()
          .min(1)
          .max(100_000)
          .optional()
          .describe("Its text, or the path of a committed file."),
        patch: z.boolean().default(false).describe("Also mend the findings, with tests."),
        checks_only: z.boolean().default(false).describe("Run the scanners alone, with no model."),
        fail_on: z
          .enum(["low", "medium", "high", "critical"])
          .optional()
          .describe("Fail on an open finding this severe, or if a scanner did not run."),
      }),
    engine: () => import("../../specialists/security/auditor.ts"),
  });

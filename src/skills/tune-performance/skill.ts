import * as z from "zod";
import type { Skill } from "../../tasks/skill.ts";
import type { Services } from "../services.ts";
import { fields, specialistSkill } from "../specialist-skill.ts";

export const tunePerformance = (services: Services): Skill =>
  specialistSkill(services, {
    id: "tune-performance",
    name: "Tune performance",
    description:
      "Profiles run time or compile time, and speeds up the hotspots. The worker times the old and new code in " +
      "turn, and drops a patch with no gain beyond the noise.",
    roles: ["performance"],
    example: "Speed up the lexer on large files.",
    input: () =>
      fields({
        goal: z.enum(["run-time", "compile-time"]).default("run-time"),
        history: z
          .array(z.object({ name: z.string(), value: z.number().positive(), unit: z.enum(["ns", "us", "ms", "s"]) }))
          .max(100_000)
          .default([])
          .describe("Earlier results' timings, oldest first. A regression fails the task."),
        checks_only: z.boolean().default(false).describe("Only time the benchmarks, with no model."),
      }),
    engine: () => import("../../specialists/performance/tuner.ts"),
  });

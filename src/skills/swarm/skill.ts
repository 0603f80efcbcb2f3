import * as z from "zod";
import { defineSkill, type Skill } from "../../tasks/skill.ts";
import type { Services } from "../services.ts";
import { subtasks } from "./subtasks.ts";

const input = z.strictObject({
  text: z.string().optional().describe("The job, unless it is the message's own text."),
  subtasks: subtasks.optional().describe("Your own split of the job. Default: a model plans one."),
  workspace: z.string().optional(),
});

export type SwarmInput = z.infer<typeof input>;

export function swarm(services: Services): Skill<SwarmInput> {
  return defineSkill<SwarmInput>({
    id: "swarm",
    name: "Swarm",
    description:
      "Splits a large job into subtasks, runs them as parallel agents, and combines their reports and changes. " +
      "Each writer has its own worktree. A subtask that fails is reported, and holds back only those that depend on it.",
    tags: ["code", "parallel", "agent"],
    examples: ['{"skill": "swarm", "text": "Add tests for each module in src/parsers."}'],
    input,
    usesModel: true,
    missing: async () => (await services.models.missing("swarm")) ?? services.sandbox.missing(),
    run: async (task) => (await import("./job.ts")).runJob(services, task),
  });
}

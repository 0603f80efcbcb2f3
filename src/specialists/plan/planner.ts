import { listed, paragraphs } from "../../base/prose.ts";
import type { SkillResult } from "../../tasks/skill.ts";
import type { Job } from "../job.ts";
import { runSpecialist } from "../specialist.ts";
import { asPrd, describePlan, inOrder, planProblems, planSchema } from "./plan.ts";
import PROMPT from "./prompt.md?raw";

export function run(job: Job): Promise<SkillResult> {
  const { project } = job;
  return runSpecialist(job, {
    role: "planner",
    title: "Plan",
    prompt: PROMPT,
    toolset: "researcher",
    output: planSchema,
    brief: async () =>
      paragraphs(
        await job.request(),
        listed(
          "Gates",
          project.gates.map(({ command }) => `\`${command}\``),
        ),
      ),
    async check({ output }) {
      const problems = planProblems(output, await project.paths(job.base));
      if (problems.length > 0) return { problem: listed("The plan has faults", problems) };
      const plan = inOrder(output);
      const prd = asPrd(plan);
      await job.attach("prd", `${JSON.stringify(prd, null, 2)}\n`, "application/json");
      return { text: describePlan(plan), data: { plan, prd } };
    },
  });
}

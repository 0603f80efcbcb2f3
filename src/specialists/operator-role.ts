import { paragraphs } from "../base/prose.ts";
import type { SkillResult } from "../tasks/skill.ts";
import { excerpt } from "../verify/excerpt.ts";
import type { Job } from "./job.ts";
import { describeGates } from "./project.ts";
import { runSpecialist } from "./specialist.ts";

export interface OperatorRole {
  name: string;
  prompt: string;
  writes: boolean;
  check?: string | undefined;
}

/** A specialist that is described in the settings. */
export function runOperatorRole(
  job: Job,
  { name, prompt, writes, check: command }: OperatorRole,
): Promise<SkillResult> {
  const { project, baseTree } = job;
  return runSpecialist(job, {
    role: name,
    title: name,
    prompt,
    toolset: writes ? "coder" : "researcher",
    brief: async () =>
      paragraphs(
        await job.request("Do your work on the project."),
        command && `When you stop, the worker runs \`${command}\`, which must pass.`,
      ),
    async check({ tree, text }) {
      const verdict = tree === baseTree ? undefined : await project.verifyStrictly(baseTree, tree);
      if (verdict && !verdict.ok) return { problem: verdict.reason };
      const ran = command ? await project.inLab(tree, (lab) => lab.shell(command)) : undefined;
      if (ran && ran.exitCode !== 0)
        return { problem: `\`${command}\` exited with ${ran.exitCode}.\n${excerpt(ran.output)}` };
      return {
        text: paragraphs(text, verdict && describeGates(verdict.findings), command && `\`${command}\` passed.`),
      };
    },
  });
}

import { listed, paragraphs } from "../../base/prose.ts";
import CODER_PROMPT from "../../stories/coder.md?raw";
import type { SkillResult } from "../../tasks/skill.ts";
import { decide } from "../../verify/decision.ts";
import { review } from "../../verify/review.ts";
import type { Job, JobInput } from "../job.ts";
import { describeGates } from "../project.ts";
import { runSpecialist } from "../specialist.ts";

export interface CodeInput extends JobInput {
  criteria: string[];
  /** For the model alone. Unlike the request, it gives no leave to change a test. */
  context?: string | undefined;
}

const DOCUMENTING =
  "Document each public item that you add or change, in the project's style: what it is for, its parameters' units, ranges and defaults, and how it fails.";

export function run(job: Job<CodeInput>): Promise<SkillResult> {
  const { services, task, project, repository, baseTree, input } = job;
  const criteria = input.criteria.length > 0 ? input.criteria : [job.text];
  project.demandTests();
  return runSpecialist(job, {
    role: "coder",
    title: "Implement the step",
    prompt: paragraphs(CODER_PROMPT.trim(), DOCUMENTING),
    toolset: "coder",
    brief: async () =>
      paragraphs(await job.request(), listed("Acceptance criteria", input.criteria, Infinity), input.context),
    async check({ tree, text, worktree }) {
      const demands = { steps: [], wording: [job.text, ...input.criteria].join("\n"), mayChange: [] };
      const verdict = await project.verifier.verify({ base: baseTree, tree, bookkeeping: [] }, demands);
      if (!verdict.ok) return { problem: verdict.reason };
      const { findings } = verdict;
      const asked = { task, workspace: worktree, label: "reviewer", key: tree, request: job.text, criteria, findings };
      const reviewed = services.settings.implement.review
        ? await review(services, { ...asked, diff: await repository.diff(baseTree, tree, { binary: false }) })
        : undefined;
      const decision = decide(findings, criteria, reviewed);
      if (!decision.ok) return { problem: decision.reason };
      const { proof, evidence } = decision;
      return {
        text: paragraphs(
          text,
          describeGates(findings),
          listed("Red without the change, green with it", evidence.redToGreen),
          listed("Expectations that changed", evidence.changedExpectations),
        ),
        data: { proof, evidence },
      };
    },
  });
}

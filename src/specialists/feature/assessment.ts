import { paragraphs } from "../../base/prose.ts";
import { gateLabel, quotedNames } from "../../verify/trial.ts";
import type { Job } from "../job.ts";
import {
  compareDuplication,
  describeCoverage,
  describeDuplication,
  describeGaps,
  measureCoverage,
} from "../metrics.ts";
import type { Plan } from "../plan/plan.ts";
import { describeGates } from "../project.ts";
import type { Built } from "./build.ts";

export interface Assessment {
  text: string;
  data?: object;
  /** What the coder must put right. */
  problem?: string;
  /** Whether the duplication gate tripped. */
  isRepetitive?: boolean;
}

const UNPROVEN = "No test fails without the feature, so nothing shows that it works. The acceptance tests must stay.";

/** The code with the tester's files on top. */
export async function withAcceptanceTests({ repository }: Job, { commit, tests }: Built): Promise<string> {
  const added = await repository.changes(tests.from, tests.tree);
  const tree = await repository.edit(commit, new Map(added.map(({ path, after }) => [path, after])));
  return repository.commit(
    tree,
    commit,
    "Add acceptance tests\n\nThey were written from the plan, without sight of the code.",
  );
}

/** Judges the feature as a whole, since steps that passed apart may not pass together. */
export async function assess(job: Job, plan: Plan, commit: string): Promise<Assessment> {
  const { project, repository, baseTree, services, task } = job;
  const tree = await repository.treeOf(commit);
  const red = (await project.verifier.survey(tree)).find(({ result }) => !result.ok);
  const wording = plan.steps.flatMap(({ criteria }) => criteria).join("\n");
  const failed = red && quotedNames(red.result.tests.failed);
  const verdict = red
    ? {
        ok: false as const,
        reason: `The gate ${gateLabel(red.gate)} fails${failed ? `: ${failed}` : ""}.\n${red.result.problem}`,
      }
    : await project.verifier.verify({ base: baseTree, tree, bookkeeping: [] }, { steps: [], wording, mayChange: [] });
  if (!verdict.ok) return { text: verdict.reason, problem: verdict.reason };
  if (verdict.findings.redToGreen.length === 0) return { text: UNPROVEN, problem: UNPROVEN };

  const files = await project.changedPaths(baseTree, tree);
  await task.progress("assess: measuring coverage");
  const coverage = await measureCoverage(project, tree, files.join(" "));
  await task.progress("assess: measuring duplication");
  const [before, after] = await compareDuplication(project, baseTree, tree, files);
  const added = before.status === "ran" && after.status === "ran" ? after.lines - before.lines : undefined;
  const most = services.settings.specialists.max_new_duplicated_lines;
  const isRepetitive = added !== undefined && added > most;
  const isPlain = added !== undefined && !isRepetitive && after.status === "ran" && after.notRun.length === 0;
  return {
    text: paragraphs(
      describeGates(verdict.findings),
      `Coverage: ${describeCoverage(coverage)}`,
      describeGaps(coverage, files),
      added !== undefined && `New duplicated lines: ${Math.max(0, added)}, of the ${most} allowed.`,
      !isPlain && describeDuplication(after),
    ),
    data: {
      gates: verdict.findings.gates,
      redToGreen: verdict.findings.redToGreen,
      coverage,
      newDuplicatedLines: added ?? null,
    },
    isRepetitive,
  };
}

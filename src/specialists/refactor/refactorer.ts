import * as z from "zod";
import { paragraphs } from "../../base/prose.ts";
import type { SkillResult } from "../../tasks/skill.ts";
import { evasionsIn } from "../evasions.ts";
import type { Job, JobInput } from "../job.ts";
import { describeNotRun } from "../lab.ts";
import {
  compareDuplication,
  describeComplexity,
  describeDuplication,
  measureComplexity,
  measureDuplication,
} from "../metrics.ts";
import { describeGates } from "../project.ts";
import { type Judgement, runSpecialist, type Work } from "../specialist.ts";
import PROMPT from "./prompt.md?raw";

type Metric = "complexity" | "duplication";

export interface RefactorInput extends JobInput {
  metric?: Metric | undefined;
}

const output = z.object({
  summary: z.string().trim().min(1).max(10_000),
  metric: z.enum(["complexity", "duplication", "none"]),
});

export function run(job: Job<RefactorInput>): Promise<SkillResult> {
  const { project, baseTree, input } = job;
  project.demandTests();
  return runSpecialist(job, {
    role: "refactorer",
    title: "Refactor",
    prompt: PROMPT,
    toolset: "coder",
    keepsBehaviour: true,
    output,
    async brief() {
      const request = await job.request(input.metric && `Lower the ${input.metric} where it is worst.`);
      await job.task.progress("refactorer: measuring the code");
      const named = await filesAtHand(job);
      const complexity =
        input.metric === "duplication"
          ? undefined
          : await measureComplexity(project, baseTree, named.length > 0 ? named : undefined);
      const duplication =
        input.metric === "complexity" ? undefined : await measureDuplication(project, baseTree, named);
      const chosen = input.metric && (complexity ?? duplication);
      if (chosen?.status === "not run")
        throw new Error(`The ${input.metric} can't be measured. ${describeNotRun(chosen)}`);
      return paragraphs(
        request,
        input.metric && `The metric is ${input.metric}.`,
        complexity && describeComplexity(complexity),
        duplication && describeDuplication(duplication),
      );
    },
    check: (work) => check(job, work),
  });
}

/** The files that the request names, or else those that define a function that it names. Measuring all takes long. */
async function filesAtHand(job: Job): Promise<string[]> {
  const { repository, baseTree, project } = job;
  const named = await job.namedSources();
  const words = [...new Set(job.text.match(/\b[A-Za-z_]\w{3,80}\b/g))].slice(0, 200);
  if (named.length > 0 || words.length === 0) return named;
  const definition = `(^|[^[:alnum:]_])(fn|def|func|function) +(${words.join("|")}) *[(<]`;
  const found = new Set((await repository.git.maybe(["grep", "-lzIE", definition, baseTree]))?.split("\0"));
  return (await project.sources(baseTree)).filter((path) => found.has(`${baseTree}:${repository.prefix}${path}`));
}

async function check(
  job: Job<RefactorInput>,
  { output: claim, tree }: Work<z.infer<typeof output>>,
): Promise<Judgement> {
  const { project, repository, baseTree } = job;
  const verdict = await project.verifyStrictly(baseTree, tree);
  if (!verdict.ok) return { problem: verdict.reason };
  const diff = await repository.diff(baseTree, tree);
  if ((await repository.applyPatch(diff, baseTree)) !== tree)
    return { problem: "The diff of your change does not apply to the base. Leave files that are not UTF-8 alone." };

  const name = job.input.metric ?? claim.metric;
  const accepted = (said: string, metric: object | null): Judgement => ({
    text: paragraphs(claim.summary, `${describeGates(verdict.findings)} No expectation changed.`, said),
    data: { diff, metric },
  });
  if (name === "none") return accepted("", null);
  const evasions = evasionsIn(project, await project.changed(baseTree, tree));
  if (evasions) return { problem: evasions };
  const files = await project.changedPaths(baseTree, tree);
  const [before, after] =
    name === "duplication"
      ? await compareDuplication(project, baseTree, tree, files)
      : [await measureComplexity(project, baseTree, files), await measureComplexity(project, tree, files)];
  if (before.status !== "ran") return accepted(describeNotRun(before), { name, ...before });
  if (after.status !== "ran") return { problem: describeNotRun(after) };
  const [from = 0, to = 0] = [before, after].map((side) => ("score" in side ? side.score : side.lines));
  const unit = name === "complexity" ? "The complexity score of the changed files" : "The count of duplicated lines";
  if (to < from)
    return accepted(`${unit} fell from ${from} to ${to}, by ${after.tool}.`, {
      name,
      status: "ran",
      tool: after.tool,
      before: from,
      after: to,
    });
  return {
    problem: paragraphs(
      `${unit} did not fall: it was ${from} and is ${to}.`,
      "score" in after ? describeComplexity(after) : describeDuplication(after),
    ),
  };
}

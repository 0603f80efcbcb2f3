import { posix } from "node:path";
import * as z from "zod";
import { messageOf } from "../../base/errors.ts";
import { nearest } from "../../base/nearest.ts";
import { listed, paragraphs } from "../../base/prose.ts";
import { readPrd } from "../../stories/prd.ts";
import { findCycle, type Job, startOrder } from "../../stories/story-order.ts";

const words = z.string().trim().min(1).max(10_000);

const step = z.object({
  id: z.string().regex(/^[\w.-]{1,40}$/),
  title: words,
  description: words.describe("The logic, the data structures, and how it joins the existing code"),
  depends_on: z.array(z.string()).default([]),
  files: z
    .array(z.object({ path: words, action: z.enum(["create", "modify", "delete"]) }))
    .min(1)
    .max(200),
  signatures: z.array(words).default([]),
  criteria: z.array(words).min(1),
  tests: z.array(words).default([]).describe("The cases to test"),
  risks: z.array(words).default([]).describe("Each with how to lessen it"),
  estimate_minutes: z.number().positive().describe("For a person who knows the code"),
});

export const planSchema = z.object({ title: words, summary: words, steps: z.array(step).min(1).max(100) });

export type Plan = z.infer<typeof planSchema>;
export type PlanStep = Plan["steps"][number];

export const asJobs = ({ steps }: Plan): (Job & { step: PlanStep })[] =>
  steps.map((step) => ({ id: step.id, priority: 0, dependsOn: step.depends_on, step }));

export const inOrder = (plan: Plan): Plan => ({ ...plan, steps: startOrder(asJobs(plan)).map(({ step }) => step) });

/** What is wrong with a plan for a workspace that has these files. */
export function planProblems(plan: Plan, paths: readonly string[]): string[] {
  const ids = plan.steps.map(({ id }) => id);
  const idProblems = [
    ...ids.filter((id, index) => ids.indexOf(id) !== index).map((id) => `Two steps have the id ${id}.`),
    ...plan.steps.flatMap(({ id, depends_on }) =>
      depends_on
        .filter((other) => !ids.includes(other))
        .map((other) => `Step ${id} depends on ${other}, which is no step.`),
    ),
  ];
  if (idProblems.length > 0) return idProblems;
  const cycle = findCycle(asJobs(plan));
  if (cycle.length > 0) return [`The steps depend on each other in a cycle: ${cycle.join(" -> ")}.`];

  const problems = fileProblems(inOrder(plan), paths);
  try {
    readPrd(JSON.stringify(asPrd(plan)), "The PRD");
  } catch (error) {
    problems.push(messageOf(error));
  }
  return problems;
}

function fileProblems({ steps }: Plan, paths: readonly string[]): string[] {
  const present = new Set(paths);
  const creators = new Map<string, string>();
  const ancestors = new Map<string, Set<string>>();
  return steps.flatMap(({ id, depends_on, files }) => {
    const before = new Set(depends_on.flatMap((other) => [other, ...(ancestors.get(other) ?? [])]));
    ancestors.set(id, before.add(id));
    return files.flatMap(({ path: given, action }) => {
      const path = posix.normalize(given);
      const [creator, opening] = [creators.get(path), `Step ${id} would ${action} ${given}`];
      if (/^(\/|\.\.(\/|$)|\.git\/)/.test(path)) return `${opening}, which is outside the workspace.`;
      if (action === "create") {
        if (present.has(path)) return `${opening}, which ${creator ? `step ${creator} creates` : "exists"}.`;
        present.add(path);
        creators.set(path, id);
        return [];
      }
      if (!present.has(path)) return `${opening}, which does not exist. The nearest is ${nearest(path, paths)}.`;
      if (action === "delete") present.delete(path);
      return creator && !before.has(creator)
        ? `${opening}, but does not depend on step ${creator}, which creates it.`
        : [];
    });
  });
}

/** A step, less its title and criteria. */
export const detailsOf = (step: PlanStep): string =>
  paragraphs(
    step.description,
    listed(
      "Files",
      step.files.map(({ path, action }) => `${action} ${path}`),
      Infinity,
    ),
    listed("Signatures", step.signatures, Infinity),
    listed("Tests", step.tests, Infinity),
    listed("Risks", step.risks, Infinity),
  );

export const asPrd = ({ title, summary, steps }: Plan): object => ({
  feature: title,
  description: summary,
  user_stories: steps.map((step) => ({
    id: step.id,
    title: step.title,
    description: detailsOf(step),
    acceptance_criteria: step.criteria,
    depends_on: step.depends_on,
    passes: false,
  })),
});

export const describePlan = ({ title, summary, steps }: Plan): string =>
  paragraphs(
    `# ${title}`,
    summary,
    ...steps.flatMap((step) => [
      `## ${step.id}: ${step.title}`,
      `About ${step.estimate_minutes} minutes.${step.depends_on.length > 0 ? ` After ${step.depends_on.join(", ")}.` : ""}`,
      detailsOf(step),
      listed("Criteria", step.criteria, Infinity),
    ]),
  );

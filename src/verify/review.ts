import { hash } from "node:crypto";
import * as z from "zod";
import { clip } from "../agent/clip.ts";
import type { AgentRun, AgentServices } from "../agent/role.ts";
import { runAgent } from "../agent/run-agent.ts";
import { toolsFor } from "../tools/toolsets.ts";
import REVIEWER_PROMPT from "./reviewer.md?raw";
import type { Findings } from "./verifier.ts";

const DIFF_LIMITS = { characters: 60_000, lines: 2000 };

const words = z.string().trim().min(1).max(2000);

const reviewSchema = z.object({
  criteria: z.array(z.object({ number: z.int(), met: z.boolean(), evidence: words })),
  disputed: z
    .array(z.object({ number: z.int(), criterion: z.int().nullable() }))
    .default([])
    .describe("For each disputed change, the criterion that can't be met without it, or null"),
  needs_test: z.boolean().describe("Whether it adds or changes behaviour that a test could check"),
  defects: z.array(words).default([]).describe("Faults besides unmet criteria. Any one refuses the change."),
});

export type Review = z.infer<typeof reviewSchema>;

export interface ReviewRequest extends Pick<AgentRun, "task" | "workspace" | "budget" | "label"> {
  /** Names the change. Asking again about the same change and findings gives the same review, at no cost. */
  key: string;
  /** What was asked for. */
  request: string;
  criteria: readonly string[];
  diff: string;
  findings: Findings;
}

/** What a review depends on, besides the change. */
export const reviewTopic = ({ disputedChanges, redToGreen }: Findings): string =>
  hash("sha256", JSON.stringify([disputedChanges, redToGreen.length > 0])).slice(0, 12);

const numbered = (items: readonly string[]): string => items.map((item, index) => `${index + 1}. ${item}`).join("\n");

/** A fresh, read-only pass over a change that passed its checks. Throws if the reviewer gives no review. */
export async function review(services: AgentServices, asked: ReviewRequest): Promise<Review> {
  const { key, request, criteria, diff, findings, ...run } = asked;
  const covers = (given: Review): boolean =>
    criteria.every((_, index) => given.criteria.some(({ number }) => number === index + 1));
  const outcome = await runAgent(services, {
    ...run,
    conversation: `review/${key}/${reviewTopic(findings)}`,
    role: {
      name: "reviewer",
      prompt: REVIEWER_PROMPT,
      tools: await toolsFor("reader", services, run.task),
      output: reviewSchema.refine(covers, { path: ["criteria"], error: `give each of 1 to ${criteria.length}` }),
    },
    prompt: [
      request,
      `Criteria:\n${numbered(criteria)}`,
      ...describeFindings(findings),
      `<diff>\n${clip(diff, DIFF_LIMITS, "; read the files for the rest")}\n</diff>`,
    ].join("\n\n"),
  });
  if (outcome.status !== "done") throw new Error(`The reviewer gave no review. ${outcome.reason}`);
  return outcome.output;
}

function describeFindings(findings: Findings): string[] {
  const list = (title: string, items: readonly string[]): string[] =>
    items.length > 0 ? [`${title}\n${items.map((item) => `- ${item}`).join("\n")}`] : [];
  const { gates, steps, redToGreen, allowedChanges, disputedChanges, oldBarOutput } = findings;
  const disputed = `Disputed changes to existing tests or gate settings. Each stands only if a criterion can't be met without it:\n${numbered(disputedChanges)}\n${oldBarOutput}`;
  return [
    ...list("Passed on a clean checkout:", [...gates.map(({ command }) => `\`${command}\``), ...steps]),
    ...(redToGreen.length > 0
      ? list("Failed without the change, and passed with it:", redToGreen)
      : [
          "Nothing fails without the change. That will do only if it has no behaviour to test, as with docs or a refactoring.",
        ]),
    ...list("Existing expectations that changed as the request says:", allowedChanges),
    ...(disputedChanges.length > 0 ? [disputed.trim()] : []),
  ];
}

import type { Settings } from "../../config/settings.ts";
import type { RunPlan } from "../../stories/run-plan.ts";
import { startOrder } from "../../stories/story-order.ts";
import type { SkillResult } from "../../tasks/skill.ts";
import { describeStep } from "../../verify/checks.ts";

const IN_ORDER =
  'This PRD states no dependencies, so its priorities are taken as its order. Give a story "dependsOn": [] to run independent ones side by side.';

/** The result of `check`: the order, the gates and the budget. */
export function presentPlan({ prd, gates, branch, landed, toDo }: RunPlan, settings: Settings): SkillResult {
  const order = startOrder(toDo, landed.keys());
  const stories = order.map(({ id, title, dependsOn, steps }) => ({
    id,
    title,
    dependsOn,
    steps: steps.map(describeStep),
  }));
  const blocked = toDo.filter((story) => !order.includes(story)).map(({ id }) => id);
  const { max_attempts: attempts, review } = settings.implement;
  const { steps, tokens, usd, minutes } = settings.budget;
  const slots = settings.worker.concurrency;
  const notes = [
    branch.note,
    prd.inOrder && order.length > 1 && IN_ORDER,
    blocked.length > 0 && `Would be blocked by a dependency that is neither done nor selected: ${blocked.join(", ")}.`,
  ].filter((note) => typeof note === "string");

  const text = [
    `${order.length} of ${prd.stories.length} stories to do, on the branch ${branch.name} from ${branch.tip.slice(0, 8)}.`,
    ...notes,
    ...(order.length > 0 ? ["", "Order:"] : []),
    ...stories.flatMap(({ id, title, dependsOn, steps: checks }, index) => [
      `  ${index + 1}. ${id}: ${title}${dependsOn.length > 0 ? ` (after ${dependsOn.join(", ")})` : ""}`,
      ...checks.map((check) => `       step: ${check}`),
    ]),
    "",
    gates.gates.length > 0 ? `Gates, from ${gates.source}:` : "No gates: only the verification steps judge.",
    ...gates.gates.map(({ name, command }) => `  ${name}: ${command}`),
    "",
    `Budget for each story: ${attempts} attempts, ${steps} steps, ${tokens} tokens, $${usd} and ${minutes} minutes.`,
    `At most $${usd * order.length} in all, where the model's price is known. Up to ${slots} at once; review is ${review ? "on" : "off"}.`,
  ].join("\n");
  const budget = { eachStory: { attempts, steps, tokens, usd, minutes }, usd: usd * order.length };
  const data = {
    branch: branch.name,
    base: branch.tip,
    stories,
    blocked,
    gates: gates.gates,
    gatesFrom: gates.source,
    budget,
    review,
    notes,
  };
  return { text, data };
}

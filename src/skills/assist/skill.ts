import * as z from "zod";
import { defineSkill, type Skill } from "../../tasks/skill.ts";
import type { Services } from "../services.ts";

/** Any other field reaches the model as data. */
const input = z.looseObject({
  text: z.string().optional().describe("The request, unless it is the message's own text."),
  workspace: z.string().optional().describe("Default: the session's, or the only one."),
});

export type AssistInput = z.infer<typeof input>;

export function assist(services: Services): Skill<AssistInput> {
  return defineSkill<AssistInput>({
    id: "assist",
    name: "Assist",
    description:
      "Does what plain text asks: answers questions about the code, or changes it in a sandbox and returns a branch " +
      "and a unified diff. It can call every other skill. Messages in one context continue one session.",
    tags: ["code", "chat", "agent"],
    examples: ["Why does the parser reject empty input?", "Fix the failing test in src/dates.test.ts."],
    input,
    usesModel: true,
    missing: async () => (await services.models.missing("assist")) ?? services.sandbox.missing(),
    run: async (task) => (await import("./turn.ts")).takeTurn(services, task),
  });
}

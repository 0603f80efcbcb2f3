import * as z from "zod";
import { defineSkill, type Skill } from "../../tasks/skill.ts";
import type { Services } from "../services.ts";

const input = z
  .strictObject({
    operation: z.enum(["list", "export", "fork"]).default("list"),
    session: z.string().min(1).max(1000).optional().describe("A context's id. With list, only that session."),
    turns: z.int().min(1).optional().describe("For export and fork: only this many turns from its start."),
    workspace: z.string().optional().describe("For list: only the sessions about this workspace."),
    limit: z.int().min(1).max(1000).default(20).describe("For list."),
  })
  .refine((given) => given.operation === "list" || given.session, { path: ["session"], error: "give a session's id" });

export type SessionsInput = z.infer<typeof input>;

export function sessions(services: Services): Skill<SessionsInput> {
  return defineSkill<SessionsInput>({
    id: "sessions",
    name: "Sessions",
    description:
      "Lists, exports and forks your conversations with assist. To resume one, send its id as the contextId.",
    tags: ["chat", "history"],
    examples: ['{"skill": "sessions", "operation": "list"}'],
    input,
    run: async (task) => (await import("./operations.ts")).operate(services, task),
  });
}

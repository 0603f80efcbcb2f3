import * as z from "zod";
import { defineSkill, type Skill } from "../../tasks/skill.ts";
import type { Services } from "../services.ts";

const name = z.string().min(1).max(200).optional();

const input = z
  .strictObject({
    operation: z.enum(["store", "get", "search", "subscribe", "delete", "lessons", "delete-lesson"]),
    key: name,
    value: z.unknown().optional().describe("For store: any JSON."),
    namespace: name.describe('Default: "default", and for search and subscribe all of them.'),
    ttl: z.int().min(1).optional().describe("For store: milliseconds until it expires. Default: never."),
    metadata: z.record(z.string(), z.unknown()).optional(),
    persist: z.boolean().optional().describe("Every entry is on disk, whatever this says."),
    pattern: name.describe("For search and subscribe: of the key, with * for any text."),
    limit: z.int().min(1).max(1000).optional(),
    after: z.int().min(0).optional().describe("For subscribe: the sequence to go on from. Default: now."),
    seconds: z.number().positive().max(86_400).optional().describe("For subscribe. Default: 60."),
    id: name.describe("For delete-lesson."),
    workspace: z.string().optional(),
  })
  .superRefine((given, context) => {
    const { operation } = given;
    const needs = { store: ["key", "value"], get: ["key"], delete: ["key"], "delete-lesson": ["id"] } as const;
    for (const field of operation in needs ? needs[operation as keyof typeof needs] : [])
      if (given[field] === undefined)
        context.addIssue({ code: "custom", path: [field], message: `${operation} needs it` });
  });

export type MemoryInput = z.infer<typeof input>;

export function memory(services: Services): Skill<MemoryInput> {
  return defineSkill<MemoryInput>({
    id: "memory",
    name: "Shared memory",
    description:
      "Keeps the workspace's shared values and lessons. Store, get, search and subscribe to JSON values, with " +
      "namespaces and expiry, across a fleet. Agents post their status and blockers here.",
    tags: ["memory", "coordination"],
    examples: [
      '{"skill": "memory", "operation": "store", "key": "decisions/orm", "value": "Kysely", "ttl": 86400000}',
      '{"skill": "memory", "operation": "search", "pattern": "blockers/*"}',
    ],
    input,
    run: async (task) => (await import("./operations.ts")).operate(services, task),
  });
}

import * as z from "zod";
import { type PathSetting, positiveInt } from "./setting-types.ts";

const command = z.string().trim().min(1);
const minutes = z.number().positive().max(10_080);

const workspace = (path: PathSetting) =>
  z
    .strictObject({
      path: path.optional(),
      url: z
        .string()
        .regex(/^[^\s-]/, "expected a git URL")
        .optional(),
      setup: command.optional(),
      network: z.boolean().default(false),
      gates: z.record(z.string(), command).optional(),
      lend: z.array(z.string().min(1)).optional(),
      bank: z.string().min(1).max(200).optional(),
      learns_from: z.array(z.string().min(1)).max(20).optional(),
    })
    .refine((given) => given.path || given.url, "give one of path and url");

export const workspaceSettings = (path: PathSetting) => ({
  workspaces: z
    .record(z.string(), workspace(path))
    .default({})
    .superRefine((all, context) => {
      for (const [name, { learns_from = [] }] of Object.entries(all))
        for (const other of learns_from.filter((each) => !Object.hasOwn(all, each)))
          context.addIssue({
            code: "custom",
            path: [name, "learns_from"],
            message: `there is no workspace "${other}"`,
          });
    }),
  learning: z.strictObject({ lessons: z.boolean().default(true), patterns: z.boolean().default(true) }).prefault({}),
  sandbox: z.enum(["auto", "none"]).default("auto"),
  sandbox_read: z.array(path).default([]),
  sandbox_env: z.array(z.string().min(1)).default([]),
  implement: z
    .strictObject({
      review: z.boolean().default(true),
      max_attempts: positiveInt.max(100).default(3),
      gate_minutes: minutes.default(20),
    })
    .prefault({}),
});

import * as z from "zod";

export const MOST_STORIES = 2000;

const text = z.string().trim().min(1);
const texts = z.array(text);
const command = text.max(100_000);

const step = z.discriminatedUnion("type", [
  z.looseObject({
    type: z.literal("shell"),
    command: command.describe("Must exit with 0."),
    cwd: text.optional().describe("From the workspace's root."),
    expect_output_contains: z.array(z.string()).default([]),
    expect_files_glob: texts.default([]).describe("Each must match a file once the command has run."),
  }),
  z.looseObject({ type: z.literal("file_exists"), path: text, glob: z.boolean().default(false) }),
  z.looseObject({
    type: z.literal("url"),
    url: z.url({ protocol: /^https?$/ }),
    start: command.optional().describe("Starts the project's own server in the sandbox, for this step to ask."),
    method: text.default("GET"),
    expect_status: z.int().min(100).max(599).default(200),
    expect_body_contains: z.array(z.string()).default([]),
    timeout_secs: z.number().positive().max(3600).default(30),
  }),
]);

export const storySchema = z.looseObject({
  id: text.max(100).optional().describe("Default: the story's position, from 1."),
  title: text,
  description: z.string().default(""),
  acceptance_criteria: texts.default([]),
  priority: z.number().optional().describe("The lowest goes first."),
  depends_on: texts.default([]).describe("The ids of stories that must pass first."),
  verification_steps: z
    .array(z.union([command, step]))
    .default([])
    .describe("Checks of this story alone."),
  may_change: texts.default([]).describe("Paths or globs of existing tests and gate settings that it may alter."),
  passes: z.boolean().default(false),
});

/** The worker's own dialect. Every other is renamed into it before it is checked. */
export const prdSchema = z
  .looseObject({
    project: z.string().optional(),
    feature: z.string().optional(),
    description: z.string().optional(),
    branch_name: z.string().optional().describe("The run's branch. Default: codetether/ and the feature's name."),
    technical_requirements: texts.default([]).describe("Shown with every story."),
    quality_checks: z
      .record(z.string(), command)
      .default({})
      .describe("Commands that every story must pass, by name. Default: the workspace's, else the project's own."),
    user_stories: z.array(storySchema).min(1).max(MOST_STORIES),
  })
  .meta({ title: "A PRD for codetether" });

export type WrittenStory = z.output<typeof storySchema>;

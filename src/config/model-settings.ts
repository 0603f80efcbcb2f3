import * as z from "zod";
import { httpUrl, type PathSetting, positiveInt } from "./setting-types.ts";

const modelName = z.string().regex(/^[^/\s]+\/\S+$/, 'expected "provider/model", such as "anthropic/claude-opus-5-6"');
const dollars = z.number().min(0);
const strings = z.record(z.string(), z.string());

const provider = z.strictObject({
  api: z.enum(["anthropic", "openai-chat", "openai-responses"]).optional(),
  base_url: httpUrl.optional(),
  key_env: z.string().min(1).optional(),
  headers: strings.default({}),
  concurrency: positiveInt.default(16),
  retries: z.int().min(0).max(20).default(6),
  idle_seconds: z.number().positive().max(86_400).default(300),
});

const model = z.strictObject({
  context_tokens: z.int().min(1024).optional(),
  max_output_tokens: positiveInt.optional(),
  reasoning: z.boolean().optional(),
  effort: z.enum(["low", "medium", "high", "xhigh", "max"]).optional(),
  price: z
    .strictObject({ input: dollars, output: dollars, cache_read: dollars.optional(), cache_write: dollars.optional() })
    .optional(),
});

/** With a prompt, it is a specialist of the operator's own, and a skill of that name. */
const role = z
  .strictObject({
    model: modelName.optional(),
    prompt: z.string().min(1).optional(),
    description: z.string().optional(),
    writes: z.boolean().optional(),
    check: z.string().optional(),
  })
  .refine(
    ({ prompt, model, ...rest }) => prompt || (model && Object.keys(rest).length === 0),
    "give a model alone, or a prompt",
  );

const mcpServer = (path: PathSetting) =>
  z
    .strictObject({
      command: z.string().min(1).optional(),
      args: z.array(z.string()).default([]),
      cwd: path.optional(),
      env: strings.default({}),
      pass_env: z.array(z.string()).default([]),
      url: httpUrl.optional(),
      token_env: z.string().min(1).optional(),
      tools: z.array(z.string()).optional(),
      timeout_seconds: z.number().positive().max(86_400).default(120),
    })
    .refine((server) => !server.command !== !server.url, "give one of command and url");

export const modelSettings = (path: PathSetting) => ({
  model: modelName.optional(),
  fallback_model: modelName.optional(),
  roles: z.record(z.string(), role).default({}),
  providers: z.record(z.string(), provider).default({}),
  models: z.record(modelName, model).default({}),
  budget: z
    .strictObject({
      steps: positiveInt.default(300),
      tokens: positiveInt.default(30_000_000),
      usd: z.number().positive().default(20),
      minutes: z.number().positive().max(10_080).default(120),
    })
    .prefault({}),
  mcp: z.record(z.string().regex(/^[A-Za-z][\w-]{0,23}$/), mcpServer(path)).default({}),
  web_fetch: z.boolean().default(true),
  web_search: z
    .strictObject({ backend: z.enum(["searxng", "brave"]), url: httpUrl.optional(), key_env: z.string().optional() })
    .refine((search) => search.backend !== "searxng" || search.url, "searxng needs a url")
    .optional(),
});

/** A provider's settings where the file has no table for it. */
export const providerDefaults = () => provider.parse({});

import * as z from "zod";
import { httpUrl, type PathSetting } from "./setting-types.ts";

const provider = z.strictObject({
  api: z.enum(["anthropic", "openai-chat", "openai-responses"]).optional(),
  base_url: httpUrl.optional(),
});

export const modelSettings = (_path: PathSetting) => ({
  model: z.string().optional(),
  providers: z.record(z.string(), provider).default({}),
});

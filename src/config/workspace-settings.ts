import * as z from "zod";
import type { PathSetting } from "./setting-types.ts";

export const workspaceSettings = (path: PathSetting) => ({
  workspaces: z
    .record(z.string(), z.strictObject({ path, setup: z.string().optional(), network: z.boolean().default(false) }))
    .default({}),
});

import * as z from "zod";
import { type PathSetting, positiveInt } from "./setting-types.ts";

const seconds = z.number().positive().max(86_400);
const words = z.array(z.string().min(1));
const table = z.record(z.string(), z.unknown());

export const navigationSettings = (path: PathSetting) => ({
  navigation: z
    .strictObject({
      prefer: words.default([]),
      max_servers: positiveInt.default(8),
      idle_seconds: seconds.default(600),
      timeout_seconds: seconds.default(120),
      hung_seconds: seconds.default(30),
      servers: z
        .record(
          z.string().regex(/^[\w.-]+$/),
          z.strictObject({
            enabled: z.boolean().default(true),
            command: z.union([z.string().regex(/^[^/]+$/), path]).optional(),
            args: z.array(z.string()).optional(),
            extensions: z.array(z.string().regex(/^\.[\w+-]+$/, 'expected an extension such as ".zig"')).optional(),
            language_id: z.string().min(1).optional(),
            root_markers: words.optional(),
            ready_log: z.string().min(1).optional(),
            ready_progress: z.string().min(1).optional(),
            env: z.record(z.string(), z.string()).default({}),
            readable: z.array(path).default([]),
            initialization_options: table.default({}),
            settings: table.default({}),
          }),
        )
        .default({}),
    })
    .prefault({}),
});

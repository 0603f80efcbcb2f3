import * as z from "zod";
import { httpUrl, type PathSetting, positiveInt } from "./setting-types.ts";

export function specialistSettings(path: PathSetting) {
  const [url, urlOrFolder] = [httpUrl.optional(), z.union([httpUrl, path]).optional()];
  return {
    specialists: z
      .strictObject({
        mutants: positiveInt.max(1000).default(8),
        max_new_duplicated_lines: z.int().min(0).default(10),
        scanner_network: z.boolean().default(true),
        advisories: z.strictObject({ cargo: urlOrFolder, npm: url, python: url, go: urlOrFolder }).default({}),
      })
      .prefault({}),
  };
}

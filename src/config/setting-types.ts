import { homedir } from "node:os";
import { resolve } from "node:path";
import * as z from "zod";

/** The schema of a path in the settings file, which comes out absolute. */
export type PathSetting = z.ZodType<string, string>;

export function pathRelativeTo(folder: string): PathSetting {
  return z
    .string()
    .min(1)
    .transform((path) => resolve(folder, path.replace(/^~(?=\/|$)/, homedir())));
}

export const httpUrl = z.url({ protocol: /^https?$/, error: "expected an http:// or https:// URL" });
export const positiveInt = z.int().positive();

import * as z from "zod";
import { positiveInt } from "./setting-types.ts";

export const rlmSettings = () => ({
  rlm: z
    .strictObject({
      max_input_mb: positiveInt.default(8192),
      show_whole_kb: z.int().min(0).max(4096).default(200),
      chunk_kb: positiveInt.max(4096).default(48),
      depth: z.int().min(0).max(4).default(1),
      cell_seconds: z.number().positive().max(86_400).default(10),
      memory_mb: z.int().min(32).max(2048).default(256),
    })
    .prefault({}),
});

import type { PathSetting } from "./setting-types.ts";

export const rlmSettings = (_path: PathSetting) => ({});

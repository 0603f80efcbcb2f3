import type { PathSetting } from "./setting-types.ts";

export const navigationSettings = (_path: PathSetting) => ({});

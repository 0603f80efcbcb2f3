import * as z from "zod";
import { daemonSettings } from "./daemon-settings.ts";
import { modelSettings } from "./model-settings.ts";
import { navigationSettings } from "./navigation-settings.ts";
import { orchestratorSettings } from "./orchestrator-settings.ts";
import { rlmSettings } from "./rlm-settings.ts";
import type { PathSetting } from "./setting-types.ts";
import { specialistSettings } from "./specialist-settings.ts";
import { workspaceSettings } from "./workspace-settings.ts";

export const settingsSchema = (path: PathSetting) =>
  z.strictObject({
    ...daemonSettings(path),
    ...orchestratorSettings(path),
    ...modelSettings(path),
    ...workspaceSettings(path),
    ...navigationSettings(path),
    ...rlmSettings(),
    ...specialistSettings(path),
  });

/** Settings as they are written in the file. */
export type SettingsInput = z.input<ReturnType<typeof settingsSchema>>;

/** Settings in force: checked, with defaults filled in and every path absolute. */
export type Settings = z.output<ReturnType<typeof settingsSchema>> & {
  data_dir: string;
  /** The file that was read, if any. */
  file: string | undefined;
};

/** Each `provider/model` that the settings choose: the default, the fallback and the roles'. */
export function modelsNamedIn({ model, fallback_model, roles }: Settings): string[] {
  return [model, fallback_model, ...Object.values(roles).map((role) => role.model)].flatMap((name) => name ?? []);
}

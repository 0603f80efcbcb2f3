import { onTestFinished } from "vitest";
import { createLog } from "../../src/base/log.ts";
import { Redactor } from "../../src/base/redactor.ts";
import { loadSettings } from "../../src/config/load-settings.ts";
import { providerNames } from "../../src/models/providers.ts";
import { createKeys } from "../../src/secrets/keys.ts";

export function keysWith(env, given = {}) {
  const settings = loadSettings({ settings: given, env, cwd: process.cwd() });
  const redactor = new Redactor();
  const log = createLog({ level: "silent", redactor, write: () => {} });
  const keys = createKeys({ settings, env, redactor, log, providers: providerNames(settings) });
  onTestFinished(() => keys.close());
  return { keys, redactor };
}

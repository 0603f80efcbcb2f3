import { providerDefaults } from "../config/model-settings.ts";
import { modelsNamedIn, type Settings } from "../config/settings.ts";
import type { Keys } from "../secrets/keys.ts";
import { type Api, PRESETS } from "./catalog.ts";

/** A provider as the settings, its preset and its key give it now. */
export type Provider = Settings["providers"][string] & {
  name: string;
  api: Api;
  base_url: string;
  key: string | undefined;
};

export interface ProviderSources {
  settings: Settings;
  keys: Keys;
}

export function splitModelName(name: string): { provider: string; id: string } {
  const slash = name.indexOf("/");
  return { provider: name.slice(0, slash), id: name.slice(slash + 1) };
}

export function keyVariables(name: string, settings: Settings): string[] {
  const named = settings.providers[name]?.key_env;
  if (named) return [named];
  return PRESETS.get(name)?.keyVariables ?? [`${name.toUpperCase().replace(/\W/g, "_")}_API_KEY`];
}

/** The provider, or a sentence that says what it lacks. */
export async function findProvider(name: string, { settings, keys }: ProviderSources): Promise<Provider | string> {
  const preset = PRESETS.get(name);
  const given = settings.providers[name] ?? providerDefaults();
  const variables = keyVariables(name, settings);
  const secret = await keys.find(name, variables);
  const base_url = given.base_url ?? secret?.base_url ?? preset?.baseUrl;
  if (!base_url) {
    const presets = [...PRESETS.keys()].join(", ");
    return `There is no provider "${name}". Use one of ${presets}, or give base_url under [providers.${name}].`;
  }
  if (!secret && !given.base_url && variables.length > 0) {
    return `The provider "${name}" has no key. ${keys.howToAdd(name, variables)}`;
  }
  const organization = secret?.organization ? { "openai-organization": secret.organization } : undefined;
  const headers = { ...given.headers, ...organization, ...secret?.headers };
  return { ...given, name, api: given.api ?? preset?.api ?? "openai-chat", base_url, key: secret?.api_key, headers };
}

/** Every provider that the settings could lead to. */
export function providerNames(settings: Settings): string[] {
  const named = modelsNamedIn(settings).map((name) => splitModelName(name).provider);
  return [...new Set([...named, ...Object.keys(settings.providers), ...PRESETS.keys()])];
}

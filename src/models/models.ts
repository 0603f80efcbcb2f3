import { InputError } from "../base/errors.ts";
import { lazy } from "../base/lazy.ts";
import type { Log } from "../base/log.ts";
import { KNOWN_MODELS, PRESETS } from "./catalog.ts";
import type { Model } from "./model.ts";
import { findProvider, keyVariables, type ProviderSources, splitModelName } from "./providers.ts";

export interface Models {
  /** Why that role, or the default, has no model, and how to add one. */
  missing(role?: string): Promise<string | undefined>;
  /** The `provider/model` names in use. */
  describe(): Promise<string[]>;
  /** What a task may ask for: those in use, those under `[models]`, and the known ones of a provider in use. */
  choices(): Promise<string[]>;
  /**
   * The model of `[roles.<role>]`, else the one in the task's metadata, else the default, backed by the fallback. For
   * `assist`, the task's comes first. Throws an `InputError` if there is none.
   */
  forRole(role: string, task?: { metadata: Readonly<Record<string, unknown>> }): Promise<Model>;
}

export function createModels(sources: ProviderSources & { log: Log }): Models {
  const { settings } = sources;
  const connections = lazy(async () => new (await import("./connections.ts")).Connections(sources));

  async function choose(role: string | undefined): Promise<{ name: string } | { lacks: string }> {
    const name = (role && settings.roles[role]?.model) || settings.model || (await defaultModel(sources));
    if (!name) return { lacks: howToAddModel(sources) };
    const provider = await findProvider(splitModelName(name).provider, sources);
    return typeof provider === "string" ? { lacks: `The model ${name} can't be used. ${provider}` } : { name };
  }

  async function describe(): Promise<string[]> {
    const chosen = await Promise.all([undefined, ...Object.keys(settings.roles)].map(choose));
    const names = chosen.flatMap((choice) => ("name" in choice ? [choice.name] : []));
    return [...new Set(names.length > 0 && settings.fallback_model ? [...names, settings.fallback_model] : names)];
  }

  async function choices(): Promise<string[]> {
    const inUse = await describe();
    const providerOf = (name: string): string => splitModelName(name).provider;
    // A key that happens to be in the environment does not let a caller send the code to that provider.
    const known = KNOWN_MODELS.filter((name) => inUse.map(providerOf).includes(providerOf(name)));
    const names = [...new Set([...inUse, ...Object.keys(settings.models), ...known])];
    const providers = await Promise.all(names.map((name) => findProvider(providerOf(name), sources)));
    return names.filter((_, index) => typeof providers[index] !== "string");
  }

  return {
    async missing(role): Promise<string | undefined> {
      const choice = await choose(role);
      return "lacks" in choice ? choice.lacks : undefined;
    },
    describe,
    choices,
    async forRole(role, task): Promise<Model> {
      const asked = task?.metadata.model;
      const allowed = asked === undefined ? [] : await choices();
      const picked = allowed.find((name) => name === asked);
      if (asked !== undefined && !picked)
        throw new InputError(`metadata.model: choose one of ${allowed.join(", ")}, or list it under [models].`);
      const choice = picked && (role === "assist" || !settings.roles[role]) ? { name: picked } : await choose(role);
      if ("lacks" in choice) throw new InputError(choice.lacks);
      return (await connections()).model(choice.name);
    },
  };
}

async function defaultModel(sources: ProviderSources): Promise<string | undefined> {
  for (const [name, { defaultModel }] of PRESETS) {
    if (defaultModel && typeof (await findProvider(name, sources)) !== "string") return `${name}/${defaultModel}`;
  }
  return undefined;
}

function howToAddModel({ settings, keys }: ProviderSources): string {
  const [own] = Object.keys(settings.providers).filter((name) => !PRESETS.get(name)?.defaultModel);
  if (own) return `No model is chosen. Put model = "${own}/<the model's name>" at the top of the settings file.`;
  const addKey = keys.howToAdd("anthropic", keyVariables("anthropic", settings));
  return `No model is set up. ${addKey} For another provider or a local server, see docs/models.md.`;
}

import type { Environment } from "../base/environment.ts";
import { lazy } from "../base/lazy.ts";
import type { Log } from "../base/log.ts";
import type { Redactor } from "../base/redactor.ts";
import type { Settings } from "../config/settings.ts";
import type { VaultKeys } from "./vault-keys.ts";

export interface ProviderSecret {
  api_key: string;
  base_url?: string | undefined;
  organization?: string | undefined;
  headers?: Record<string, string> | undefined;
}

/** Provider keys: from Vault where it is configured, else from the environment. Never from both. */
export interface Keys {
  /** Vault is first contacted here. `variables` are the environment variables that may hold the key without Vault. */
  find(provider: string, variables: readonly string[]): Promise<ProviderSecret | undefined>;
  /** Reads the keys again, as after a provider's 401. */
  reload(): Promise<void>;
  /** Where to put this provider's key, as a sentence for an error message. */
  howToAdd(provider: string, variables: readonly string[]): string;
}

export interface KeyStore extends Keys {
  /** Reads the keys now. Throws, with the cause and the fix, if Vault is configured and won't give them. */
  load(): Promise<void>;
  /** The `token` field of the secret at this path in Vault's mount. */
  token(path: string): Promise<string>;
  close(): Promise<void>;
}

export interface KeyOptions {
  settings: Settings;
  env: Environment;
  redactor: Redactor;
  log: Log;
  /** The providers to ask Vault for by name, where its policy allows reading but not listing. */
  providers: readonly string[];
}

export function createKeys(options: KeyOptions): KeyStore {
  const { settings, env, redactor } = options;
  for (const [name, value] of Object.entries(env))
    if (/(_API_KEY|^VAULT_TOKEN|^VAULT_SECRET_ID)$/.test(name)) redactor.add(value?.trim());
  return settings.vault.address ? keysInVault(options) : keysInEnvironment(options);
}

function keysInEnvironment({ env, redactor }: KeyOptions): KeyStore {
  const nothing = async (): Promise<void> => undefined;
  return {
    async find(_provider, variables): Promise<ProviderSecret | undefined> {
      const api_key = variables.map((name) => env[name]?.trim()).find(Boolean);
      redactor.add(api_key);
      return api_key ? { api_key } : undefined;
    },
    howToAdd: (_provider, [variable]) => `Set ${variable}, or keep the key in Vault (docs/vault.md).`,
    token: (path) =>
      Promise.reject(new Error(`${path} is a path in Vault, and no Vault is configured. Set VAULT_ADDR.`)),
    load: nothing,
    reload: nothing,
    close: nothing,
  };
}

function keysInVault(options: KeyOptions): KeyStore {
  const { mount, secrets_path } = options.settings.vault;
  let opened: VaultKeys | undefined;
  const vault = lazy(async () => {
    opened = await (await import("./vault-keys.ts")).VaultKeys.open(options);
    return opened;
  });
  return {
    find: async (provider) => (await vault()).find(provider),
    howToAdd: (provider) =>
      `Put its key in Vault: vault kv put -mount=${mount} ${secrets_path}/${provider} api_key=KEY`,
    token: async (path) => (await vault()).token(path),
    load: async () => void (await vault()),
    reload: async () => (opened ? opened.reload() : void (await vault())),
    close: async () => opened?.close(),
  };
}

export interface ProviderSecret {
  api_key: string;
  base_url?: string;
  organization?: string;
  headers?: Record<string, string>;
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

import * as z from "zod";
import { InputError } from "../base/errors.ts";
import { backoffMs, retry } from "../base/retry.ts";
import { describeProblems } from "../base/schema-errors.ts";
import { httpUrl } from "../config/setting-types.ts";
import { modelsNamedIn } from "../config/settings.ts";
import type { KeyOptions, ProviderSecret } from "./keys.ts";
import { VaultSession } from "./vault-session.ts";
import { VaultFailure } from "./vault-transport.ts";

const TRIES = 4;
const RETRY_FOR_MS = 5000;

const headers = z.record(z.string(), z.string());
const optional = (schema: z.ZodType<string>): z.ZodType<string | undefined> =>
  z.preprocess((value) => value || undefined, schema.optional());
const providerSecret = z.object({
  api_key: z
    .string()
    .trim()
    .regex(/^[!-~]+$/, "expected a key on one line"),
  base_url: optional(httpUrl),
  organization: optional(z.string()),
  // `vault kv put headers='{...}'` stores a string.
  headers: z.preprocess(
    (value) => (typeof value === "string" ? jsonOr(value) : (value ?? undefined)),
    headers.optional(),
  ),
});
const tokenSecret = z.object({ token: z.string().trim().min(1) });

/** The provider keys under one path of a KV mount, held in memory. */
export class VaultKeys {
  readonly #options: KeyOptions;
  readonly #session: VaultSession;
  #secrets = new Map<string, ProviderSecret>();
  #isVersion2 = true;
  #reloading: Promise<void> | undefined;

  private constructor(options: KeyOptions) {
    this.#options = options;
    this.#session = new VaultSession(options);
  }

  static async open(options: KeyOptions): Promise<VaultKeys> {
    const keys = new VaultKeys(options);
    try {
      await keys.#patiently(async () => {
        await keys.#session.login();
        await keys.#readAll();
      });
      return keys;
    } catch (error) {
      await keys.close();
      throw error;
    }
  }

  find(provider: string): ProviderSecret | undefined {
    return this.#secrets.get(provider.toLowerCase());
  }

  /** If it fails, the keys from before stay in use. */
  reload(): Promise<void> {
    this.#reloading ??= this.#patiently(async () => {
      await this.#session.refresh();
      await this.#readAll();
    }).finally(() => {
      this.#reloading = undefined;
    });
    return this.#reloading;
  }

  token(path: string): Promise<string> {
    return this.#patiently(async () => {
      await this.#session.refresh();
      const secret = await this.#read(path, tokenSecret);
      if (!secret) throw new InputError(`Vault has no secret at ${this.#options.settings.vault.mount}/${path}.`);
      this.#options.redactor.add(secret.token);
      return secret.token;
    });
  }

  close(): Promise<void> {
    return this.#session.close();
  }

  async #readAll(): Promise<void> {
    const { settings, redactor, providers, log } = this.#options;
    const { mount, secrets_path } = settings.vault;
    this.#isVersion2 = await this.#mountIsVersion2();
    const folder = await this.#session.get("list", this.#apiPath("metadata", secrets_path)).catch(ifDenied(null));
    const names =
      folder === null ? providers : ((folder?.keys ?? []) as string[]).filter((name) => !name.endsWith("/"));
    const found = await Promise.allSettled(names.map((name) => this.#read(`${secrets_path}/${name}`, providerSecret)));

    const secrets = new Map<string, ProviderSecret>();
    for (const [index, result] of found.entries()) {
      if (result.status === "fulfilled" && result.value) secrets.set(String(names[index]).toLowerCase(), result.value);
    }
    for (const [index, result] of found.entries()) {
      // A policy may grant some providers and not others. Being denied matters for those that the settings use.
      if (result.status === "fulfilled") continue;
      if (result.reason.status !== 403 || secrets.size === 0 || this.#isInUse(String(names[index])))
        throw result.reason;
    }
    for (const secret of secrets.values()) {
      redactor.add(secret.api_key);
      for (const [name, value] of Object.entries(secret.headers ?? {}))
        if (/auth|key|token|secret/i.test(name)) redactor.add(value);
    }
    this.#secrets = secrets;
    log.info(
      { providers: [...secrets.keys()] },
      `Read ${secrets.size} provider keys from Vault at ${mount}/${secrets_path}.`,
    );
  }

  #isInUse(provider: string): boolean {
    return modelsNamedIn(this.#options.settings).some((name) => name.startsWith(`${provider}/`));
  }

  async #mountIsVersion2(): Promise<boolean> {
    const { mount, secrets_path } = this.#options.settings.vault;
    const facts = await this.#session.get("read", `sys/internal/ui/mounts/${mount}`).catch(ifDenied(undefined));
    // Vault gives one answer for a mount that is missing and one that the token may not see.
    if (!facts) {
      throw new InputError(
        `Vault has no mount "${mount}" that this token may use. Correct VAULT_MOUNT, or give the token's policy "read" on ${mount}/data/${secrets_path}/*.`,
      );
    }
    return (facts.options as { version?: string } | null)?.version === "2";
  }

  async #read<Secret>(path: string, schema: z.ZodType<Secret>): Promise<Secret | undefined> {
    const place = `${this.#options.settings.vault.mount}/${path}`;
    const apiPath = this.#apiPath("data", path);
    const data = await this.#session.get("read", apiPath).catch((error: VaultFailure) => {
      if (error.status !== 403) throw error;
      throw new VaultFailure(
        `Vault denied reading ${place} (403). Give the token's policy "read" on ${apiPath.replace(/[^/]*$/, "*")}.`,
        403,
      );
    });
    const fields = this.#isVersion2 ? data?.data : data;
    if (!fields) return undefined;
    const parsed = schema.safeParse(
      Object.fromEntries(Object.entries(fields).map(([key, value]) => [key.toLowerCase(), value])),
    );
    if (!parsed.success)
      throw new InputError(`Mistake in the Vault secret ${place}:\n${describeProblems(parsed.error, schema)}`);
    return parsed.data;
  }

  #apiPath(kind: "data" | "metadata", path: string): string {
    return [this.#options.settings.vault.mount, ...(this.#isVersion2 ? [kind] : []), path].join("/");
  }

  /** Retries briefly, then gives the cause and the fix. */
  async #patiently<Result>(attempt: () => Promise<Result>): Promise<Result> {
    const deadline = Date.now() + RETRY_FOR_MS;
    const pause = (error: unknown, failures: number): number | undefined =>
      error instanceof VaultFailure && error.isPassing && failures < TRIES && Date.now() < deadline
        ? backoffMs(failures, { firstMs: 400, maxMs: 2000 })
        : undefined;
    return retry(attempt, pause).catch((error: unknown) => {
      if (!(error instanceof VaultFailure)) throw error;
      throw new InputError(this.#options.redactor.scrub(explain(error, this.#options.settings.vault.address)));
    });
  }
}

function explain({ status, message }: VaultFailure, address: string | undefined): string {
  if (/is sealed/.test(message)) return `Vault at ${address} is sealed. Unseal it: vault operator unseal`;
  return message.endsWith(".") ? message : `Vault at ${address} answered ${status}: ${message}`;
}

function ifDenied<Value>(value: Value): (error: VaultFailure) => Value {
  return (error) => {
    if (error.status === 403) return value;
    throw error;
  };
}

function jsonOr(text: string): unknown {
  try {
    return text ? JSON.parse(text) : undefined;
  } catch {
    return text;
  }
}

import { readFileSync } from "node:fs";
import nodeVault from "node-vault";
import { InputError, messageOf } from "../base/errors.ts";
import { Repeater } from "../base/timers.ts";
import type { KeyOptions } from "./keys.ts";
import { VaultFailure, vaultTransport } from "./vault-transport.ts";

const LONGEST_WAIT_MS = 86_400_000;

interface Lease {
  seconds: number;
  renewable: boolean;
}

/** A Vault token that is kept alive: renewed while it can be, and replaced by a new login once it can't. */
export class VaultSession {
  readonly #options: KeyOptions;
  readonly #client: nodeVault.client;
  readonly #renewals: Repeater;
  #lease: Lease = { seconds: 0, renewable: false };
  #loggingIn: Promise<void> | undefined;

  constructor(options: KeyOptions) {
    const { address, namespace, ca_file } = options.settings.vault;
    const transport = vaultTransport(ca_file ? readFile(ca_file, "VAULT_CACERT") : undefined);
    this.#options = options;
    // Its debug output would print login secrets.
    const config = {
      endpoint: address,
      noCustomHTTPVerbs: true,
      debug: () => undefined,
      "request-promise": { defaults: () => transport },
    };
    // Assigned afterwards, because it fills in any that is left out from the process's own environment.
    this.#client = Object.assign(nodeVault(config), { token: "", pathPrefix: "", namespace });
    this.#renewals = new Repeater(() => this.#renew(), options.log);
  }

  login(): Promise<void> {
    this.#loggingIn ??= this.#login().finally(() => {
      this.#loggingIn = undefined;
    });
    return this.#loggingIn;
  }

  /** The answer's `data`, or undefined for a 404. */
  async get(verb: "read" | "list", path: string): Promise<Record<string, unknown> | undefined> {
    try {
      return (await this.#client[verb](escaped(path))).data;
    } catch (error) {
      if (error instanceof VaultFailure && error.status === 404) return undefined;
      throw error;
    }
  }

  /** Logs in again if the token has run out or been revoked. */
  async refresh(): Promise<void> {
    await this.#lookUp().catch(() => this.login());
  }

  close(): Promise<void> {
    return this.#renewals.stop();
  }

  async #login(): Promise<void> {
    const { settings, env, redactor } = this.#options;
    const { approle, kubernetes, token_file } = settings.vault;
    const secretIn = (file: string, setting: string): string => readFile(file, setting).toString().trim();
    if (approle) {
      const secret_id = approle.secret_id_file
        ? secretIn(approle.secret_id_file, "vault.approle.secret_id_file")
        : env.VAULT_SECRET_ID?.trim();
      redactor.add(secret_id);
      await this.#loginAt(
        approle.mount,
        { role_id: approle.role_id, secret_id },
        "Check vault.approle's role_id, and the secret id in its secret_id_file or VAULT_SECRET_ID.",
      );
    } else if (kubernetes) {
      const jwt = secretIn(kubernetes.jwt_file, "vault.kubernetes.jwt_file");
      redactor.add(jwt);
      await this.#loginAt(
        kubernetes.mount,
        { role: kubernetes.role, jwt },
        "Check that vault.kubernetes.role is bound to this service account.",
      );
    } else {
      const token = env.VAULT_TOKEN?.trim() || (token_file && secretIn(token_file, "vault.token_file"));
      if (!token)
        throw new InputError(
          "Vault has an address but no way to log in. Set VAULT_TOKEN, or token_file, approle or kubernetes under [vault].",
        );
      this.#use(token);
      // A token made with no default policy may not look itself up. Reading the keys then shows whether it works.
      this.#lease = await this.#lookUp().catch((error: VaultFailure) => {
        if (error.status !== 403) throw error;
        if (/invalid token/.test(error.message))
          throw new VaultFailure(
            "Vault does not accept the token: it is wrong, expired or revoked. Give the worker a new one.",
            403,
          );
        return { seconds: 0, renewable: false };
      });
    }
    if (this.#lease.seconds > 0) this.#renewals.runIn(halfway(this.#lease));
  }

  async #loginAt(mount: string, credentials: object, fix: string): Promise<void> {
    const { auth } = await this.#client
      .write(escaped(`auth/${mount}/login`), credentials)
      .catch((error: VaultFailure) => {
        if (error.isPassing || error.status === undefined) throw error;
        throw new VaultFailure(
          `Vault refused the login at auth/${mount} (${error.status}: ${error.message}). ${fix}`,
          error.status,
        );
      });
    this.#use(auth.client_token);
    this.#lease = { seconds: auth.lease_duration, renewable: auth.renewable };
  }

  #use(token: string): void {
    this.#options.redactor.add(token);
    this.#client.token = token;
  }

  async #lookUp(): Promise<Lease> {
    const { data } = await this.#client.tokenLookupSelf();
    return { seconds: data.ttl, renewable: data.renewable === true };
  }

  async #renew(): Promise<number> {
    const renewed = this.#lease.renewable ? await this.#client.tokenRenewSelf().catch(() => undefined) : undefined;
    // A shorter lease than before means that the token's maximum lifetime is near.
    if (renewed?.auth.lease_duration >= this.#lease.seconds) return halfway(this.#lease);
    await this.login().catch((error: unknown) => {
      throw new Error(`The keys in memory still work, but Vault can't be asked for new ones. ${messageOf(error)}`);
    });
    return this.#lease.seconds > 0 ? halfway(this.#lease) : LONGEST_WAIT_MS;
  }
}

function halfway({ seconds }: Lease): number {
  return Math.min(LONGEST_WAIT_MS, seconds * 500);
}

function escaped(path: string): string {
  return path.split("/").filter(Boolean).map(encodeURIComponent).join("/");
}

function readFile(file: string, setting: string): Buffer {
  try {
    return readFileSync(file);
  } catch (error) {
    throw new InputError(`Can't read the file that ${setting} names: ${messageOf(error)}`);
  }
}

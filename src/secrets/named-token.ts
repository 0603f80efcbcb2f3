import type { Environment } from "../base/environment.ts";
import { InputError } from "../base/errors.ts";
import type { Redactor } from "../base/redactor.ts";
import type { KeyStore } from "./keys.ts";

export interface TokenSources {
  env: Environment;
  redactor: Redactor;
  keys: Pick<KeyStore, "token">;
}

/** The token that the settings of an orchestrator or a peer name, if they name one. */
export async function namedToken(
  { token_env, token_vault }: { token_env?: string | undefined; token_vault?: string | undefined },
  { env, keys, redactor }: TokenSources,
): Promise<string | undefined> {
  const token = token_vault ? await keys.token(token_vault) : token_env && env[token_env]?.trim();
  if (token_env && !token) throw new InputError(`The settings have token_env = "${token_env}", which is not set.`);
  redactor.add(token);
  return token;
}

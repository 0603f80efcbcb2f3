import { randomBytes } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { Environment } from "../base/environment.ts";
import { InputError, messageOf } from "../base/errors.ts";
import { keptValue } from "../base/kept-value.ts";

/** The name of whoever holds the worker's own token, and of the CLI. */
export const OPERATOR = "operator";

export function tokenFileIn(dataDir: string): string {
  return join(dataDir, "token");
}

export function readToken(file: string): string {
  try {
    const token = readFileSync(file, "utf8").trim();
    if (!token) throw new Error("it is empty");
    return token;
  } catch (error) {
    throw new InputError(`Can't read a token from ${file}: ${messageOf(error)}.`);
  }
}

/** The worker's own token: from the environment, else from the data folder, where the first start makes it. */
export function operatorToken(env: Environment, dataDir: string): string {
  const given = env.CODETETHER_AUTH_TOKEN?.trim();
  if (given) return given;
  const file = tokenFileIn(dataDir);
  keptValue(file, () => randomBytes(32).toString("base64url"));
  return readToken(file);
}

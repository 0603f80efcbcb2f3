import { existsSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, join, resolve } from "node:path";
import { parse, TomlError } from "smol-toml";
import type { Environment } from "../base/environment.ts";
import { codeOf, InputError, messageOf } from "../base/errors.ts";
import { describeProblems } from "../base/schema-errors.ts";
import { pathRelativeTo } from "./setting-types.ts";
import { type Settings, type SettingsInput, settingsSchema } from "./settings.ts";

/** Where settings come from. Flags beat the environment, which beats the file. */
export interface SettingsSources {
  /** The settings file. Default: `CODETETHER_CONFIG`, else `$XDG_CONFIG_HOME/codetether/config.toml`. */
  config?: string;
  /** Settings with the file's own keys, used in place of any file. */
  settings?: SettingsInput;
  host?: string;
  port?: number;
  dataDir?: string;
  /** Each is `DIR` or `NAME=DIR`. */
  workspaces?: readonly string[];
  env: Environment;
  cwd: string;
}

type Table = Record<string, unknown>;

const VAULT_VARIABLES = {
  VAULT_ADDR: "address",
  VAULT_NAMESPACE: "namespace",
  VAULT_CACERT: "ca_file",
  VAULT_MOUNT: "mount",
  VAULT_SECRETS_PATH: "secrets_path",
};

/** What is hard to see in a line that the parser refused. */
const TYPING_SLIPS: [RegExp, advice: string][] = [
  [/[“”‘’]/, 'The line has curly quotes. Use straight ones (").'],
  [/\u00a0/, "The line has a no-break space. Type it again with plain spaces."],
  [/\r./, "Its lines end in CR alone. Save it with LF or CRLF."],
  [/^```/, "Remove the Markdown fence."],
  [/"\w:\\/, "Put a Windows path in single quotes."],
];

export function loadSettings(sources: SettingsSources): Settings {
  const { env, cwd } = sources;
  const file = sources.settings ? undefined : findFile(sources);
  const schema = settingsSchema(pathRelativeTo(file ? dirname(file) : cwd));
  const adviceOn = (key: string): string | undefined => {
    if (Object.hasOwn(schema.shape, key)) return "It belongs at the top of the file, above the first [table].";
    return /^(api_?key|key|token|password)$/i.test(key)
      ? "Secrets never go in this file. They come from the environment, or from Vault."
      : undefined;
  };
  const check = (table: Table, source: string) => {
    const parsed = schema.safeParse(table, { jitless: true });
    if (parsed.success) return parsed.data;
    throw new InputError(`Mistake in ${source}:\n${describeProblems(parsed.error, schema, adviceOn)}`);
  };

  const written = sources.settings ?? (file ? readToml(file) : {});
  // Checked on its own first, so that a mistake is blamed on the right source.
  const { workspaces } = check(written, file ?? "the settings");
  const overridden = merge(merge(written, fromEnvironment(env, cwd)), fromFlags(sources, Object.keys(workspaces)));
  const settings = check(overridden, "the flags or the environment");
  const dataHome = env.XDG_DATA_HOME || join(env.HOME ?? homedir(), ".local/share");
  return { ...settings, data_dir: settings.data_dir ?? resolve(cwd, dataHome, "codetether"), file };
}

/** Where the settings file is, or would be. */
export function settingsFileOf({ config, env, cwd }: SettingsSources): string {
  const configHome = env.XDG_CONFIG_HOME || join(env.HOME ?? homedir(), ".config");
  return resolve(cwd, (config ?? env.CODETETHER_CONFIG) || join(configHome, "codetether/config.toml"));
}

function findFile(sources: SettingsSources): string | undefined {
  const file = settingsFileOf(sources);
  return (sources.config ?? sources.env.CODETETHER_CONFIG) || existsSync(file) ? file : undefined;
}

function readToml(file: string): Table {
  let text = "";
  try {
    text = new TextDecoder("utf-8", { fatal: true }).decode(readFileSync(file));
    return parse(text);
  } catch (error) {
    if (error instanceof TomlError) {
      // The library's message goes on to quote the lines around the mistake, which may hold a secret.
      const [cause] = error.message.split("\n");
      const line = text.split("\n")[error.line - 1] ?? "";
      const [, advice] = TYPING_SLIPS.find(([slip]) => slip.test(line)) ?? [];
      throw new InputError(`${file}:${error.line}:${error.column}: ${cause}${advice ? `. ${advice}` : ""}`);
    }
    const causes: Record<string, string> = {
      ENOENT: "it does not exist",
      EISDIR: "it is a folder",
      ERR_ENCODING_INVALID_ENCODED_DATA: "it is not UTF-8. Save it as UTF-8",
    };
    throw new InputError(`Can't read the settings file ${file}: ${causes[codeOf(error) ?? ""] ?? messageOf(error)}.`);
  }
}

function fromEnvironment(env: Environment, cwd: string): Table {
  const vault: Table = {};
  for (const [variable, key] of Object.entries(VAULT_VARIABLES)) {
    const value = env[variable];
    if (value) vault[key] = key === "ca_file" ? resolve(cwd, value) : value;
  }
  const dataDir = env.CODETETHER_DATA_DIR;
  return {
    vault,
    tracing: {
      url:
        env.OTEL_EXPORTER_OTLP_TRACES_ENDPOINT ||
        env.OTEL_EXPORTER_OTLP_ENDPOINT?.replace(/(?<=.)\/?$/, "/v1/traces") ||
        undefined,
      service_name: env.OTEL_SERVICE_NAME || undefined,
    },
    database: { url: env.CODETETHER_DATABASE_URL || undefined },
    model: env.CODETETHER_MODEL || undefined,
    log_level: env.CODETETHER_LOG_LEVEL || undefined,
    data_dir: dataDir ? resolve(cwd, dataDir) : undefined,
  };
}

/** The parts of `DIR` or `NAME=DIR`. */
export function splitWorkspaceFlag(flag: string): { name: string | undefined; folder: string } {
  const [, name, folder = flag] = /^([\w.-]+)=(.+)$/s.exec(flag) ?? [];
  return { name, folder };
}

function fromFlags({ host, port, dataDir, workspaces = [], cwd }: SettingsSources, configured: string[]): Table {
  const named: Table = {};
  for (const flag of workspaces.length + configured.length > 0 ? workspaces : ["."]) {
    const { name, folder } = splitWorkspaceFlag(flag);
    const path = resolve(cwd, folder);
    const key = name ?? (basename(path) || "root");
    if (Object.hasOwn(named, key)) throw new InputError(`Two workspaces are called "${key}". Name them: NAME=DIR.`);
    named[key] = { path };
  }
  return { server: { host, port }, data_dir: dataDir && resolve(cwd, dataDir), workspaces: named };
}

function merge(under: Table, over: Table): Table {
  const merged = { ...under };
  for (const [key, value] of Object.entries(over)) {
    if (value === undefined) continue;
    merged[key] = typeof value === "object" ? merge((under[key] ?? {}) as Table, value as Table) : value;
  }
  return merged;
}

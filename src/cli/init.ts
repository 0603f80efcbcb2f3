import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { stringify } from "smol-toml";
import { codeOf, InputError, messageOf } from "../base/errors.ts";
import { packageFile } from "../base/package-files.ts";
import { loadSettings, settingsFileOf } from "../config/load-settings.ts";
import type { SettingsInput } from "../config/settings.ts";
import { PRESETS } from "../models/catalog.ts";
import { splitModelName } from "../models/providers.ts";
import { sourcesOf } from "./connect.ts";
import type { CommonOptions } from "./options.ts";
import { print, printJson } from "./terminal.ts";

interface InitOptions extends CommonOptions {
  model?: string;
  baseUrl?: string;
}

export function init(options: InitOptions): void {
  const sources = sourcesOf(options);
  const file = settingsFileOf(sources);
  const settings = settingsFrom(options);
  // The environment is left out, since it could hide a mistake in what is written.
  loadSettings({ settings, env: {}, cwd: sources.cwd });
  const text = [
    `# Every setting is explained in ${packageFile("config/config.example.toml")}`,
    "# Keys never go in this file. They come from the environment, or from Vault.",
    ...(settings.model
      ? []
      : ["# With no model named, it is that of the first provider with a key.", '#model = "provider/model"']),
    stringify(settings).trimEnd(),
  ];
  try {
    mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
    writeFileSync(file, `${text.join("\n").trimEnd()}\n`, { flag: "wx", mode: 0o600 });
  } catch (error) {
    const exists = codeOf(error) === "EEXIST" && existsSync(file);
    throw new InputError(
      exists
        ? `${file} exists already. Edit it, or name another with --config.`
        : `Can't write ${file}: ${messageOf(error)}`,
    );
  }
  if (options.json) printJson({ file, settings });
  else print(`Wrote ${file}.\nTo check it: codetether doctor${options.config ? ` --config ${options.config}` : ""}`);
}

function settingsFrom({ model: given, baseUrl, workspace: flags, dataDir }: InitOptions): SettingsInput {
  if (baseUrl && !given) throw new InputError("--base-url needs --model, such as --model local/qwen3-coder.");
  const [withKey] = [...PRESETS].filter(([, { keyVariables }]) =>
    keyVariables.some((name) => process.env[name]?.trim()),
  );
  // With Vault, keys in the environment are not used.
  const model = given ?? (withKey && !process.env.VAULT_ADDR ? `${withKey[0]}/${withKey[1].defaultModel}` : undefined);
  const provider = model?.includes("/") ? splitModelName(model).provider : undefined;
  if (provider && !baseUrl && !PRESETS.has(provider))
    throw new InputError(
      `--model: there is no provider "${provider}". Use one of ${[...PRESETS.keys()].join(", ")}, or give --base-url.`,
    );

  const named = flags ? loadSettings({ settings: {}, workspaces: flags, env: {}, cwd: process.cwd() }).workspaces : {};
  const workspaces = Object.entries(named).map(([name, { path = "" }]): [string, { path: string }] => {
    if (!existsSync(path)) throw new InputError(`--workspace: ${path} does not exist.`);
    return [name, { path }];
  });
  return {
    ...(model && { model }),
    ...(dataDir && { data_dir: resolve(dataDir) }),
    ...(provider && baseUrl && { providers: { [provider]: { base_url: baseUrl } } }),
    ...(flags && { workspaces: Object.fromEntries(workspaces) }),
  };
}

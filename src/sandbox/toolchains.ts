import { existsSync, realpathSync } from "node:fs";
import { homedir } from "node:os";
import { basename, delimiter, dirname, isAbsolute, join } from "node:path";
import { isWithin } from "../base/contained-path.ts";
import type { Environment } from "../base/environment.ts";

/** Version managers and user-level installs, whose shims on the PATH lead into them. */
const IN_HOME = [
  ...[".rustup", ".pyenv", ".nvm", ".volta", ".asdf", ".rbenv", ".sdkman", ".bun/bin", ".deno/bin", ".local/lib"],
  ...["mise", "fnm", "pnpm", "uv/python", "uv/tools", "pipx"].map((tool) => `.local/share/${tool}`),
  ...[".local/pipx", ".cache/node/corepack", ".cache/ms-playwright"],
];

/** Where each manager looks when the variable is unset. A command has another home, so it has to be told. */
const HOME_VARIABLES = {
  RUSTUP_HOME: ".rustup",
  PYENV_ROOT: ".pyenv",
  VOLTA_HOME: ".volta",
  ASDF_DATA_DIR: ".asdf",
  MISE_DATA_DIR: ".local/share/mise",
  COREPACK_HOME: ".cache/node/corepack",
  PLAYWRIGHT_BROWSERS_PATH: ".cache/ms-playwright",
};
const INSTALL_VARIABLES = [...Object.keys(HOME_VARIABLES), "GOROOT", "JAVA_HOME", "VIRTUAL_ENV", "CONDA_PREFIX"];
const CERTIFICATE_VARIABLES = [
  ...["SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"],
  ...["GIT_SSL_CAINFO", "PIP_CERT", "CARGO_HTTP_CAINFO"],
];
const PLAIN_VARIABLES = [
  ...["LANG", "LC_ALL", "TZ", "USER", "LOGNAME", "RUSTUP_TOOLCHAIN", "PYENV_VERSION", "GOTOOLCHAIN", "GOPRIVATE"],
  ...["GOPROXY", "GOSUMDB", "GONOSUMDB", "PIP_INDEX_URL", "UV_INDEX_URL", "NPM_CONFIG_REGISTRY"],
  ...["COREPACK_NPM_REGISTRY", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "no_proxy"],
];

export const URL_WITH_CREDENTIALS = /:\/\/[^/\s]*@/;

export const homeOf = (env: Environment): string => env.HOME ?? homedir();

export function realOrNothing(path: string): string | undefined {
  try {
    return realpathSync.native(path);
  } catch {
    return undefined;
  }
}

/** The PATH that commands get: the worker's, less what `npm start` adds to it, and with the worker's own Node. */
export function searchPath(env: Environment): string[] {
  const folders = [...(env.PATH ?? "/usr/local/bin:/usr/bin:/bin").split(delimiter), dirname(process.execPath)];
  const usable = folders.filter((folder) => isAbsolute(folder) && !/node_modules\/\.bin\/?$/.test(folder));
  return [...new Set(usable.flatMap((folder) => realOrNothing(folder) ?? []))];
}

export function findProgram(name: string, env: Environment): string | undefined {
  return searchPath(env)
    .map((folder) => join(folder, name))
    .find(existsSync);
}

/** The folder that must be readable for a program to run: its `node_modules`, its prefix, or just its own folder. */
export function installationOf(program: string, env: Environment): string {
  const real = realOrNothing(program) ?? program;
  return /^.*?\/node_modules(?=\/)/.exec(real)?.[0] ?? prefixOf(dirname(real), homeOf(env));
}

function prefixOf(binFolder: string, home: string): string {
  const prefix = dirname(binFolder);
  const has = (name: string): boolean => existsSync(join(prefix, name));
  const holdsMoreThanTools = isWithin(prefix, home) || prefix === join(home, ".local") || has(".git");
  return basename(binFolder) === "bin" && has("lib") && !holdsMoreThanTools ? prefix : binFolder;
}

/** The part of the worker's environment that commands get. */
export function passedEnvironment(env: Environment, alsoPassed: readonly string[]): Record<string, string> {
  const passed: Record<string, string> = { PATH: searchPath(env).join(delimiter), TERM: "dumb", CI: "true" };
  for (const [name, usual] of Object.entries(HOME_VARIABLES)) {
    const folder = realOrNothing(join(homeOf(env), usual));
    if (folder) passed[name] = folder;
  }
  if (existsSync(join(homeOf(env), ".local/lib"))) passed.PYTHONUSERBASE = join(homeOf(env), ".local");
  for (const name of [...INSTALL_VARIABLES, ...CERTIFICATE_VARIABLES, ...PLAIN_VARIABLES, ...alsoPassed]) {
    const value = env[name];
    if (value && (alsoPassed.includes(name) || !URL_WITH_CREDENTIALS.test(value))) passed[name] = value;
  }
  return passed;
}

/** Where compilers, interpreters and certificates are installed. */
export function toolchainPaths(env: Environment): string[] {
  const home = realOrNothing(homeOf(env)) ?? homeOf(env);
  const paths = [
    ...searchPath(env).map((folder) => prefixOf(folder, home)),
    ...IN_HOME.map((folder) => join(home, folder)),
    ...[...INSTALL_VARIABLES, ...CERTIFICATE_VARIABLES].flatMap((name) => env[name] || []),
  ];
  return paths.flatMap((path) => realOrNothing(path) ?? []).filter((path) => !isWithin(path, home));
}

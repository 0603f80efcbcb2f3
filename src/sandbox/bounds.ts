import { join } from "node:path";
import type { Environment } from "../base/environment.ts";
import type { Settings } from "../config/settings.ts";
import type { Access, Permission } from "./sandbox.ts";
import { homeOf, realOrNothing, toolchainPaths } from "./toolchains.ts";

/** Applies to a path and all below it, until a deeper rule. Whatever no rule covers is out of sight. */
export interface Rule {
  path: string;
  permission: Permission;
}

export const SYSTEM_FOLDERS = ["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/etc", "/opt", "/nix", "/snap"];
const MACOS_FOLDERS = ["/System", "/Library", "/Applications", "/private/var/db", "/private/var/select"];

/** A worker that runs as root owns these, so their modes don't protect them. */
const SYSTEM_SECRETS = [
  ...["shadow", "shadow-", "gshadow", "gshadow-", "ssh", "ssl/private", "pki/tls/private", "letsencrypt"],
  ...["environment", "apt/auth.conf", "apt/auth.conf.d", "kubernetes", "vault.d", "codetether", "krb5.keytab"],
].map((name) => `/etc/${name}`);

/** Matters only where a workspace holds the home folder, which is otherwise out of sight as a whole. */
const HOME_SECRETS = [
  ...[".ssh", ".gnupg", ".aws", ".azure", ".kube", ".docker", ".config", ".netrc", ".npmrc", ".pypirc", ".pgpass"],
  ...[".git-credentials", ".gitconfig", ".vault-token", ".cargo/credentials", ".cargo/credentials.toml"],
  ...[".local/share/keyrings", ".bash_history", ".zsh_history", ".bashrc", ".zshrc", ".profile"],
];

const PUBLIC_FILE_SETTINGS = new Set(["ca_file", "cert_file"]);

/** Every file that a `*_file` setting names, wherever in the settings it stands. */
function secretFiles(table: unknown): string[] {
  if (typeof table !== "object" || table === null) return [];
  return Object.entries(table).flatMap(([key, value]) =>
    typeof value === "string" && key.endsWith("_file") && !PUBLIC_FILE_SETTINGS.has(key) ? [value] : secretFiles(value),
  );
}

const covers = (folder: string, path: string): boolean =>
  path === folder || path.startsWith(folder === "/" ? folder : `${folder}/`);

const permissionUnder = (rules: readonly Rule[], path: string): Permission =>
  rules.findLast((rule) => covers(rule.path, path))?.permission ?? "none";

const realPaths = (paths: readonly string[]): string[] => paths.flatMap((path) => realOrNothing(path) ?? []);

/** Decides what is in sight, alike for commands and for the tools that read files on a model's behalf. */
export class Bounds {
  readonly #installed: string[];
  readonly #workspaces: string[];
  readonly #fixedSecrets: string[];
  readonly #ownSecrets: string[];

  constructor(settings: Settings, env: Environment) {
    const system = [
      ...SYSTEM_FOLDERS,
      ...(process.platform === "darwin" ? MACOS_FOLDERS : ["/sys/devices/system/cpu"]),
    ];
    const home = homeOf(env);
    this.#installed = [...realPaths([...system, ...settings.sandbox_read]), ...toolchainPaths(env)];
    this.#workspaces = realPaths([home, ...Object.values(settings.workspaces).flatMap(({ path }) => path ?? [])]);
    this.#fixedSecrets = [...SYSTEM_SECRETS, ...HOME_SECRETS.map((name) => join(home, name))];
    this.#fixedSecrets = realPaths(this.#fixedSecrets).filter((path) => !settings.sandbox_read.includes(path));
    this.#ownSecrets = [settings.data_dir, ...(settings.file ? [settings.file] : []), ...secretFiles(settings)];
  }

  /** Outer paths first, and none that repeats what an outer one already says. */
  rules({ readable = [], writable = [], hidden = [], scratch, network }: Access): Rule[] {
    const weakestFirst: [readonly string[], Permission][] = [
      [this.#installed, "read"],
      // Often a link into /run.
      [network ? realPaths(["/etc/resolv.conf"]) : [], "read"],
      [this.#workspaces.filter((path) => path !== "/"), "none"],
      [readable, "read"],
      [[...writable, ...(scratch ? [join(scratch, "home"), join(scratch, "tmp")] : [])], "write"],
      // Looked up each time: the data folder and a rotated token may appear after start-up.
      [[...this.#fixedSecrets, ...realPaths([...this.#ownSecrets, ...hidden])], "none"],
    ];
    const wanted = new Map(weakestFirst.flatMap(([paths, permission]) => paths.map((path) => [path, permission])));
    const rules: Rule[] = [];
    for (const [path, permission] of [...wanted].sort(([a], [b]) => a.length - b.length)) {
      if (permissionUnder(rules, path) !== permission) rules.push({ path, permission });
    }
    return rules;
  }

  permission(access: Access, path: string): Permission {
    return permissionUnder(this.rules(access), path);
  }
}

import { existsSync, mkdirSync, readdirSync, readFileSync, readlinkSync, symlinkSync, writeFileSync } from "node:fs";
import { delimiter, dirname, join, relative, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { containedPath, isWithin } from "../base/contained-path.ts";
import type { Environment } from "../base/environment.ts";
import { homeOf, installationOf, realOrNothing, searchPath, URL_WITH_CREDENTIALS } from "../sandbox/toolchains.ts";
import { builtModules } from "./built-modules.ts";
import type { Worktree } from "./worktree.ts";

/** Where dependencies are already installed: the user's checkout, or the folder where `setup` ran. */
export interface DependencySource {
  top: string;
  cargoHome: string;
  goModules: string;
  /** The folders, from the top, that hold a manifest of each kind. */
  projects: Record<"node" | "python" | "cargo" | "go", string[]>;
}

/** What commands need in order to use lent dependencies. */
export interface Loan {
  readable: string[];
  env: Record<string, string>;
  offlineEnv: Record<string, string>;
}

/** Tools write these inside node_modules, so each worktree starts with its own. */
const NODE_CACHES = /^\.(cache|vite.*|tmp|vitest|astro)$/;

/** Package managers' settings name the registries to use. They are copied without their credentials. */
const REGISTRY_SETTINGS = [".npmrc", ".yarnrc.yml", ".config/pip/pip.conf", ".config/uv/uv.toml", ".config/go/env"];
const CREDENTIAL = /token|passw|secret|auth|credential|^\s*(key|cache|prefix|GOPATH|GOMODCACHE|GOCACHE)\b/i;

export function copyRegistrySettings(env: Environment, home: string): void {
  const cargoSettings = join(env.CARGO_HOME ?? join(homeOf(env), ".cargo"), "config.toml");
  const files = REGISTRY_SETTINGS.map((name) => [join(homeOf(env), name), name] as const);
  for (const [from, name] of [...files, [cargoSettings, ".cargo/config.toml"] as const]) {
    if (!existsSync(from)) continue;
    const lines = readFileSync(from, "utf8").split("\n");
    const harmless = lines.filter((line) => !CREDENTIAL.test(line) && !URL_WITH_CREDENTIALS.test(line));
    mkdirSync(dirname(join(home, name)), { recursive: true });
    writeFileSync(join(home, name), harmless.join("\n"));
  }
}

/** Links a source's dependencies into a clean worktree. They stay read-only, and nothing is copied. */
export async function lend(source: DependencySource, worktree: Worktree, cache: string): Promise<Loan> {
  const { env } = worktree.repository.options;
  const home = join(worktree.scratch, "home");
  for (const folder of [home, join(worktree.scratch, "tmp"), cache]) mkdirSync(folder, { recursive: true });
  copyRegistrySettings(env, home);

  const loan: Loan = {
    readable: [],
    env: { npm_config_update_notifier: "false" },
    offlineEnv: { npm_config_offline: "true", PIP_RETRIES: "0", UV_OFFLINE: "1" },
  };
  const programs = [worktree.root, worktree.top].map((folder) => join(folder, "node_modules/.bin"));
  /** A path of the source's, unless a link there leads out of it: `setup` may have run a model's manifest. */
  const offered = (folder: string, path: string): string | undefined => {
    const real = realOrNothing(join(folder, path));
    const trusted = source.top === worktree.repository.origin.top;
    if (!real || !(trusted || isWithin(dirname(source.top), real))) return undefined;
    loan.readable.push(real);
    return real;
  };
  /** The same place in the worktree, if it is free and no committed link leads it elsewhere. */
  const vacancy = async (path: string): Promise<string | undefined> => {
    const place = await containedPath(worktree.top, path).catch(() => undefined);
    return place && !existsSync(place) ? place : undefined;
  };

  for (const folder of source.projects.node) {
    const [from, to] = [offered(source.top, join(folder, "node_modules")), await vacancy(join(folder, "node_modules"))];
    if (from && to) linkPackages(from, to, source.top, worktree.top);
    // pnpm would want to install again. npm warns of the setting, so only pnpm's projects get it.
    if (from && existsSync(join(from, ".pnpm"))) loan.env.npm_config_verify_deps_before_run = "false";
  }

  const { prefix } = worktree.repository;
  for (const path of worktree.settings.lend ?? []) {
    const to = await vacancy(prefix + path);
    const from =
      offered(source.top, prefix + path) ?? realOrNothing(join(worktree.repository.origin.top, prefix, path));
    if (!from || !to) continue;
    loan.readable.push(from);
    link(from, to);
  }

  if (source.projects.python.length > 0) {
    const path = [`${prefix}.venv`, `${prefix}venv`, ".venv"].find((name) => existsSync(join(source.top, name, "bin")));
    const venv = path && offered(source.top, path);
    if (venv) {
      const to = await vacancy(path);
      if (to) link(venv, to);
      programs.push(join(venv, "bin"));
      if (source.top === worktree.repository.origin.top) loan.readable.push(installationOf(`${venv}/bin/python`, env));
      Object.assign(loan.env, { VIRTUAL_ENV: venv, UV_NO_SYNC: "1" });
    }
    // An editable install points at the source's own code, and the worktree's must win.
    const editable = venv ? editableFolders(venv, source.top).map((folder) => join(worktree.top, folder)) : [];
    const src = join(worktree.root, "src");
    const layout = existsSync(src) && !existsSync(join(src, "__init__.py")) ? [src] : [];
    const importFolders = [...new Set([...editable, ...layout, worktree.root])];
    loan.env.PYTHONPATH = importFolders.join(delimiter);
    const fromTop = importFolders.map((folder) => relative(worktree.top, folder));
    for (const built of await builtModules(source.top, fromTop, worktree)) {
      const to = await vacancy(built);
      const from = to && existsSync(dirname(to)) && offered(source.top, built);
      if (from) link(from, to);
    }
    loan.env.PYTHONDONTWRITEBYTECODE = "1";
  }

  if (source.projects.cargo.length > 0) {
    // Cargo unpacks and locks inside its home, so only the downloads are lent. With network it fetches its own.
    const offlineHome = join(home, ".cargo-offline");
    for (const path of ["registry/index", "registry/cache", "git/db"]) {
      const from = offered(source.cargoHome, path);
      if (from) link(from, join(offlineHome, path));
    }
    link(join(home, ".cargo/config.toml"), join(offlineHome, "config.toml"));
    loan.env.CARGO_TARGET_DIR = join(cache, "cargo");
    // Under one path in every worktree, what one has compiled serves another.
    const shared = await worktree.repository.options.sandbox.temporaryFolder();
    if (shared) link(offlineHome, join(worktree.scratch, "tmp/.cargo-home"));
    Object.assign(loan.offlineEnv, {
      CARGO_HOME: shared ? join(shared, ".cargo-home") : offlineHome,
      CARGO_NET_OFFLINE: "true",
    });
    const target = await vacancy(`${prefix}target`);
    if (target && source.projects.cargo.includes(prefix)) {
      // A real folder: to git a link is a file, which `target/` in a .gitignore does not match.
      for (const profile of ["debug", "release"]) link(join(cache, "cargo", profile), join(target, profile));
      writeFileSync(join(target, ".gitignore"), "*\n");
    }
  }

  if (source.projects.go.length > 0) {
    const downloads = offered(source.goModules, "cache/download");
    Object.assign(loan.env, { GOCACHE: join(cache, "go"), GOMODCACHE: join(cache, "mod"), GOFLAGS: "-modcacherw" });
    Object.assign(loan.offlineEnv, {
      GOPROXY: downloads ? pathToFileURL(downloads).href : "off",
      GONOPROXY: "none",
      GOSUMDB: "off",
    });
  }

  loan.env.PATH = [...new Set([...programs, ...searchPath(env)])].join(delimiter);
  return loan;
}

function link(target: string, path: string): void {
  mkdirSync(dirname(path), { recursive: true });
  symlinkSync(target, path);
}

/**
 * A real folder with a link for each package, so that tools can write their caches beside them. A link that leads to
 * one of the repository's own packages is made to lead to the worktree's.
 */
function linkPackages(from: string, to: string, sourceTop: string, top: string): void {
  mkdirSync(to, { recursive: true });
  for (const entry of readdirSync(from, { withFileTypes: true })) {
    const [source, place] = [join(from, entry.name), join(to, entry.name)];
    if (NODE_CACHES.test(entry.name)) continue;
    if (entry.isDirectory() && /^(@|\.bin$)/.test(entry.name)) {
      linkPackages(source, place, sourceTop, top);
      continue;
    }
    const target = entry.isSymbolicLink() ? resolve(from, readlinkSync(source)) : source;
    const own = entry.isSymbolicLink() && isWithin(sourceTop, target);
    symlinkSync(own ? join(top, relative(sourceTop, target)) : target, place);
  }
}

/** The folders, from the top, that a virtual environment's `.pth` files put on the import path. */
function editableFolders(venv: string, sourceTop: string): string[] {
  const list = (folder: string): string[] => (existsSync(folder) ? readdirSync(folder) : []);
  return list(join(venv, "lib"))
    .map((python) => join(venv, "lib", python, "site-packages"))
    .flatMap((packages) => list(packages).flatMap((name) => (name.endsWith(".pth") ? [join(packages, name)] : [])))
    .filter((file) => isWithin(venv, realOrNothing(file) ?? "/"))
    .flatMap((file) => readFileSync(file, "utf8").split(/\r?\n/))
    .filter((line) => line.startsWith("/") && isWithin(sourceTop, line))
    .map((line) => relative(sourceTop, line));
}

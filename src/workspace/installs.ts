import { createHash, randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { mkdir, readFile, realpath, rm, writeFile } from "node:fs/promises";
import { basename, delimiter, join, resolve } from "node:path";
import { containedPath } from "../base/contained-path.ts";
import type { CommandResult } from "../sandbox/sandbox.ts";
import { homeOf } from "../sandbox/toolchains.ts";
import { writeGitFolder } from "./git-folder.ts";
import { copyRegistrySettings, type DependencySource } from "./lending.ts";
import type { Repository, TreeEntry } from "./repository.ts";

const SETUP_TIMEOUT_MS = 30 * 60_000;

const MANIFESTS = {
  node: /^package\.json$/,
  python: /^(pyproject\.toml|setup\.(py|cfg)|requirements.*\.txt|pytest\.ini|tox\.ini|conftest\.py|test_.*\.py)$/,
  cargo: /^Cargo\.toml$/,
  go: /^go\.mod$/,
};
const LOCK_FILES = ["package-lock.json", "pnpm-lock.yaml", "yarn.lock", "Cargo.lock", "go.sum", "uv.lock"];
const ANY_MANIFEST = new RegExp(
  [...Object.values(MANIFESTS).map(({ source }) => source), `^(${LOCK_FILES.join("|")})$`].join("|"),
);
const NAMES_DEPENDENCIES = /^(package\.json|pyproject\.toml|setup\.(py|cfg)|requirements.*\.txt|Cargo\.toml|go\.mod)$/;

const PIP = "python3 -m venv .venv && .venv/bin/pip install pytest";
/** How to bring dependencies and the lock file in line with a changed manifest. The first match of each row counts. */
const INSTALL_COMMANDS = [
  {
    "pnpm-lock.yaml": "pnpm install --no-frozen-lockfile",
    "yarn.lock": "CI= yarn install",
    "package.json": "npm install",
  },
  { "Cargo.toml": "cargo fetch" },
  { "go.mod": "go mod tidy" },
  { "uv.lock": "uv sync", "requirements.txt": `${PIP} -r requirements.txt`, "pyproject.toml": `${PIP} -e .` },
];

type Files = ReadonlyMap<string, TreeEntry>;

/** The places where a repository's dependencies are installed, one for each state of its manifests. */
export class Installs {
  readonly #repository: Repository;
  /** The source for manifests that nobody approved installing: that of the commit the task started from. */
  #first: Promise<string | undefined> | undefined;
  /** The source that a model's request last installed. It still serves when a script in package.json changes next. */
  #latest: string | undefined;

  constructor(repository: Repository) {
    this.#repository = repository;
  }

  /** Changes whenever a model's request installs something, which may change what a command does on the same tree. */
  get latest(): string | undefined {
    return this.#latest;
  }

  /** The first call runs `setup`, unless an earlier task has run it on the same manifests. */
  async sourceFor(tree: string, signal?: AbortSignal): Promise<DependencySource> {
    const files = manifestsAmong(await this.#repository.files(tree));
    this.#first ??= this.#setUp(tree, files, signal);
    const first = await this.#first;
    const folder = (await this.#installed(files)) ?? this.#latest ?? first;
    const projects = projectsIn(files);
    if (folder) {
      const home = join(folder, "home");
      return { top: join(folder, "work"), cargoHome: `${home}/.cargo`, goModules: `${home}/go/pkg/mod`, projects };
    }
    const { env } = this.#repository.options;
    const goPath = env.GOPATH?.split(delimiter)[0] || join(homeOf(env), "go");
    return {
      top: this.#repository.origin.top,
      cargoHome: env.CARGO_HOME ?? join(homeOf(env), ".cargo"),
      goModules: env.GOMODCACHE ?? join(goPath, "pkg/mod"),
      projects,
    };
  }

  async commandFor(tree: string): Promise<string | undefined> {
    const { prefix, options } = this.#repository;
    const files = await this.#repository.files(tree);
    const usual = INSTALL_COMMANDS.flatMap(
      (row) => Object.entries(row).find(([file]) => files.has(prefix + file))?.[1] ?? [],
    );
    // `npm ci` refuses a manifest that is ahead of its lock file.
    return options.workspace.settings.setup?.replace(/\bnpm ci\b/, "npm install") ?? (usual.join(" && ") || undefined);
  }

  /** Installs what a changed tree's manifests name, and gives that tree with its lock files brought up to date. */
  async install(tree: string, signal?: AbortSignal): Promise<{ result: CommandResult; tree: string }> {
    const command = await this.commandFor(tree);
    if (!command) throw new Error("No way to install this project's dependencies is known. Set the workspace's setup.");
    const { folder, result } = await this.#run(command, tree, signal);
    if (result.exitCode !== 0) return { result, tree };

    const before = await this.#repository.files(tree);
    const edits = new Map<string, string>();
    for (const name of [...LOCK_FILES, "go.mod"]) {
      const path = this.#repository.prefix + name;
      if (!before.has(path) && name !== "go.sum") continue;
      const text = await readFile(await containedPath(join(folder, "work"), path), "utf8").catch(() => undefined);
      if (text !== undefined) edits.set(path, text);
    }
    const updated = await this.#repository.edit(tree, edits);
    await writeFile(this.#marker(await this.#repository.files(updated), "requested"), folder);
    this.#latest = folder;
    return { result, tree: updated };
  }

  async #setUp(tree: string, files: Files, signal?: AbortSignal): Promise<string | undefined> {
    const { setup } = this.#repository.options.workspace.settings;
    const existing = await this.#installed(files);
    if (existing || !setup) return existing;
    const { folder, result } = await this.#run(setup, tree, signal);
    if (result.exitCode !== 0) {
      const how = result.timedOut ? "took over 30 minutes" : `exited with ${result.exitCode}`;
      throw new Error(
        `The workspace's setup, \`${setup}\`, ${how}. Fix it and run again.\n${result.output.slice(-2000)}`,
      );
    }
    await writeFile(this.#marker(files, "setup"), folder);
    return folder;
  }

  async #run(command: string, tree: string, signal?: AbortSignal): Promise<{ folder: string; result: CommandResult }> {
    const { options, git, shape, prefix } = this.#repository;
    // It is never renamed into place, since a virtual environment holds its own path.
    await mkdir(this.#root, { recursive: true });
    const folder = join(await realpath(this.#root), randomUUID());
    const top = join(folder, "work");
    let result: CommandResult | undefined;
    try {
      await mkdir(top, { recursive: true });
      writeGitFolder(join(top, ".git"), shape, (await this.#repository.head()).commit);
      await git.withFiles(top, join(top, ".git/index")).text(["read-tree", "--reset", "-u", tree]);
      copyRegistrySettings(options.env, join(folder, "home"));
      const env = { GOFLAGS: "-modcacherw" };
      const access = { writable: [top], readable: shape.objectFolders, scratch: folder, network: true, env };
      const cwd = resolve(top, prefix);
      result = await options.sandbox.run(command, { cwd, access, timeoutMs: SETUP_TIMEOUT_MS, signal });
      return { folder, result };
    } finally {
      if (result?.exitCode !== 0) await rm(folder, { recursive: true, force: true });
    }
  }

  async #installed(files: Files): Promise<string | undefined> {
    for (const kind of ["setup", "requested"] as const) {
      const folder = await readFile(this.#marker(files, kind), "utf8").catch(() => undefined);
      if (folder && existsSync(folder)) return folder;
    }
    return undefined;
  }

  get #root(): string {
    return join(this.#repository.options.dataDir, "installs");
  }

  #marker(files: Files, kind: "setup" | "requested"): string {
    const { root, settings } = this.#repository.options.workspace;
    const hash = createHash("sha256").update(`${root}\0${settings.setup}\0`);
    for (const [path, { id }] of files) {
      const name = basename(path);
      if (NAMES_DEPENDENCIES.test(name) || LOCK_FILES.includes(name)) hash.update(`${path}\0${id}`);
    }
    return join(this.#root, `${hash.digest("hex")}.${kind}`);
  }
}

/** Few files are, and all that is worked out for each checkout depends on those alone. */
function manifestsAmong(files: Files): Files {
  const manifests = new Map<string, TreeEntry>();
  for (const [path, entry] of files)
    if (ANY_MANIFEST.test(path.slice(path.lastIndexOf("/") + 1))) manifests.set(path, entry);
  return manifests;
}

function projectsIn(files: Files): DependencySource["projects"] {
  const found = { node: new Set<string>(), python: new Set<string>(), cargo: new Set<string>(), go: new Set<string>() };
  const kinds = Object.keys(MANIFESTS) as (keyof typeof MANIFESTS)[];
  for (const path of files.keys()) {
    const cut = path.lastIndexOf("/") + 1;
    const kind = kinds.find((candidate) => MANIFESTS[candidate].test(path.slice(cut)));
    if (kind) found[kind].add(path.slice(0, cut));
  }
  return { node: [...found.node], python: [...found.python], cargo: [...found.cargo], go: [...found.go] };
}

import { existsSync } from "node:fs";
import { dirname, extname, isAbsolute, join } from "node:path";
import type { Environment } from "../base/environment.ts";
import { InputError } from "../base/errors.ts";
import { escapeRegExp } from "../base/escape-regexp.ts";
import { nearest } from "../base/nearest.ts";
import type { Settings } from "../config/settings.ts";
import { findProgram } from "../sandbox/toolchains.ts";
import type { ReadySignal, ServerSpec } from "./server-spec.ts";
import { clangd } from "./servers/c.ts";
import { gopls } from "./servers/go.ts";
import { pylsp, pyright } from "./servers/python.ts";
import { rustAnalyzer } from "./servers/rust.ts";
import { typescript, typescriptLanguageServer } from "./servers/typescript.ts";
import { BLOCK_COMMENT, blanking, LINE_COMMENT, quoted } from "./source-text.ts";

const BUILT_IN = [typescript, typescriptLanguageServer, pyright, pylsp, gopls, clangd, rustAnalyzer];

type Navigation = Settings["navigation"];
type Configured = Navigation["servers"][string];

/** No server can take a file, and the message says how to get one. */
export class NoServer extends InputError {}

/** The servers that the worker knows, and which of them takes a file. */
export class Catalog {
  /** Best first. */
  readonly #specs: ServerSpec[];
  readonly #preferred: string[];
  readonly #env: Environment;
  readonly #programs = new Map<ServerSpec, string>();

  constructor({ servers, prefer }: Navigation, env: Environment) {
    const names = [...new Set([...Object.keys(servers).filter(isCustom), ...BUILT_IN.map(({ name }) => name)])];
    const unknown = prefer.find((name) => !names.includes(name));
    if (unknown) {
      throw new InputError(
        `navigation.prefer: there is no server "${unknown}". Did you mean "${nearest(unknown, names)}"?`,
      );
    }
    this.#specs = [...new Set([...prefer, ...names])]
      .filter((name) => servers[name]?.enabled ?? true)
      .map((name) => configured(name, servers[name]));
    this.#preferred = prefer;
    this.#env = env;
  }

  get servers(): { name: string; extensions: string[]; install?: string }[] {
    return this.#specs.map((spec) => ({
      name: spec.name,
      extensions: Object.keys(spec.languages),
      ...(!this.#programOf(spec) && { install: spec.install }),
    }));
  }

  get extensions(): string[] {
    return [...new Set(this.#specs.flatMap((spec) => Object.keys(spec.languages)))];
  }

  get embeddingExtensions(): string[] {
    return [...new Set(this.#specs.flatMap((spec) => spec.embeddedIn ?? []))];
  }

  affectsServers(path: string): boolean {
    return this.#specs.some((spec) => extname(path) in spec.languages || spec.restartOn.test(path));
  }

  /** The file's best server, installed or not. */
  languageOf(path: string): ServerSpec | undefined {
    const extension = extname(path);
    return this.#specs.find((spec) => extension in spec.languages);
  }

  serverFor(path: string): { spec: ServerSpec; program: string } {
    const extension = extname(path);
    const able = this.#specs.filter((spec) => extension in spec.languages);
    const [best] = able;
    if (!best) {
      const kind = extension ? `${extension} files` : "files without an extension";
      throw new NoServer(
        `No language server is set up for ${kind}. Add one under [navigation.servers] in the settings.`,
      );
    }
    for (const spec of this.#preferred.includes(best.name) ? [best] : able) {
      const program = this.#programOf(spec);
      if (program) return { spec, program };
    }
    throw new NoServer(`${extension} files need ${best.name}, which is not installed. Install it: ${best.install}`);
  }

  #programOf(spec: ServerSpec): string | undefined {
    const locate = (name: string): string | undefined =>
      isAbsolute(name) ? [name].find(existsSync) : findProgram(name, this.#env);
    const program = this.#programs.get(spec) ?? spec.programs.map(locate).find(Boolean);
    if (program) this.#programs.set(spec, program);
    return program;
  }
}

/** The nearest folder that is marked as a project, unless one further up gathers it in. Else the whole workspace. */
export function projectOf(spec: ServerSpec, workspaceRoot: string, path: string): string {
  const folders: string[] = [];
  for (let folder = dirname(path); folder.length >= workspaceRoot.length; folder = dirname(folder)) {
    folders.push(folder);
    if (folder === workspaceRoot) break;
  }
  const isMarked = (folder: string): boolean => spec.rootMarkers.some((marker) => existsSync(join(folder, marker)));
  return (spec.gathersProjects && folders.find(spec.gathersProjects)) ?? folders.find(isMarked) ?? workspaceRoot;
}

const isCustom = (name: string): boolean => !BUILT_IN.some((spec) => spec.name === name);

/** Nothing is known of its habits, so whatever it leaves out is checked. */
function customServer(name: string, { command, extensions, root_markers: markers = [] }: Configured): ServerSpec {
  if (!command || !extensions?.length) {
    throw new InputError(`navigation.servers.${name} is not built in, so it needs both command and extensions.`);
  }
  return {
    name,
    languages: {},
    syntax: { withoutProse: blanking(LINE_COMMENT, BLOCK_COMMENT, String.raw`(?<!\S)(?:#|--) [^\r\n]*`, quoted('"')) },
    programs: [],
    install: `put ${command} on the worker's PATH, or correct navigation.servers.${name}.command`,
    rootMarkers: [],
    restartOn: markers.length > 0 ? new RegExp(`/(?:${markers.map(escapeRegExp).join("|")})$`) : /^$/,
    ready: { by: "quiet" },
    blindSpots: ({ mentions }) => mentions,
    launch: () => ({ args: [] }),
  };
}

function readySignal({ ready_log: log, ready_progress: title }: Configured): ReadySignal | undefined {
  if (log) return { by: "log", pattern: new RegExp(escapeRegExp(log)) };
  return title ? { by: "progress", title: new RegExp(escapeRegExp(title)) } : undefined;
}

function configured(name: string, given: Configured | undefined): ServerSpec {
  const builtIn = BUILT_IN.find((spec) => spec.name === name);
  if (!given) return builtIn as ServerSpec;
  const base = builtIn ?? customServer(name, given);
  const idOf = (extension: string): string => given.language_id ?? base.languages[extension] ?? extension.slice(1);
  return {
    ...base,
    programs: given.command ? [given.command] : base.programs,
    languages: Object.fromEntries((given.extensions ?? Object.keys(base.languages)).map((key) => [key, idOf(key)])),
    rootMarkers: given.root_markers ?? base.rootMarkers,
    ready: readySignal(given) ?? base.ready,
    // Other options can make any server run a project's code.
    onlyReads: base.onlyReads && !given.args && Object.keys(given.initialization_options).length === 0,
    launch: async (site) => {
      const launch = await base.launch(site);
      return {
        ...launch,
        args: given.args ?? launch.args,
        env: { ...launch.env, ...given.env },
        readable: [...(launch.readable ?? []), ...given.readable],
        initializationOptions: merged(launch.initializationOptions, given.initialization_options),
        settings: merged(launch.settings, given.settings),
      };
    },
  };
}

type Table = Record<string, unknown>;
const isTable = (value: unknown): value is Table =>
  typeof value === "object" && value !== null && !Array.isArray(value);

function merged(base: Table = {}, given: Table): Table {
  const entries = Object.entries(given).map(([key, value]) => {
    const under = base[key];
    return [key, isTable(value) && isTable(under) ? merged(under, value) : value];
  });
  return { ...base, ...Object.fromEntries(entries) };
}

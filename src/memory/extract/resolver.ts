import { posix } from "node:path";
import { parse } from "jsonc-parser";
import * as z from "zod";
import type { SourceTree } from "../source-tree.ts";
import { SCRIPT_FILE } from "../syntax/tree.ts";
import type { Framework } from "../vocabulary.ts";

const EXTENSIONS = ["ts", "tsx", "js", "jsx", "mts", "mjs", "cts", "cjs"];
const MOST_EXTENDS = 8;

const optionalText = z.string().optional().catch(undefined);
const table = z.record(z.string(), z.unknown()).catch({});

/** What is read of a package.json, a tsconfig.json or a jsconfig.json. */
const manifestSchema = z.object({
  name: optionalText,
  main: optionalText,
  extends: optionalText,
  scripts: table,
  dependencies: table,
  devDependencies: table,
  compilerOptions: z
    .object({ baseUrl: optionalText, paths: z.record(z.string(), z.array(z.string())).optional() })
    .catch({}),
});

type Manifest = z.output<typeof manifestSchema>;

/** Finds the workspace's file that an import means. It looks only at the tree's list, so it can't be led outside. */
export class Resolver {
  readonly #manifests = new Map<string, Promise<Manifest | undefined>>();
  #packages: Map<string, string> | undefined;

  constructor(private readonly tree: SourceTree) {}

  async resolve(from: string, specifier: string): Promise<string | undefined> {
    if (specifier.startsWith(".")) return this.#locate(posix.join(posix.dirname(from), specifier));
    if (specifier.startsWith("node:")) return undefined;
    for (const path of await this.#aliased(from, specifier)) {
      const file = await this.#locate(path);
      if (file) return file;
    }
    const [, name = "", rest = ""] = /^((?:@[^/]+\/)?[^/]+)(.*)$/.exec(specifier) ?? [];
    const folder = (await this.#ownPackages()).get(name);
    return folder && ((await this.#locate(posix.join(folder, "src", rest))) ?? this.#locate(posix.join(folder, rest)));
  }

  /** The runner that the nearest package.json names, for a test file that imports none. */
  async runnerFor(file: string): Promise<Framework | undefined> {
    for (const path of this.#above(file, ["package.json"])) {
      const { scripts = {}, dependencies, devDependencies } = (await this.#manifest(path)) ?? {};
      const named = ` ${scripts.test} ${Object.keys({ ...dependencies, ...devDependencies }).join(" ")} `;
      const runner = /(?<= )(vitest|jest|mocha)(?= )/.exec(named)?.[1];
      if (runner) return runner as Framework;
    }
    return undefined;
  }

  async #locate(given: string): Promise<string | undefined> {
    const path = given.replace(/\/$/, "");
    const found = this.#withExtension(path);
    const { main } = (found ? undefined : await this.#manifest(posix.join(path, "package.json"))) ?? {};
    const entries = [...(main ? [main] : []), "index", "src/index"];
    return found ?? entries.map((entry) => this.#withExtension(posix.join(path, entry))).find(Boolean);
  }

  #withExtension(path: string): string | undefined {
    if (SCRIPT_FILE.test(path) && this.tree.paths.has(path)) return path;
    const stem = path.replace(SCRIPT_FILE, "");
    return EXTENSIONS.map((extension) => `${stem}.${extension}`).find((file) => this.tree.paths.has(file));
  }

  async #aliased(from: string, specifier: string): Promise<string[]> {
    let [file] = this.#above(from, ["tsconfig.json", "jsconfig.json"]);
    for (let step = 0; file && step < MOST_EXTENDS; step++) {
      const config: Manifest | undefined = await this.#manifest(file);
      const { baseUrl, paths } = config?.compilerOptions ?? {};
      const base = posix.join(posix.dirname(file), baseUrl ?? "");
      const targets = Object.entries(paths ?? {}).flatMap(([pattern, places]) => {
        const [start = "", end] = pattern.split("*");
        const fits = end === undefined ? specifier === start : specifier.startsWith(start) && specifier.endsWith(end);
        const starred = specifier.slice(start.length, specifier.length - (end?.length ?? 0));
        return fits ? places.map((place) => place.replace("*", () => starred)) : [];
      });
      if (paths || baseUrl)
        return [...targets, ...(baseUrl ? [specifier] : [])].map((target) => posix.join(base, target));
      file = config?.extends && posix.join(posix.dirname(file), config.extends.replace(/(\.json)?$/, ".json"));
    }
    return [];
  }

  async #ownPackages(): Promise<Map<string, string>> {
    if (this.#packages) return this.#packages;
    this.#packages = new Map();
    for (const path of this.tree.paths) {
      const name = /(^|\/)package\.json$/.test(path) && (await this.#manifest(path))?.name;
      if (name && !this.#packages.has(name)) this.#packages.set(name, posix.dirname(path));
    }
    return this.#packages;
  }

  /** The files with these names in the folders above `file`, nearest first. */
  #above(file: string, names: string[]): string[] {
    const steps = file.split("/");
    const folders = steps.map((_, index) => steps.slice(0, steps.length - 1 - index));
    return folders
      .flatMap((folder) => names.map((name) => [...folder, name].join("/")))
      .filter((path) => this.tree.paths.has(path));
  }

  async #manifest(path: string): Promise<Manifest | undefined> {
    if (!this.tree.paths.has(path)) return undefined;
    const read = (): Promise<Manifest | undefined> =>
      this.tree
        .read(path)
        .then((text) => manifestSchema.parse(parse(text)))
        .catch(() => undefined);
    if (!this.#manifests.has(path)) this.#manifests.set(path, read());
    return this.#manifests.get(path);
  }
}

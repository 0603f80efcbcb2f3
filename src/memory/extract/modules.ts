import { hash } from "node:crypto";
import type { SourceTree } from "../source-tree.ts";
import type { Import } from "../syntax/imports.ts";
import { type Definition, type ModuleSummary, summarise, type Value } from "../syntax/module-summary.ts";
import { parseSource } from "../syntax/tree.ts";
import { Resolver } from "./resolver.ts";

/** An import that a result rests on, with the hash of the file that it led to, or "" if it led to none. */
export type Dependency = [from: string, specifier: string, hash: string];

/** A value with its module. With no value, the module as a whole. */
interface Found {
  module: ModuleSummary;
  value?: Value;
}

export const hashOf = (text: string): string => hash("sha1", text, "base64url");

/** The workspace's modules, each read once and only when an import leads to it. */
export class Modules {
  readonly resolver: Resolver;
  readonly #hashes = new Map<string, string>();
  readonly #summaries = new Map<string, ModuleSummary | undefined>();

  constructor(readonly tree: SourceTree) {
    this.resolver = new Resolver(tree);
  }

  /** Throws if the file can't be read or parsed. */
  async read(file: string): Promise<ModuleSummary> {
    const known = this.#summaries.get(file);
    if (known) return known;
    this.#summaries.set(file, undefined);
    const text = await this.tree.read(file);
    this.#hashes.set(file, hashOf(text));
    const summary = summarise(file, parseSource(file, text));
    this.#summaries.set(file, summary);
    return summary;
  }

  async follow(from: string, specifier: string): Promise<[ModuleSummary | undefined, Dependency]> {
    const file = await this.resolver.resolve(from, specifier);
    if (file && !this.#summaries.has(file)) await this.read(file).catch(() => undefined);
    return [this.#summaries.get(file ?? ""), [from, specifier, this.#hashes.get(file ?? "") ?? ""]];
  }

  /** Parses nothing. */
  async areUnchanged(dependencies: readonly Dependency[]): Promise<boolean> {
    for (const [from, specifier, before] of dependencies) {
      const file = await this.resolver.resolve(from, specifier);
      if (file && !this.#hashes.has(file)) this.#hashes.set(file, await this.tree.read(file).then(hashOf, () => ""));
      if ((this.#hashes.get(file ?? "") ?? "") !== before) return false;
    }
    return true;
  }
}

/** Follows one file's imports to definitions, through re-exports, and notes each import that it passes. */
export class ImportTrail {
  readonly #followed = new Map<string, [ModuleSummary | undefined, Dependency]>();

  constructor(
    private readonly modules: Modules,
    private readonly file: string,
  ) {}

  get dependencies(): Dependency[] {
    return [...this.#followed.values()].map(([, dependency]) => dependency);
  }

  /** What the import stands for, or its member, with the methods that it and its results may have. */
  async lookUp(
    given: Import,
    member?: string,
  ): Promise<{ definition?: Definition | undefined; methods: Definition[] }> {
    const seen = new Set<unknown>();
    let found = await this.#import(this.file, given, seen);
    if (found && member) found = await this.#member(found, member, seen);
    // require() gives module.exports itself.
    if (found && !found.value) found = await this.#export(found.module, "default", seen);
    return {
      definition: found?.value?.definition,
      methods: found?.module.definitions.filter(({ owner }) => owner) ?? [],
    };
  }

  async #import(from: string, { module: specifier, name }: Import, seen: Set<unknown>): Promise<Found | undefined> {
    const key = `${from}\0${specifier}`;
    const followed = this.#followed.get(key) ?? (await this.modules.follow(from, specifier));
    this.#followed.set(key, followed);
    const [module] = followed;
    if (!module || name === "*") return module && { module };
    return (await this.#export(module, name, seen)) ?? (name === "default" ? { module } : undefined);
  }

  async #export(module: ModuleSummary, name: string, seen: Set<unknown>): Promise<Found | undefined> {
    if (seen.size === seen.add(`${module.file}\0${name}`).size) return undefined;
    const value = module.exports.get(name);
    if (value || name === "default") return value && this.#settle(module, value, seen);
    // The module that is named like the export most likely has it, which saves reading the others.
    for (const star of module.stars.toSorted((a, b) => Number(b.includes(name)) - Number(a.includes(name)))) {
      const found = await this.#import(module.file, { module: star, name }, seen);
      if (found) return found;
    }
    const whole = await this.#export(module, "default", seen);
    return whole && this.#member(whole, name, seen);
  }

  async #member({ module, value }: Found, name: string, seen: Set<unknown>): Promise<Found | undefined> {
    if (!value) return this.#export(module, name, seen);
    const member = value.members?.get(name);
    return member && this.#settle(module, member, seen);
  }

  async #settle(module: ModuleSummary, value: Value, seen: Set<unknown>): Promise<Found | undefined> {
    if (value.from) return this.#import(module.file, value.from, seen);
    const aliased = value.alias && seen.size < seen.add(value).size ? module.variables.get(value.alias) : undefined;
    return aliased ? this.#settle(module, aliased, seen) : { module, value };
  }
}

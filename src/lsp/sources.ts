import { execFile } from "node:child_process";
import { lstatSync, readFileSync, realpathSync, statSync } from "node:fs";
import { basename, join, sep } from "node:path";
import { promisify } from "node:util";
import { rgPath } from "@vscode/ripgrep";
import { codeOf, InputError } from "../base/errors.ts";
import { Document } from "./document.ts";
import { type Change, WorkspaceFiles } from "./workspace-files.ts";

const MAX_FILE_MB = 20;
const CACHED_CHARACTERS = 32 * 2 ** 20;
const CACHED_SEARCHES = 500;
const CACHED_VALUES = 50_000;
const NEVER_SEARCHED = [".git", "node_modules", "site-packages"];
const INSTALLED = /(?:^|\/)(?:node_modules|site-packages)\//;

export type Changes = ReadonlyMap<string, Change>;
/** `others` are the changes to files that are neither source code nor a project's settings. */
type Listener = (changes: Changes, others: Changes) => void;

export interface SourceOptions {
  extensions: string[];
  /** Whether a change to this file can change an answer. */
  matters(path: string): boolean;
  /** The worker's data folder, where it lies inside the workspace. */
  excluded: string | undefined;
}

/** A workspace's source files as they are on disk now: their text, and which of them have a word. */
export class Sources {
  readonly root: string;
  /** Goes up whenever a file that matters changes. */
  generation = 0;
  readonly #prefix: string;
  readonly #files: WorkspaceFiles;
  readonly #options: SourceOptions;
  readonly #listeners = new Set<Listener>();
  readonly #documents = new Map<string, Document>();
  /** The files that were read from folders that nothing watches, with their stamps. */
  readonly #unwatched = new Map<string, string | undefined>();
  readonly #searches = new Map<string, Promise<string[]>>();
  readonly #derived = new Map<string, unknown>();
  #characters = 0;

  constructor(root: string, options: SourceOptions) {
    this.root = root;
    this.#prefix = join(root, sep);
    this.#options = options;
    this.#files = new WorkspaceFiles(root, { excluded: options.excluded });
  }

  /** Catches up with the disk, and tells every listener what changed. */
  async refresh(): Promise<void> {
    const changes = await this.#files.changes();
    for (const [path, stamp] of this.#unwatched) {
      const now = stampOf(path);
      if (now === stamp) continue;
      changes.set(path, now ? "changed" : "deleted");
      this.#unwatched.delete(path);
    }
    if (changes.size === 0) return;
    const others = new Map([...changes].filter(([path]) => !this.#options.matters(path)));
    for (const path of changes.keys()) this.#drop(path);
    for (const path of others.keys()) changes.delete(path);
    if (changes.size > 0) {
      this.generation++;
      this.#searches.clear();
      this.#derived.clear();
    }
    for (const listener of [...this.#listeners]) listener(changes, others);
  }

  onChange(listener: Listener): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  foldersWith(names: string[]): string[] {
    return this.#files.foldersWith(names);
  }

  filesLike(name: RegExp): string[] {
    return this.#files.filesLike(name);
  }

  /** The file, or undefined if there is none or if its real path is one that `mayRead` refuses. */
  read(path: string, mayRead = (real: string) => this.owns(real)): Document | undefined {
    const known = this.#documents.get(path);
    if (known) return mayRead(path) ? known : undefined;
    try {
      const real = realpathSync.native(path);
      if (real !== path) return this.read(real, mayRead);
      return mayRead(path) ? this.#load(path) : undefined;
    } catch (error) {
      if (["ENOENT", "ENOTDIR", "ELOOP"].includes(codeOf(error) ?? "")) return undefined;
      throw error;
    }
  }

  /** The source files that are not ignored and hold `text`, as a whole word or as any part in any case. */
  filesWith(text: string, match: "word" | "part"): Promise<string[]> {
    return this.#cachedSearch(text, [match === "word" ? "--word-regexp" : "--ignore-case"], this.#options.extensions);
  }

  /** The files with these extensions that hold the word, even those that are ignored. */
  anyFilesWith(word: string, extensions: string[]): Promise<string[]> {
    return this.#cachedSearch(word, ["--word-regexp", "--no-ignore"], extensions);
  }

  #cachedSearch(text: string, flags: string[], extensions: string[]): Promise<string[]> {
    const key = `${flags} ${extensions} ${text}`;
    let files = this.#searches.get(key);
    if (!files) {
      if (this.#searches.size >= CACHED_SEARCHES) this.#searches.clear();
      files = this.#search(text, flags, extensions);
      this.#searches.set(key, files);
      files.catch(() => this.#searches.delete(key));
    }
    return files;
  }

  /** Why the file is too large to read, if it is. */
  excessOf(path: string): string | undefined {
    const isTooLarge = (statSync(path, { throwIfNoEntry: false })?.size ?? 0) > MAX_FILE_MB * 2 ** 20;
    return isTooLarge
      ? `${this.nameOf(path)} is over the ${MAX_FILE_MB} MB limit. Have git ignore it, or split it.`
      : undefined;
  }

  /** Something worked out from the files, kept until one changes. */
  derived<Value>(key: string, work: () => Value): Value {
    if (this.#derived.size >= CACHED_VALUES) this.#derived.clear();
    if (!this.#derived.has(key)) this.#derived.set(key, work());
    return this.#derived.get(key) as Value;
  }

  /** Whether a real path is the workspace's to show. Files such as `.env.js` are not, as they hold keys. */
  owns(path: string): boolean {
    const { excluded } = this.#options;
    const isExcluded = excluded !== undefined && path.startsWith(excluded + sep);
    return path.startsWith(this.#prefix) && !isExcluded && !basename(path).startsWith(".env.");
  }

  /** How a path is shown: relative to the workspace if it is inside. */
  nameOf(path: string): string {
    if (path === this.root) return ".";
    return path.startsWith(this.#prefix) ? path.slice(this.#prefix.length) : path;
  }

  /** Whether a file belongs to a library, outside the workspace or installed in it. */
  isExternal(path: string): boolean {
    return !path.startsWith(this.#prefix) || INSTALLED.test(path.slice(this.#prefix.length));
  }

  close(): void {
    this.#files.close();
  }

  #load(path: string): Document | undefined {
    if (!statSync(path).isFile()) return undefined;
    const excess = this.excessOf(path);
    if (excess) throw new InputError(excess);
    if (!this.#files.covers(path)) this.#unwatched.set(path, stampOf(path));
    const document = new Document(path, readFileSync(path, "utf8"));
    for (const oldest of this.#documents.keys()) {
      if (this.#characters < CACHED_CHARACTERS) break;
      this.#drop(oldest);
    }
    this.#documents.set(path, document);
    this.#characters += document.text.length;
    return document;
  }

  #drop(path: string): void {
    this.#characters -= this.#documents.get(path)?.text.length ?? 0;
    this.#documents.delete(path);
  }

  async #search(text: string, flags: string[], extensions: string[]): Promise<string[]> {
    const args = [
      ...["--no-config", "--no-messages", "--no-require-git", "--no-ignore-parent", "--hidden", "--text"],
      ...["--files-with-matches", "--null", "--fixed-strings", ...flags],
      ...extensions.map((extension) => `--type-add=source:*${extension}`),
      ...NEVER_SEARCHED.map((name) => `--glob=!${name}`),
      ...["--type=source", "--regexp", text, "."],
    ];
    const { stdout } = await promisify(execFile)(rgPath, args, { cwd: this.root, env: {}, maxBuffer: 2 ** 27 }).catch(
      (error: { code: unknown; stdout: string; stderr: string }) => {
        // 1 is no match. 2 with no message is a file that can't be read, which no server can read either.
        if (error.code === 1 || (error.code === 2 && !error.stderr)) return error;
        throw error;
      },
    );
    const files = stdout.split("\0").filter(Boolean);
    return files
      .map((file) => join(this.root, file))
      .filter((path) => this.owns(path))
      .sort();
  }
}

function stampOf(path: string): string | undefined {
  const stats = lstatSync(path, { throwIfNoEntry: false });
  return stats && `${stats.size} ${stats.ctimeMs}`;
}

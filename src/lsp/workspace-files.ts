import { type Dirent, type FSWatcher, lstatSync, readdirSync, type Stats, watch } from "node:fs";
import { basename, dirname, join } from "node:path";
import { setImmediate as nextTurn } from "node:timers/promises";
import { codeOf } from "../base/errors.ts";

export type Change = "created" | "changed" | "deleted";

/** Folders of installed packages. Only their top level is watched, which is enough to notice an install. */
const PACKAGES = /^(?:node_modules|site-packages)$/;
/** Files that mark their folder as a cache or a virtual environment. */
const NOT_SOURCE = new Set(["CACHEDIR.TAG", "pyvenv.cfg"]);
/** The kernel drops events without a word once 16,384 wait, so a burst of this size is checked against the disk. */
const BURST = 4000;
const FOLDERS_PER_TURN = 50;

interface Folder {
  watcher: FSWatcher | undefined;
  /** Each entry's name, and for a file that has been looked at, its size and time of change. */
  entries: Map<string, string | undefined>;
}

/** Knows which files of a workspace have changed, whoever changed them. */
export class WorkspaceFiles {
  readonly #root: string;
  readonly #excluded: string;
  readonly #folders = new Map<string, Folder>();
  readonly #touched = new Set<string>();
  readonly #startedAt = Date.now();
  #events = 0;
  /** Only inotify has queued an event by the time that a write returns. Without it, every look goes to the disk. */
  #trustsEvents: boolean;
  #looking: Promise<unknown>;
  #closed = false;

  constructor(root: string, { useEvents = process.platform === "linux", excluded = "" } = {}) {
    this.#excluded = excluded;
    this.#root = root;
    this.#trustsEvents = useEvents;
    this.#looking = this.#walk(root, new Map());
  }

  /** Whether `changes` would report a change to this file. */
  covers(path: string): boolean {
    return this.#folders.has(dirname(path));
  }

  foldersWith(names: string[]): string[] {
    return [...this.#folders].flatMap(([path, { entries }]) => (names.some((name) => entries.has(name)) ? [path] : []));
  }

  filesLike(pattern: RegExp): string[] {
    return [...this.#folders].flatMap(([path, { entries }]) =>
      [...entries.keys()].filter((name) => pattern.test(name)).map((name) => join(path, name)),
    );
  }

  /** Everything that changed since the last call, up to the moment of this one. */
  changes(): Promise<Map<string, Change>> {
    const changes = this.#looking.then(() => this.#look());
    this.#looking = changes.catch(() => {});
    return changes;
  }

  close(): void {
    this.#closed = true;
    for (const { watcher } of this.#folders.values()) watcher?.close();
    this.#folders.clear();
  }

  async #look(): Promise<Map<string, Change>> {
    // The event loop polls for file events between any two turns.
    await nextTurn();
    await nextTurn();
    const changes = new Map<string, Change>();
    const touched = [...this.#touched];
    const lookEverywhere = !this.#trustsEvents || this.#events > BURST;
    this.#touched.clear();
    this.#events = 0;
    for (const path of touched) await this.#check(path, changes, true);
    if (!lookEverywhere) return changes;

    for (const [index, [folder, { entries }]] of [...this.#folders].entries()) {
      const names = new Set([...entries.keys(), ...list(folder).map((entry) => entry.name)]);
      for (const name of names) await this.#check(join(folder, name), changes, false);
      if (index % FOLDERS_PER_TURN === 0) await nextTurn();
    }
    return changes;
  }

  async #check(path: string, changes: Map<string, Change>, hadEvent: boolean): Promise<void> {
    const entries = this.#folders.get(dirname(path))?.entries;
    if (!entries) return;
    const name = basename(path);
    const stats = statOf(path);
    const wasKnown = entries.has(name);
    // A folder that was replaced has lost its watcher, and holds other files.
    if (hadEvent || !stats?.isDirectory()) this.#forget(path, changes);
    if (!stats) {
      if (entries.delete(name)) changes.set(path, "deleted");
    } else if (stats.isDirectory()) {
      entries.set(name, undefined);
      if (!wasKnown) changes.set(path, "created");
      if (!this.#folders.has(path) && (hadEvent || !wasKnown) && isWalked(path)) await this.#walk(path, changes);
    } else {
      const stamp = `${stats.size} ${stats.ctimeMs}`;
      const previous = entries.get(name);
      // File times can lag the clock by a tick.
      const differs = previous ? previous !== stamp : stats.ctimeMs > this.#startedAt - 1000;
      entries.set(name, stamp);
      if (!wasKnown) changes.set(path, "created");
      else if ((hadEvent || differs) && !changes.has(path)) changes.set(path, "changed");
    }
  }

  async #walk(top: string, changes: Map<string, Change>): Promise<void> {
    const folders = [top];
    for (const [index, folder] of folders.entries()) {
      if (index % FOLDERS_PER_TURN === 0) await nextTurn();
      if (this.#closed) return;
      if (folder === this.#excluded) continue;
      // Watch first, so that no file appears unseen between the two.
      const watcher = this.#watch(folder);
      const found = list(folder);
      if (folder !== this.#root && found.some(({ name }) => NOT_SOURCE.has(name))) {
        watcher?.close();
        folders.push(...sitePackagesOf(folder));
        continue;
      }
      this.#folders.set(folder, { watcher, entries: new Map(found.map(({ name }) => [name, undefined])) });
      for (const entry of found) {
        const path = join(folder, entry.name);
        if (entry.isDirectory() && isWalked(path)) folders.push(path);
        else if (top !== this.#root) changes.set(path, changes.has(path) ? "changed" : "created");
      }
    }
  }

  #watch(folder: string): FSWatcher | undefined {
    if (!this.#trustsEvents) return undefined;
    try {
      const watcher = watch(folder, { persistent: false }, (_event, name) => {
        if (++this.#events <= BURST && name) this.#touched.add(join(folder, name));
      });
      return watcher.on("error", () => {
        this.#trustsEvents = false;
      });
    } catch (error) {
      // Anything but a folder that is gone or unreadable means that the system has run out of watches.
      if (!["ENOENT", "EACCES"].includes(codeOf(error) ?? "")) this.#trustsEvents = false;
      return undefined;
    }
  }

  #forget(path: string, changes: Map<string, Change>): void {
    const folder = this.#folders.get(path);
    if (!folder) return;
    folder.watcher?.close();
    this.#folders.delete(path);
    for (const name of folder.entries.keys()) {
      const child = join(path, name);
      if (this.#folders.has(child)) this.#forget(child, changes);
      else changes.set(child, "deleted");
    }
  }
}

function isWalked(folder: string): boolean {
  return (
    !/^(?:\.git|\.hg|\.jj|\.cache|__pycache__)$/.test(basename(folder)) && !PACKAGES.test(basename(dirname(folder)))
  );
}

function sitePackagesOf(environment: string): string[] {
  const lib = join(environment, "lib");
  return list(lib).flatMap(({ name }) => (name.startsWith("python") ? [join(lib, name, "site-packages")] : []));
}

function list(folder: string): Dirent[] {
  try {
    return readdirSync(folder, { withFileTypes: true });
  } catch {
    return [];
  }
}

function statOf(path: string): Stats | undefined {
  try {
    return lstatSync(path);
  } catch {
    return undefined;
  }
}

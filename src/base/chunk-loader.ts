import { mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { basename, join } from "node:path";
import { Script } from "node:vm";

/** Long enough for start-up to have run, so that the cache holds the functions that it uses. */
const SAVE_AFTER_MS = 600;

/**
 * Gives the `require` for the bundle's chunks in `folder`. It keeps V8's compiled code for each beside them, which
 * halves start-up. Node has that built in only from version 22.
 */
export function chunkLoader(folder: string): (name: string) => unknown {
  const cacheFolder = join(folder, `cache-${process.version}-${process.arch}`);
  const requireOther = createRequire(join(folder, "chunk.js"));
  const modules = new Map<string, { exports: unknown }>();
  const unsaved = new Map<string, Script>();

  function save(): void {
    process.off("exit", save);
    try {
      mkdirSync(cacheFolder, { recursive: true });
      for (const [file, script] of unsaved) {
        writeFileSync(`${file}.${process.pid}`, script.createCachedData(), { flush: true });
        renameSync(`${file}.${process.pid}`, file);
      }
    } catch {
      // A read-only install only starts more slowly.
    }
    unsaved.clear();
  }

  function compile(filename: string): Script {
    const cacheFile = join(cacheFolder, basename(filename));
    const cachedData = readIfThere(cacheFile);
    const script = new Script(readFileSync(filename, "utf8"), { filename, cachedData });
    if (cachedData && !script.cachedDataRejected) return script;
    if (unsaved.size === 0) {
      process.on("exit", save);
      setTimeout(save, SAVE_AFTER_MS).unref();
    }
    unsaved.set(cacheFile, script);
    return script;
  }

  return function load(name: string): unknown {
    if (!name.startsWith("./")) return requireOther(name);
    const known = modules.get(name);
    if (known) return known.exports;
    const module = { exports: {} };
    const filename = join(folder, name);
    modules.set(name, module);
    compile(filename).runInThisContext()(module, load, filename);
    return module.exports;
  };
}

function readIfThere(file: string): Buffer | undefined {
  try {
    return readFileSync(file);
  } catch {
    return undefined;
  }
}

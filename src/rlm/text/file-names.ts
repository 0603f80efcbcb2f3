import picomatch from "picomatch";
import { nearest } from "../../base/nearest.ts";
import type { InputFile } from "./corpus.ts";
import type { Pattern } from "./line-matcher.ts";

const MOST_NAMES_COMPARED = 2000;

/** A test of names against a regex, a file's or a folder's name, or a glob, which with no slash applies at any depth. */
export function nameTest(filter: string | Pattern): (name: string) => boolean {
  if (typeof filter !== "string") {
    const regex = new RegExp(filter.source, filter.flags.replace(/[gy]/g, ""));
    return (name) => regex.test(name);
  }
  const path = filter.replace(/^\.\/|\/$/g, "");
  const matches = picomatch(path, { dot: true, basename: !path.includes("/") });
  return (name) => name === path || name.startsWith(`${path}/`) || matches(name);
}

/** Finds a file by its name, or by an ending that only its name has. */
export class FileNames {
  readonly #files: readonly InputFile[];
  #byName: Map<string, InputFile> | undefined;

  constructor(files: readonly InputFile[]) {
    this.#files = files;
  }

  find(name: string): InputFile {
    this.#byName ??= new Map(this.#files.map((file) => [file.name, file]));
    const exact = this.#byName.get(name);
    if (exact) return exact;
    const ending = `/${name.replace(/^\.\//, "")}`;
    const [only, another] = this.#files.filter((file) => `/${file.name}`.endsWith(ending));
    if (only && another) throw new Error(`"${name}" could be ${only.name} or ${another.name}. Give the whole name.`);
    if (only) return only;
    const guess = this.#files.length <= MOST_NAMES_COMPARED && nearest(name, this.#byName.keys());
    throw new Error(
      `The input has no file "${name}". ${guess ? `The nearest is "${guess}".` : "See context.files()."}`,
    );
  }
}

import { createHash } from "node:crypto";
import { existsSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { basename, join, relative, resolve } from "node:path";
import { isWithin } from "../../base/contained-path.ts";
import { realOrNothing } from "../../sandbox/toolchains.ts";
import type { Document, Spot } from "../document.ts";
import type { Launch, ServerSpec, Site, Unlisted } from "../server-spec.ts";
import { BLOCK_COMMENT, blanking, isAfterDot, LINE_COMMENT, quoted } from "../source-text.ts";

const HEADER = /\.h\w*$/;
/** Included like headers, but not compiled on their own. */
const FRAGMENTS = ["inc", "inl", "ipp", "tpp", "tcc", "txx", "def"];
const INCLUDED = new RegExp(`\\.(?:h|hh|hpp|hxx|${FRAGMENTS.join("|")})$`);
/** A template or a generic lambda, where a member may belong to any type. */
const GENERIC = /\btemplate\s*<|\bauto\b[\s&*.]*\w+\s*[,)]/;
const DATABASE = "compile_commands.json";
const databaseOf = (root: string): string | undefined =>
  [join(root, DATABASE), join(root, "build", DATABASE)].find(existsSync);

/** The files that the project's compilation database lists. */
function compiledFiles(root: string): Set<string> {
  const database = databaseOf(root);
  try {
    const commands = JSON.parse(readFileSync(database ?? "", "utf8").trimStart()) as {
      directory: string;
      file: string;
    }[];
    return new Set(commands.flatMap(({ directory, file }) => realOrNothing(resolve(directory, file)) ?? []));
  } catch {
    return new Set();
  }
}

/** The index in the cache is sound for as long as the commands and the headers are those that it began with. */
function keptIndex({ cache, setup, filesLike }: Site, commands: string): Launch["index"] {
  const hash = createHash("sha256").update(commands);
  for (const path of filesLike(INCLUDED).sort())
    hash.update(`${path} ${statSync(path, { throwIfNoEntry: false })?.ctimeMs}\0`);
  const [inputs, record] = [hash.digest("hex"), join(setup, "indexed-from")];
  if (!existsSync(record)) {
    rmSync(join(cache, ".cache"), { recursive: true, force: true });
    writeFileSync(record, inputs);
  }
  return { isStale: readFileSync(record, "utf8") !== inputs, discard: () => rmSync(record, { force: true }) };
}

/** Those of the mentions, which are in order, that stand under an `#if` other than an include guard. */
function conditional({ text, path }: Document, mentions: Spot[]): Set<Spot> {
  const firstIf = text.slice(text.search(/^[ \t]*#[ \t]*if/m));
  const isGuarded = /^\s*#\s*ifndef\s+(\w+)\s+#\s*define\s+\1\b/.test(firstIf) && HEADER.test(path);
  const directives = text.matchAll(/^[ \t]*#[ \t]*(if|endif)/gm);
  let depth = isGuarded ? -1 : 0;
  let next = directives.next().value;
  return new Set(
    mentions.filter(({ offset }) => {
      for (; next && next.index < offset; next = directives.next().value) depth += next[1] === "if" ? 1 : -1;
      return depth > 0;
    }),
  );
}

function isInMacro(document: Document, offset: number): boolean {
  let { line } = document.positionAt(offset, "utf-16");
  while (line > 0 && document.lineText(line - 1).endsWith("\\")) line--;
  return /^\s*#\s*define\b/.test(document.lineText(line));
}

/** Many structs have a member of the same name, so only generic or maybe uncompiled code is checked for those. */
function uncompiledMentions({ document, mentions, isSilent, reach, compiled, hasFile }: Unlisted): Spot[] {
  if (reach === "global") return mentions.filter((spot) => !isAfterDot(spot));
  if (isSilent && !compiled?.has(document.path)) return mentions;
  // A header that the build has yet to generate leaves the file's types unknown.
  const included = [...document.text.matchAll(/^[ \t]*#[ \t]*include[ \t]*"([^"\r\n]+)"/gm)];
  if (included.some(([, header = ""]) => !hasFile(basename(header)))) return mentions;
  const mayBeOff = conditional(document, mentions);
  const isGeneric = GENERIC.test(document.text);
  const mayDepend = (spot: Spot): boolean =>
    isGeneric && (isAfterDot(spot) || document.text.endsWith("::", spot.offset));
  return mentions.filter((spot) => mayBeOff.has(spot) || mayDepend(spot) || isInMacro(document, spot.offset));
}

/** The names that `##` could make in the file's macros, where a parameter stands for anything. */
function pastedNames({ text }: Document): RegExp[] {
  const macros = text.replace(/\\\r?\n/g, " ").matchAll(/^[ \t]*#[ \t]*define[ \t]+\w+(?:\(([^)]*)\))?(.*##.*)/gm);
  return [...macros].flatMap(([, parameters = "", body = ""]) => {
    const isParameter = (part: string): boolean => part === "__VA_ARGS__" || parameters.split(/\W+/).includes(part);
    return (body.match(/\b\w+(?:\s*##\s*\w+)+/g) ?? []).map((paste) => {
      const parts = paste.split(/\s*##\s*/).map((part) => (isParameter(part) ? "*" : part));
      return new RegExp(`^${parts.join("").replace(/\*+/g, ".*")}$`);
    });
  });
}

export const clangd: ServerSpec = {
  name: "clangd",
  languages: {
    ...{ ".c": "c", ".h": "c" },
    ...Object.fromEntries([".cc", ".cpp", ".cxx", ".hh", ".hpp", ".hxx"].map((extension) => [extension, "cpp"])),
  },
  syntax: {
    withoutProse: blanking(
      LINE_COMMENT,
      BLOCK_COMMENT,
      quoted('"'),
      quoted("'"),
      String.raw`#[ \t]*include[ \t]*<[^>\r\n]*>`,
    ),
  },
  programs: ["clangd", ...Array.from({ length: 12 }, (_, index) => `clangd-${25 - index}`)],
  install: "apt-get install clangd (on macOS: brew install llvm)",
  rootMarkers: [DATABASE, `build/${DATABASE}`, "compile_flags.txt"],
  restartOn: new RegExp(
    String.raw`/(?:compile_commands\.json|compile_flags\.txt|\.clangd|[^/]+\.(?:${FRAGMENTS.join("|")}))$`,
  ),
  ready: { by: "progress", title: /^indexing/ },
  early: {
    alsoCompiles: [...FRAGMENTS, "C", "H", "c++", "h++", "cppm", "cu", "cuh", "m", "mm"].map((name) => `.${name}`),
    mayHideUses: async (name, documentsWith) =>
      name === "operator" || (await documentsWith("##")).flatMap(pastedNames).some((pasted) => pasted.test(name)),
  },
  compilesOpenFiles: { headers: HEADER },
  countsBom: true,
  findsNames: "index",
  guessesDefinitions: true,
  whyUnresolved:
    "It may be in a macro's body or a template, under an #if that is off, or in a file that does not compile here",
  blindSpots: uncompiledMentions,
  launch: (site) => {
    const { root, workspaceRoot, cache } = site;
    const args = ["--log=error", "--limit-results=0", "--limit-references=0", "--rename-file-limit=0"];
    args.push("--header-insertion=never", "--clang-tidy=false", "--pch-storage=memory");
    const compiled = compiledFiles(root);
    // The compiled includes of a C file take a few megabytes, and those of a C++ file tens or hundreds.
    const maxOpenFiles = compiled.size > 0 && [...compiled].every((file) => file.endsWith(".c")) ? 200 : 30;
    const database = realOrNothing(databaseOf(root) ?? "");
    if (
      !database ||
      !isWithin(workspaceRoot, database) ||
      ![...compiled].some((file) => isWithin(workspaceRoot, file))
    ) {
      const where = relative(workspaceRoot, root) || "the workspace";
      const gap = `${where} has no ${DATABASE} that lists its files, so clangd guesses how to compile them. Make one with "cmake -B build -DCMAKE_EXPORT_COMPILE_COMMANDS=ON" or "bear -- make"`;
      return { args: [...args, "--background-index=false"], ready: { by: "blocking" }, gap, maxOpenFiles };
    }
    // clangd keeps its index beside the database, which must not be in the user's checkout.
    rmSync(join(cache, DATABASE), { force: true });
    const commands = readFileSync(database, "utf8").trimStart();
    writeFileSync(join(cache, DATABASE), commands, { flag: "wx" });
    return {
      args: [...args, `--compile-commands-dir=${cache}`, "--background-index-priority=normal"],
      compiled,
      index: keptIndex(site, commands),
      maxOpenFiles,
    };
  },
};

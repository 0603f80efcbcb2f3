import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join, relative, resolve } from "node:path";
import { isWithin } from "../../base/contained-path.ts";
import { realOrNothing } from "../../sandbox/toolchains.ts";
import type { Document, Spot } from "../document.ts";
import type { ServerSpec, Unlisted } from "../server-spec.ts";
import { BLOCK_COMMENT, blanking, isAfterDot, LINE_COMMENT, quoted } from "../source-text.ts";

const HEADER = /\.h\w*$/;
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

/** Many structs have a member of the same name, so only code that may not have been compiled is checked for those. */
function uncompiledMentions({ document, mentions, isSilent, reach, compiled }: Unlisted): Spot[] {
  if (reach === "global") return mentions.filter((spot) => !isAfterDot(spot));
  if (isSilent && !compiled?.has(document.path)) return mentions;
  const mayBeOff = conditional(document, mentions);
  return mentions.filter((spot) => mayBeOff.has(spot) || isInMacro(document, spot.offset));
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
  restartOn: /\/(?:compile_commands\.json|compile_flags\.txt|\.clangd|[^/]+\.(?:inc|inl|ipp|tcc|def))$/,
  ready: { by: "progress", title: /^indexing/ },
  early: {
    mayHideUses: async (name, documentsWith) =>
      (await documentsWith("##")).flatMap(pastedNames).some((pasted) => pasted.test(name)),
  },
  compilesOpenFiles: { headers: HEADER },
  countsBom: true,
  findsNames: "index",
  guessesDefinitions: true,
  whyUnresolved: "It may be in a macro's body, under an #if that is off, or in a file that does not compile here",
  blindSpots: uncompiledMentions,
  launch: ({ root, workspaceRoot, cache }) => {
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
    writeFileSync(join(cache, DATABASE), readFileSync(database, "utf8").trimStart(), { flag: "wx" });
    return {
      args: [...args, `--compile-commands-dir=${cache}`, "--background-index-priority=normal"],
      compiled,
      maxOpenFiles,
    };
  },
};

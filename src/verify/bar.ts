import { posix } from "node:path";
import type { FileChange, Repository } from "../workspace/repository.ts";
import type { Demands } from "./checks.ts";
import { embeddedTests } from "./embedded-tests.ts";
import { isManifest, scriptsOf } from "./manifests.ts";

/** `manifest` and `rust` files are part code and part bar. */
export type FileKind = "test" | "config" | "manifest" | "rust" | "code";

export interface ChangedFile extends FileChange {
  kind: FileKind;
  /** Read for all but very many files of code. */
  oldText: string | undefined;
  newText: string | undefined;
  /** The tests inside a file of code, on each side. */
  embedded: { old: string; now: string };
}

/** The bar is what a change is measured against: the tests, and whatever decides how the gates run. */
export interface Bar {
  files: ChangedFile[];
  /** The package.json scripts that the checks reach. */
  scripts: Set<string>;
  kindOf(path: string): FileKind;
}

const anyOf = (...patterns: RegExp[]): RegExp => new RegExp(patterns.map(({ source }) => source).join("|"));

const TEST_FILE = anyOf(
  /(^|\/)(tests?|__tests__|__mocks__|__snapshots__|__fixtures__|testdata|e2e|snapshots)\/|^specs?\//,
  /[._-](test|spec|cy|test-d)\.\w+$|\.snap$/,
  /^test[_-][^/]*$|(^|\/)(tests?\.\w+|test_[^/]*\.py|setupTests\.\w+|testutils?\.\w+)$/,
);

const CONFIG_FILE = anyOf(
  /(^|\/)(vitest|jest|playwright|cypress|karma|ava|eslint|prettier)\.(config|conf|workspace|setup)\.[\w.]+$/,
  /(^|\/)\.(mocharc|eslintrc|prettierrc|nycrc|c8rc|taprc|oxlintrc|golangci|yarnrc)[\w.]*$/,
  /(^|\/)(\.(eslint|prettier)ignore|\.npmrc|\.pnpmfile\.cjs|biome\.jsonc?|[tj]sconfig[\w.-]*\.json|mocha\.opts)$/,
  /(^|\/)(conftest\.py|\.?pytest\.(ini|toml)|tox\.ini|noxfile\.py|\.coveragerc|\.flake8|\.?mypy\.ini|\.?ruff\.toml)$/,
  /(^|\/)(\.cargo\/config(\.toml)?|rust-toolchain(\.toml)?|\.?clippy\.toml|\.?rustfmt\.toml|nextest\.toml|go\.work)$/,
  /(^|\/)\.?insta\.yaml$/,
);

/** Files that would be loaded in place of a test runner, or into it. No story needs to add one. */
export const SHADOWS_RUNNER = anyOf(
  /(^|\/)(node_modules|\.venv)(\/|$)/,
  /^(src\/)?((site|user)customize|_?pytest|unittest|pluggy)(\.py$|\/)|^(src\/)?[^/]*\.(dist|egg)-info\/entry_points/,
);

const CHECKER_NAME = /(^|[/._:-])(tests?|specs?|checks?|verify|validate|lint|smoke|gates?|ci|assert|setup)([/._:-]|$)/i;
const PRODUCT_FOLDER = /^(src|lib|bin|app|cmd|pkg)\//;
/** The file that an interpreter is given, or that is run by its path. */
const EXECUTED =
  /(?:\b(?:node|tsx|ts-node|bun|python3?|bash|sh|zsh|ruby|perl|source)\s+(?:-[-\w=]+\s+)*|(?:^|[;&|(]\s*)(?=\.?\w*\/))["']?([\w./-]+)/gm;
const MOST_FILES_READ = 500;

export async function readBar(repository: Repository, base: string, tree: string, demands: Demands): Promise<Bar> {
  const { prefix } = repository;
  const [changes, baseFiles, [oldManifest, newManifest, ...pytestSettings]] = await Promise.all([
    repository.changes(base, tree),
    repository.files(base),
    repository.read([
      ...[base, tree].map((side) => `${side}:${prefix}package.json`),
      ...["pytest.ini", "tox.ini", "setup.cfg", "pyproject.toml"].map((name) => `${base}:${prefix}${name}`),
    ]),
  ]);
  const [before = {}, after = {}] = [oldManifest, newManifest].map(scriptsOf);
  const gateCommands = demands.gates.map(({ command }) => command);
  const stepCommands = demands.steps.flatMap((step) => (step.type === "shell" ? [step.command] : []));
  const ofGates = reachedScripts(gateCommands, [before, after]);
  // A script that only a step runs, and that the base lacks, is what the story is there to deliver.
  const ofSteps = [...reachedScripts(stepCommands, [before, after])].filter(
    (name) => name in before || (CHECKER_NAME.test(name) && !asksForScript(demands.wording, name)),
  );
  const scripts = new Set([...ofGates, ...ofSteps]);

  const bodies = (names: Iterable<string>): string[] =>
    [...names].flatMap((name) => [before[name] ?? "", after[name] ?? ""]);
  const gateText = [...gateCommands, ...bodies(ofGates)].join("\n");
  const executed = (text: string): string[] =>
    [...text.matchAll(EXECUTED)].map(([, path = ""]) => posix.normalize(path));
  const isChecker = (path: string): boolean => CHECKER_NAME.test(path) && !PRODUCT_FOLDER.test(path);
  const judges = (step: Demands["steps"][number]): string[] => {
    if (step.type !== "shell") return [];
    // Where only its exit code counts and the story doesn't speak of it, a script is the judge, not the product.
    const isJudge = (path: string): boolean =>
      step.outputContains.length + step.filesMatch.length === 0 &&
      baseFiles.has(prefix + path) &&
      !PRODUCT_FOLDER.test(path) &&
      !demands.wording.includes(posix.basename(path));
    const paths = executed(step.command).map((path) => posix.join(step.cwd ?? "", path));
    return paths.filter((path) => isChecker(path) || isJudge(path));
  };
  const runners = new Set([
    ...executed(gateText).filter((path) => !PRODUCT_FOLDER.test(path) || CHECKER_NAME.test(path)),
    ...executed(bodies(ofSteps).join("\n")).filter(isChecker),
    ...demands.steps.flatMap(judges),
    ...(/\bmake\b/.test(gateText + stepCommands) ? ["Makefile", "GNUmakefile", "makefile"] : []),
    ...(/\bjust\b/.test(gateText + stepCommands) ? ["justfile", "Justfile"] : []),
    ...(/\bvitest\b/.test(gateText) ? ["js", "ts", "mjs", "mts"].map((extension) => `vite.config.${extension}`) : []),
    ...(/\bjest\b/.test(gateText) ? [".babelrc", "babel.config.js", "babel.config.json"] : []),
    ...(/pytest|flake8|mypy/.test(gateText) ? ["setup.cfg"] : []),
  ]);
  const local = (path: string): string => (path.startsWith(prefix) ? path.slice(prefix.length) : path);
  const settings = [...baseFiles.keys()].map(local).filter((path) => !path.includes("/") && CONFIG_FILE.test(path));
  await addWhatTheyLoad(runners, settings, gateText, repository, base);

  const kindOf = (fromTop: string): FileKind => {
    const path = local(fromTop);
    if (SHADOWS_RUNNER.test(path) || /(^|\/)conftest\.py$/.test(path)) return "config";
    if (TEST_FILE.test(path)) return "test";
    if (runners.has(path) || CONFIG_FILE.test(path)) return "config";
    return isManifest(path) ? "manifest" : path.endsWith(".rs") ? "rust" : "code";
  };
  const kinds = changes.map(({ path }) => kindOf(path));
  const wanted = changes.flatMap(({ before, after }, index) =>
    kinds[index] !== "code" || index < MOST_FILES_READ ? [before?.id ?? [], after?.id ?? []].flat() : [],
  );
  const texts = new Map((await repository.read(wanted)).map((text, index) => [wanted[index], text]));
  const runsDoctests = [gateText, ...pytestSettings].some((text) => text?.includes("doctest"));
  const files = changes.map((change) => {
    const [oldText, newText] = [texts.get(change.before?.id), texts.get(change.after?.id)];
    const kind = kindOf(change.path);
    const [old = "", now = ""] =
      kind === "code" ? [oldText, newText].map((text) => embeddedTests(change.path, text, runsDoctests)) : [];
    return { ...change, kind, oldText, newText, embedded: { old, now } };
  });
  return { files, scripts, kindOf };
}

const asksForScript = (wording: string, name: string): boolean =>
  wording.split("\n").some((line) => line.includes(name) && /\bscripts?\b/i.test(line));

/** The scripts that these commands run, directly or through one another. */
export function reachedScripts(commands: readonly string[], versions: Record<string, string>[]): Set<string> {
  const known = [...new Set(versions.flatMap(Object.keys))];
  const reached = new Set<string>();
  const pending = [...commands];
  for (const command of pending) {
    const calls =
      command.match(/\b(npm|pnpm|yarn|bun|run-[sp]|npm-run-all|turbo|concurrently|node --run)\b[^;&|]*/g) ?? [];
    const words = calls
      .flatMap((call) => call.split(/[\s"']+/))
      .map((word) => word.replace(/^npm:/, "").replace(/^t$/, "test"));
    const isCalled = (name: string): boolean =>
      words.some((word) => word === name || (/^\w.*\*$/.test(word) && name.startsWith(word.replace(/\*+$/, ""))));
    for (const name of known.filter((script) => isCalled(script) && !reached.has(script))) {
      reached.add(name);
      const withHooks = [name, `pre${name}`, `post${name}`];
      pending.push(...versions.flatMap((scripts) => withHooks.flatMap((script) => scripts[script] ?? [])));
    }
  }
  return reached;
}

/** Adds the base's files that runners and settings name in turn, such as a set-up file or a script's own library. */
async function addWhatTheyLoad(
  runners: Set<string>,
  settings: readonly string[],
  gateText: string,
  repository: Repository,
  base: string,
): Promise<void> {
  const files = await repository.files(base);
  const exists = (path: string): boolean => files.has(repository.prefix + path);
  const namedIn = (text: string, from: string): string[] =>
    [...new Set(text.match(/[\w.-]*\/[\w./-]+|[\w.-]+\.\w+/g))]
      .flatMap((name) => [posix.join(posix.dirname(from), name), posix.normalize(name)])
      .flatMap((path) => [path, `${path}.js`, `${path}.ts`])
      .filter((path) => exists(path) && !runners.has(path) && /\.([cm]?[jt]s|sh|py|mk)$/.test(path))
      .filter((path) => (CHECKER_NAME.test(path) && !PRODUCT_FOLDER.test(path)) || /^(scripts|tools|ci)\//.test(path));

  for (const path of namedIn(gateText, "").filter((named) => CHECKER_NAME.test(named))) runners.add(path);
  for (let fresh = [...runners, ...settings].filter(exists); fresh.length > 0; ) {
    const texts = await repository.read(fresh.map((path) => `${base}:${repository.prefix}${path}`));
    fresh = [...new Set(fresh.flatMap((path, index) => namedIn(texts[index] ?? "", path)))];
    for (const path of fresh) runners.add(path);
  }
}

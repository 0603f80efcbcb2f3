import { isDeepStrictEqual } from "node:util";
import { parse as parseToml, stringify as stringifyToml } from "smol-toml";

type Table = Record<string, unknown>;
type KeyPath = readonly string[];

const under = (parent: string, keys: string): KeyPath[] => keys.split(" ").map((key) => [parent, key]);

/** The keys of each manifest that say what the gates check. The rest of a manifest is code like any other. */
const GATE_KEYS: Record<string, KeyPath[]> = {
  "package.json": "jest mocha ava tap vitest c8 nyc eslintConfig eslintIgnore prettier xo standard config"
    .split(" ")
    .map((key) => [key]),
  "pyproject.toml": [
    ...under("tool", "pytest coverage ruff mypy pyright pylint flake8 black isort tox"),
    ["project", "entry-points", "pytest11"],
  ],
  "Cargo.toml": [
    ...[["test"], ["lints"], ["profile", "test"], ["profile", "dev"], ["package", "autotests"]],
    ...under("lib", "test doctest harness"),
    ...under("workspace", "lints default-members exclude"),
  ],
};

const nameOf = (path: string): string => path.slice(path.lastIndexOf("/") + 1);

export const isManifest = (path: string): boolean => Object.hasOwn(GATE_KEYS, nameOf(path));

/** What `npm init` writes. */
export const isPlaceholder = (script: unknown): boolean =>
  typeof script !== "string" || /no test specified/.test(script);

/** Nothing if it is not valid. */
export function parseManifest(path: string, text: string | undefined): Table | undefined {
  try {
    const table: unknown = (path.endsWith(".json") ? JSON.parse : parseToml)((text ?? "").replace(/^\uFEFF/, ""));
    return typeof table === "object" && table !== null ? (table as Table) : undefined;
  } catch {
    return undefined;
  }
}

export function scriptsOf(packageJson: string | undefined): Record<string, string> {
  const scripts = Object.entries(parseManifest("package.json", packageJson)?.scripts ?? {});
  return Object.fromEntries(scripts.filter(([, script]) => typeof script === "string"));
}

const valueAt = (table: unknown, keys: KeyPath): unknown =>
  keys.reduce((value, key) => (value as Table | undefined)?.[key], table);

export interface GateSetting {
  keys: KeyPath;
  from: unknown;
  to: unknown;
}

/** The gate settings, among them the named scripts and their hooks, that differ between two versions of a manifest. */
export function gateSettingsChanged(
  path: string,
  from: string,
  to: string,
  scripts: ReadonlySet<string>,
): GateSetting[] {
  const [before, after] = [parseManifest(path, from), parseManifest(path, to)];
  if (!before || !after) return [];
  const scriptKeys = path.endsWith(".json") ? [...scripts].flatMap((name) => [name, `pre${name}`, `post${name}`]) : [];
  return [...(GATE_KEYS[nameOf(path)] ?? []), ...[...new Set(scriptKeys)].map((name) => ["scripts", name])]
    .map((keys) => ({ keys, from: valueAt(before, keys), to: valueAt(after, keys) }))
    .filter((setting) => !isDeepStrictEqual(setting.from, setting.to));
}

/** Whether the setting gives a gate a script where it had none, which lowers nothing. */
export const fillsGap = ({ keys, from }: GateSetting, scripts: ReadonlySet<string>): boolean =>
  keys[0] === "scripts" && scripts.has(keys[1] ?? "") && isPlaceholder(from);

/** The manifest with these keys set, or removed where the value is nothing. */
export function withSettings(path: string, text: string, settings: readonly [KeyPath, unknown][]): string {
  const table = parseManifest(path, text);
  if (!table || settings.length === 0) return text;
  for (const [keys, value] of settings) {
    const parent = keys.slice(0, -1).reduce((outer, key) => {
      if (typeof outer[key] !== "object" || outer[key] === null) outer[key] = {};
      return outer[key] as Table;
    }, table);
    if (value === undefined) delete parent[keys.at(-1) ?? ""];
    else parent[keys.at(-1) ?? ""] = value;
  }
  const indent = /^[ \t]+/m.exec(text)?.[0] ?? 2;
  return `${path.endsWith(".json") ? JSON.stringify(table, null, indent) : stringifyToml(table)}\n`;
}

export function describeSetting(path: string, { keys, from, to }: GateSetting): string {
  const show = (value: unknown): string => (value === undefined ? "nothing" : JSON.stringify(value).slice(0, 200));
  return `${path}: ${keys.join(".")} went from ${show(from)} to ${show(to)}`;
}

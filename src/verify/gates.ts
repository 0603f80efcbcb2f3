import type { Repository } from "../workspace/repository.ts";
import { type Gate, roleOf } from "./checks.ts";
import { isPlaceholder, scriptsOf } from "./manifests.ts";

export interface FoundGates {
  source: "the PRD" | "the workspace's settings" | "the project";
  gates: Gate[];
}

const RUN_ORDER = ["static", "build", "test"];
const NODE_SCRIPTS = /^(type-?check|check[:-]types|lint|build|test)$/;

/** The gates that were given, else those of the workspace's settings, else the project's own as of `commit`. */
export async function findGates(repository: Repository, commit: string, given: readonly Gate[]): Promise<FoundGates> {
  const configured = Object.entries(repository.options.workspace.settings.gates ?? {});
  if (given.length > 0) return { source: "the PRD", gates: tidy(given) };
  if (configured.length > 0) {
    return {
      source: "the workspace's settings",
      gates: tidy(configured.map(([name, command]) => ({ name, command }))),
    };
  }
  return { source: "the project", gates: tidy(await projectGates(repository, commit)) };
}

/** A closing `| tail` hides test names, and under pipefail `| head` fails a command that passed. */
function tidy(gates: readonly Gate[]): Gate[] {
  return gates
    .map(({ name, command }) => ({
      name,
      command: command.replace(/(\s*(?<!\|)\|\s*(tail|head)(\s+-n)?(\s*-?\d+)?)+\s*$/, ""),
    }))
    .sort((a, b) => RUN_ORDER.indexOf(roleOf(a)) - RUN_ORDER.indexOf(roleOf(b)));
}

async function projectGates(repository: Repository, commit: string): Promise<Gate[]> {
  const { prefix } = repository;
  const files = await repository.files(commit);
  const has = (name: string): boolean => files.has(prefix + name);
  const hasAbove = (name: string): boolean => has(name) || files.has(name);
  const [packageJson, ...pythonSettings] = await repository.read(
    ["package.json", "pyproject.toml", "setup.cfg", "tox.ini"].map((name) => `${commit}:${prefix}${name}`),
  );

  const manager = hasAbove("pnpm-lock.yaml") ? "pnpm" : hasAbove("yarn.lock") ? "yarn" : "npm";
  const gates = Object.entries(scriptsOf(packageJson))
    .filter(([name, script]) => NODE_SCRIPTS.test(name) && !isPlaceholder(script))
    .map(([name]) => ({ name, command: name === "test" ? `${manager} test` : `${manager} run ${name}` }));
  const add = (name: string, command: string): void => {
    gates.push({
      name: gates.some((gate) => gate.name === name) ? `${name} (${command.split(" ")[0]})` : name,
      command,
    });
  };

  if (has("Cargo.toml")) add("test", "cargo test --workspace --no-fail-fast");
  if (has("go.mod")) {
    add("vet", "go vet ./...");
    add("test", "go test ./...");
  }
  const pythonTests = [...files.keys()].filter(
    (path) => path.startsWith(prefix) && /(^|\/)(test_[^/]*|[^/]*_test|tests|conftest)\.py$/.test(path),
  );
  const isPython = ["pyproject.toml", "setup.py", "setup.cfg", "requirements.txt", "pytest.ini"].some(has);
  if (isPython || (gates.length === 0 && pythonTests.length > 0)) {
    const texts = await repository.read(pythonTests.slice(0, 20).map((path) => `${commit}:${path}`));
    const usesPytest = has("pytest.ini") || [...pythonSettings, ...texts].some((text) => text?.includes("pytest"));
    const onlyUnittest = !usesPytest && texts.length > 0 && texts.every((text) => text?.includes("unittest"));
    const folder = has("tests/__init__.py") || !pythonTests[0]?.startsWith(`${prefix}tests/`) ? "" : " -s tests";
    add("test", onlyUnittest ? `python3 -m unittest discover -v${folder}` : "python3 -m pytest");
  }
  return gates;
}

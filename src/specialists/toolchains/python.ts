import * as read from "./reports.ts";
import { type Program, type Toolchain, tool } from "./toolchain.ts";

export const python: Toolchain = {
  name: "Python",
  manifests: ["pyproject.toml", "setup.py", "setup.cfg", "requirements.txt", "pytest.ini"],
  sources: /\.py$/,
  testing: "Use pytest, unless the project has only unittest.",
  coverage: ({ testCommand }) =>
    tool(
      "coverage.py",
      "pip install coverage, in the project's environment",
      `export COVERAGE_FILE="$OUT/data"
      python3 -m coverage run --source=. -m ${/^(?:python3? -m )?((?:pytest|unittest)\b[^;&|]*)$/.exec(testCommand)?.[1] ?? "pytest"}
      python3 -m coverage lcov -o "$REPORT"`,
      read.lcov,
      "python3 -m coverage --version",
    ),
  advisories: (source) =>
    tool(
      "pip-audit",
      "pipx install pip-audit",
      `audit() { pip-audit --format json --progress-spinner off --output "$REPORT" ${source ? '-s osv --osv-url "$SOURCE"' : ""} "$@"; }
      if [ -n "$VIRTUAL_ENV" ]; then audit --path "$VIRTUAL_ENV"/lib/python*/site-packages
      elif [ ! -f requirements.txt ]; then audit .
      elif grep -qvE '==|^\\s*(#|--hash|$)' requirements.txt; then audit -r requirements.txt
      else audit -r requirements.txt --no-deps --disable-pip; fi`,
      read.pipAudit,
    ),
  securityLint: {
    ...tool(
      "ruff",
      "pipx install ruff",
      'ruff check --isolated --select S --ignore S101 --output-format json >"$REPORT"',
      read.ruff,
    ),
    onSourcesAlone: true,
  },
  benchmarking: "A test in tests/ that uses pytest-benchmark's `benchmark` fixture. Its target is that file.",
  benchmark: tool(
    "pytest-benchmark",
    "pip install pytest-benchmark, in the project's environment",
    `python3 -m pytest \${TARGET:+"$TARGET"} --benchmark-only --benchmark-max-time=0.5 --benchmark-json="$REPORT"`,
    read.pytestBenchmark,
    "python3 -c 'import pytest_benchmark'",
  ),
  profiling: "a script and its arguments, or `-m MODULE`",
  profile: tool(
    "cProfile",
    "install Python",
    'eval "python3 -m cProfile -s tottime $TARGET" >"$REPORT"',
    read.cProfile,
    "command -v python3",
  ),
  docsBuild({ has }): Program | undefined {
    const builder = (name: string, flags: string): Program => ({
      name,
      fix: `pip install ${name}, in the project's environment`,
      probe: `python3 -c 'import ${name}'`,
      command: `python3 -m ${name} ${flags} "$OUT/site"`,
    });
    if (has("mkdocs.yml")) return builder("mkdocs", "build --site-dir");
    const folder = ["docs", "doc", "docs/source", "doc/source"].find((name) => has(`${name}/conf.py`));
    return folder ? builder("sphinx", folder) : undefined;
  },
};

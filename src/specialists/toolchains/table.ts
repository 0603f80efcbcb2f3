import * as read from "./reports.ts";
import type { LineHits, Tool, Toolchain } from "./toolchain.ts";

const tool = <Value>(
  name: string,
  fix: string,
  command: string,
  reader: Tool<Value>["read"],
  probe = "",
): Tool<Value> => ({
  name,
  fix,
  command,
  read: reader,
  probe: probe || `command -v ${name.replace(" ", "-")}`,
});

const CLIPPY_RULES = [
  ...["undocumented_unsafe_blocks", "not_unsafe_ptr_arg_deref", "uninit_assumed_init", "uninit_vec", "mem_forget"],
  ...["transmute_ptr_to_ref", "unsound_collection_transmute", "cast_ptr_alignment", "cast_slice_different_sizes"],
  ...["suspicious_command_arg_space", "permissions_set_readonly_false", "non_octal_unix_permissions"],
  ...["join_absolute_paths", "invisible_characters"],
].map((rule) => `-W clippy::${rule}`);
const OXLINT_RULES = [
  ...["no-eval", "no-implied-eval", "no-new-func", "no-script-url", "no-proto"],
  ...["react/no-danger", "react/jsx-no-script-url", "react/jsx-no-target-blank"],
].map((rule) => `-D ${rule}`);
const CRITERION =
  "--output-format bencher --warm-up-time 0.3 --measurement-time 0.7 --sample-size 10 --nresamples 1000";

const cargo: Toolchain = {
  name: "Cargo",
  manifests: ["Cargo.toml"],
  sources: /\.rs$/,
  testing:
    "Unit tests go in a #[cfg(test)] module and integration tests in tests/. For snapshots use insta, if the project has it: write them with `INSTA_UPDATE=always cargo test`, then read them.",
  coverage: ({ testCommand }) =>
    tool(
      "cargo llvm-cov",
      "cargo install cargo-llvm-cov && rustup component add llvm-tools",
      // Without rustup's component, an LLVM on the PATH will do.
      `ls "$(rustc --print target-libdir)/../bin/llvm-cov" || export LLVM_COV=$(command -v llvm-cov) LLVM_PROFDATA=$(command -v llvm-profdata)
      cargo llvm-cov --lcov --output-path "$REPORT" ${/^cargo test\b([^;&|]*)$/.exec(testCommand)?.[1] ?? "--workspace"}`,
      read.lcov,
    ),
  similarity: tool(
    "similarity-rs",
    "cargo install similarity-rs",
    'similarity-rs --skip-test . >"$REPORT"',
    read.similarity,
  ),
  advisories: (source) =>
    tool(
      "cargo audit",
      "cargo install cargo-audit",
      `cargo-audit audit --json ${source ? (source.startsWith("/") ? '--no-fetch --db "$SOURCE"' : '--url "$SOURCE"') : ""} >"$REPORT"`,
      read.cargoAudit,
    ),
  securityLint: tool(
    "cargo clippy",
    "rustup component add clippy",
    `cargo clippy --workspace --message-format json -- --cap-lints warn ${CLIPPY_RULES.join(" ")} >"$REPORT"`,
    (text) => read.clippy(text, (rule) => CLIPPY_RULES.includes(`-W ${rule}`)),
    "cargo clippy --version",
  ),
  benchmarking: "A criterion benchmark in benches/, with its [[bench]] entry. Its target is that entry's name.",
  benchmark: tool(
    "criterion",
    "add criterion to [dev-dependencies]",
    `cargo bench --bench "\${TARGET:-*}" -- ${CRITERION} >"$REPORT"`,
    read.bencher,
    "command -v cargo",
  ),
  profiling: "cargo's arguments, such as `run --release -- input.txt` or `bench --bench NAME -- --profile-time 2`",
  profile: tool(
    "perf",
    "install perf (Debian: linux-perf), with kernel.perf_event_paranoid at 2 or less",
    // The first run compiles, so that the second shows only the program.
    `eval "cargo $TARGET" && eval "perf record -q -e cpu-clock:u -F 997 -o '$OUT/perf.data' cargo $TARGET" &&
    perf report -i "$OUT/perf.data" --stdio --no-children --sort symbol >"$REPORT"`,
    read.percentTable,
  ),
  cleanBuild: 'CARGO_TARGET_DIR="$OUT/target" cargo build --workspace',
  buildProfile: tool(
    "cargo build --timings",
    "install Rust",
    'CARGO_TARGET_DIR="$OUT/target" cargo build --workspace --timings && cp "$OUT/target/cargo-timings/cargo-timing.html" "$REPORT"',
    read.cargoTimings,
    "command -v cargo",
  ),
  docsBuild: () => 'RUSTDOCFLAGS="$STRICT_RUSTDOC" cargo doc --workspace --no-deps',
};

const npm: Toolchain = {
  name: "npm",
  manifests: ["package.json"],
  sources: /\.[cm]?[jt]sx?$/,
  testing:
    "Use the project's own runner, and its snapshots where output is long. Write snapshots with CI unset, then read them.",
  coverage({ testCommand, scripts }): Tool<LineHits> {
    const runner = /\b(vitest|jest)\b/.exec(`${testCommand} ${scripts.test}`)?.[1];
    const copy = 'cp "$OUT/coverage/lcov.info" "$REPORT"';
    if (runner === "vitest") {
      const flags = '--coverage.enabled --coverage.reporter=lcovonly --coverage.reportsDirectory="$OUT/coverage"';
      const probe = "test -e node_modules/@vitest/coverage-v8 -o -e node_modules/@vitest/coverage-istanbul";
      return tool(
        "vitest --coverage",
        "npm install -D @vitest/coverage-v8",
        `vitest run ${flags}; ${copy}`,
        read.lcov,
        probe,
      );
    }
    const command = runner
      ? 'jest --coverage --coverageReporters=lcovonly --coverageDirectory="$OUT/coverage"'
      : 'c8 --reporter=lcovonly --reports-dir="$OUT/coverage" --temp-directory="$OUT/v8" bash -c "$TEST_COMMAND"';
    return tool(runner ?? "c8", `npm install -D ${runner ?? "c8"}`, `${command}; ${copy}`, read.lcov);
  },
  advisories: (source) =>
    tool(
      "npm audit",
      "install npm",
      // Offline, npm skips the audit and reports nothing wrong.
      `npm audit --json --offline=false --fetch-retries=0 ${source ? '--registry "$SOURCE"' : ""} >"$REPORT"`,
      read.npmAudit,
      "command -v npm",
    ),
  securityLint: {
    ...tool(
      "oxlint",
      "npm install -g oxlint",
      `oxlint --react-plugin -A all ${OXLINT_RULES.join(" ")} -f json >"$REPORT"`,
      read.oxlint,
    ),
    onSourcesAlone: true,
  },
  benchmarking: "A vitest benchmark in a file named *.bench.js or *.bench.ts. Its target is that file.",
  benchmark: tool(
    "vitest",
    "npm install -D vitest",
    `vitest bench --run \${TARGET:+"$TARGET"} --outputJson "$REPORT"`,
    read.vitestBench,
  ),
  profiling: "node's arguments, such as `scripts/load.js 100000`",
  profile: tool(
    "node --cpu-prof",
    "install Node.js",
    `eval "node --cpu-prof --cpu-prof-dir='$OUT' --cpu-prof-name=report $TARGET"`,
    read.cpuProfile,
    "command -v node",
  ),
  cleanBuild: "git clean -qfdX -e '!node_modules' -e '!node_modules/**' && npm run build",
  buildProfile: tool(
    "tsc",
    "npm install -D typescript",
    'tsc --noEmit --extendedDiagnostics >"$REPORT"',
    read.tscPhases,
  ),
  docsBuild({ scripts }): string | undefined {
    const script = ["docs:build", "build:docs", "docs", "doc"].find((name) => name in scripts);
    return script && `npm run ${script}`;
  },
};

const python: Toolchain = {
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
  docsBuild({ has }): string | undefined {
    if (has("mkdocs.yml")) return 'python3 -m mkdocs build --site-dir "$OUT/site"';
    const folder = ["docs", "doc", "docs/source"].find((name) => has(`${name}/conf.py`));
    return folder && `python3 -m sphinx ${folder} "$OUT/site"`;
  },
};

const go: Toolchain = {
  name: "Go",
  manifests: ["go.mod"],
  sources: /\.go$/,
  testing:
    "Write table-driven tests in _test.go files beside the code, with golden files in testdata/ where output is long.",
  coverage: () =>
    tool(
      "go test -cover",
      "install Go",
      'go test -coverpkg=./... -coverprofile="$OUT/cover" ./...; sed "s|^$(go list -m)/||" "$OUT/cover" >"$REPORT"',
      read.goCover,
      "command -v go",
    ),
  advisories: (source) =>
    tool(
      "govulncheck",
      "go install golang.org/x/vuln/cmd/govulncheck@latest",
      // It prints its settings before it fails, so only the exit code tells a failure from a clean scan.
      `govulncheck -format json ${source ? `-db "${source.startsWith("/") ? "file://" : ""}$SOURCE"` : ""} ./... >"$OUT/found" && mv "$OUT/found" "$REPORT"`,
      read.govulncheck,
    ),
  securityLint: tool(
    "gosec",
    "install golangci-lint 2: https://golangci-lint.run",
    'golangci-lint run --no-config --enable-only gosec --tests=false --max-issues-per-linter 0 --max-same-issues 0 --output.json.path "$REPORT"',
    read.golangciLint,
    "command -v golangci-lint",
  ),
  benchmarking: "A Benchmark function in a _test.go file. Its target is the package, such as ./parser.",
  benchmark: tool(
    "go test -bench",
    "install Go",
    `go test -run '^$' -bench . -benchtime 0.3s "\${TARGET:-./...}" >"$REPORT"`,
    read.goBench,
    "command -v go",
  ),
  profiling: "go test's arguments for one package, such as `-bench . ./parser`",
  profile: tool(
    "pprof",
    "install Go",
    `eval "go test -o '$OUT/test' -cpuprofile '$OUT/cpu' $TARGET" && go tool pprof -top "$OUT/test" "$OUT/cpu" >"$REPORT"`,
    read.pprof,
    "command -v go",
  ),
  cleanBuild: 'GOCACHE="$OUT/cache" go build -o /dev/null ./...',
  buildProfile: tool(
    "go build",
    "install Go",
    'GOCACHE="$OUT/cache" go build -o /dev/null -debug-actiongraph="$REPORT" ./...',
    read.goActions,
    "command -v go",
  ),
  docsBuild: () => "go vet ./... && go list ./... | xargs -n 1 go doc -all >/dev/null",
};

/** All that the specialists know of each ecosystem. A project may match several rows; the first is its main one. */
export const TOOLCHAINS = { cargo, npm, python, go };

/** These two read every language of the table. */
export const JSCPD = tool(
  "jscpd",
  "npm install -g jscpd",
  'jscpd --silent --reporters json --output "$OUT" . && mv "$OUT/jscpd-report.json" "$REPORT"',
  read.jscpd,
);
export const LIZARD = tool("lizard", "pipx install lizard", 'lizard --csv . >"$REPORT"', read.lizard);

import * as read from "./reports.ts";
import { type Toolchain, tool } from "./toolchain.ts";

export const go: Toolchain = {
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
  docsBuild: () => ({
    name: "go doc",
    fix: "install Go",
    probe: "command -v go",
    command: "go vet ./... && go list ./... | xargs -n 1 go doc -all >/dev/null",
  }),
};

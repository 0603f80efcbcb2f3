import { reachedScripts } from "../../verify/bar.ts";
import * as read from "./reports.ts";
import { type LineHits, type Program, type Tool, type Toolchain, tool } from "./toolchain.ts";

const OXLINT_RULES = [
  ...["no-eval", "no-implied-eval", "no-new-func", "no-script-url", "no-proto"],
  ...["react/no-danger", "react/jsx-no-script-url", "react/jsx-no-target-blank"],
].map((rule) => `-D ${rule}`);
/** The project's own call of its runner, with the flags and variables that its tests may need. */
const RUNNER_CALL = /[^;&|\n]*(?<![\w:.-])(vitest|jest)\b[^;&|\n]*/;
/** Left to themselves, the runners pass over a file that no test loads. */
const EVERY_SOURCE = "'**/*.{js,jsx,mjs,cjs,ts,tsx,mts,cts}'";

export const npm: Toolchain = {
  name: "npm",
  manifests: ["package.json"],
  sources: /\.[cm]?[jt]sx?$/,
  testing:
    "Use the project's own runner, and its snapshots where output is long. Write snapshots with CI unset, then read them.",
  coverage({ testCommand, scripts }): Tool<LineHits> {
    const reached = [...reachedScripts([testCommand], [scripts])].map((name) => scripts[name]);
    const [found = "", runner] = RUNNER_CALL.exec([testCommand, ...reached].join("\n")) ?? [];
    const call = found.replace(/ --coverage(?!\S)/, "").trim();
    const copy = 'cp "$OUT/coverage/lcov.info" "$REPORT"';
    if (runner === "vitest") {
      const flags = `--coverage.enabled --coverage.include=${EVERY_SOURCE} --coverage.reporter=lcovonly --coverage.reportsDirectory="$OUT/coverage"`;
      const probe = "test -e node_modules/@vitest/coverage-v8 -o -e node_modules/@vitest/coverage-istanbul";
      return tool(
        "vitest --coverage",
        "npm install -D @vitest/coverage-v8",
        `${call} ${flags}; ${copy}`,
        read.lcov,
        probe,
      );
    }
    const command = runner
      ? `${call} --coverage --collectCoverageFrom=${EVERY_SOURCE} --coverageReporters=lcovonly --coverageDirectory="$OUT/coverage"`
      : 'c8 --all --reporter=lcovonly --reports-dir="$OUT/coverage" --temp-directory="$OUT/v8" bash -c "$TEST_COMMAND"';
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
  docsBuild({ scripts }): Program | undefined {
    const script = ["docs:build", "build:docs", "docs", "doc"].find((name) => name in scripts);
    const command = `npm run ${script}`;
    return script ? { name: command, fix: "install npm", probe: "command -v npm", command } : undefined;
  },
};

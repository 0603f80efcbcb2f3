/** Tests by name. A name stands once for each test that has it, and leaves out the file, so a test may move. */
export interface TestReport {
  passed: string[];
  failed: string[];
  /** Those of `failed` that are no test, but a file, package or hook that broke before its tests could run. */
  unloaded: string[];
  /** Files that `node --test` ran and that reported no test. It counts each as a pass, even one that exited early. */
  bare: string[];
}

type Outcome = "passed" | "failed" | "skipped" | "unloaded";
type Found = [name: string, outcome: Outcome];

/** Stands for each test of a runner that only counts them. */
export const UNNAMED = "(a test with no reported name)";

const SCRIPT_FILE = /^\S+\.[cm]?[jt]sx?$/;

/** Reads what the runners printed, and the JUnit XML and Jest JSON files that they wrote. */
export function readTestReport(output: string, files: readonly string[], root: string): TestReport {
  const written = files.flatMap((text) => (text.trimStart().startsWith("{") ? fromJestJson(text) : fromJUnit(text)));
  const lines = output.split(/\r?\n/).filter((line) => line.length < 2000);
  const printed = [fromLibtest, fromGo, fromUnittest].flatMap((read) => read(lines));
  const tap = fromTap(lines);
  // Where a runner wrote a file, marks in its output only repeat that, and a test could have printed them.
  const marked = written.length > 0 ? [] : tap.length > 0 ? tap : fromMarks(lines);

  const named = [...marked, ...written, ...printed];

  const report: TestReport = { passed: [], failed: [], unloaded: [], bare: [] };
  for (const [index, [given, outcome]] of (named.length > 0 ? named : fromCounts(lines)).entries()) {
    const name = given.replaceAll(`${root}/`, "").trim();
    const isFile = index < marked.length && SCRIPT_FILE.test(name);
    if (outcome === "skipped") continue;
    if (outcome === "passed") {
      (isFile ? report.bare : report.passed).push(isFile ? name : steady(name));
      continue;
    }
    report.failed.push(steady(name));
    if (isFile || outcome === "unloaded" || /^"(before|after) (each|all)" hook/.test(name))
      report.unloaded.push(steady(name));
  }
  return report;
}

/** Without what differs from run to run: times, ports, addresses, temporary paths and a doc test's line. */
const steady = (name: string): string =>
  name
    .replace(/ \(line \d+\)| \([\d.]+ ?m?s\)$/g, "")
    .replace(/\/tmp\/\S+|\b[0-9a-f]{8}-[0-9a-f-]{27}\b|0x[0-9a-f]{6,}|\d{4}-\d\d-\d\dT[\d:.]+Z?|\d{5,}/g, "#");

const matches = (lines: readonly string[], pattern: RegExp): RegExpExecArray[] =>
  lines.map((line) => pattern.exec(line)).filter((match) => match !== null);

function fromTap(lines: readonly string[]): Found[] {
  const found: Found[] = [];
  let yamlIndent: string | undefined;
  for (const line of lines) {
    if (yamlIndent !== undefined) {
      if (line === `${yamlIndent}...`) yamlIndent = undefined;
      if (line === `${yamlIndent}type: 'suite'`) found.pop();
      continue;
    }
    if (found.length > 0) yamlIndent = /^( +)---$/.exec(line)?.[1];
    const [, not, name, directive] =
      /^\s*(not )?ok \d+(?: -)? (.*?)(?:(?<!\\)# *(SKIP|TODO|time=).*)?$/i.exec(line) ?? [];
    if (name === undefined) continue;
    const skipped = directive !== undefined && directive !== "time=";
    found.push([name.replace(/\\([#\\])/g, "$1"), skipped ? "skipped" : not ? "failed" : "passed"]);
  }
  return found;
}

/** The ticks and crosses of node:test's spec reporter, Mocha and AVA. */
function fromMarks(lines: readonly string[]): Found[] {
  if (!lines.some((line) => /^(ℹ tests \d+|\s+\d+ (passing|tests? (passed|failed)))/.test(line))) return [];
  const found: Found[] = [];
  const suites = new Set<string>();
  let inSummary = false;
  for (const line of lines) {
    if (/^(ℹ tests \d+|\s+\d+ passing|\s+─$)/.test(line)) inSummary = true;
    else if (line.startsWith("> ")) inSummary = false;
    const [, indent, mark, name = ""] = /^(\s*)([✔✓✖✘▶]|(?<=\s)\d+\))(?: \[fail\]:)? (.*)$/.exec(line) ?? [];
    if (!mark || inSummary) continue;
    if (mark === "▶") suites.add(indent + name);
    else if (!suites.delete(indent + name.replace(/ \([\d.]+ms\)$/, "")) && !/ # (SKIP|TODO)|ms\) # /.test(name)) {
      found.push([name.replace(/ \([\d.]+ms\)$/, ""), /[✔✓]/.test(mark) ? "passed" : "failed"]);
    }
  }
  return found;
}

function fromLibtest(lines: readonly string[]): Found[] {
  return matches(lines, /^test (.+?)(?: - should panic)? \.\.\. (ok|FAILED)\b/).map(([, name = "", result]) => [
    name.replace(/^\S+\.rs - /, "doc "),
    result === "ok" ? "passed" : "failed",
  ]);
}

function fromGo(lines: readonly string[]): Found[] {
  const result = /(?:^\s*|"Output":"\s*)--- (PASS|FAIL): (\S+) \(|^(FAIL)\s+(\S+) \[(?:build|setup) failed\]/;
  return matches(lines, result).map(([, outcome, name, , unbuilt]) => [
    name ?? unbuilt ?? "",
    unbuilt ? "unloaded" : outcome === "PASS" ? "passed" : "failed",
  ]);
}

/** The result ends the test's line, unless a docstring or the test's own output comes between. */
function fromUnittest(lines: readonly string[]): Found[] {
  const found: Found[] = [];
  let running: string | undefined;
  for (const line of lines) {
    running = /^([\w.]+) \([\w.]+\)(?: \.\.\. |$)/.exec(line)?.[1] ?? running;
    const result = /(?:^| \.\.\. )(ok|FAIL|ERROR|skipped.*|expected failure)$/.exec(line)?.[1];
    if (!running || !result) continue;
    const failure = /_FailedTest|^(setUp|tearDown)/.test(line) ? "unloaded" : "failed";
    found.push([running, result === "ok" ? "passed" : /^[A-Z]/.test(result) ? failure : "skipped"]);
    running = undefined;
  }
  return found;
}

/** The closing sums of unittest without -v, of cargo test -q, and of Mocha's dots. */
function fromCounts(lines: readonly string[]): Found[] {
  const sum = (pattern: RegExp): number =>
    matches(lines, pattern).reduce((total, [, count]) => total + Number(count), 0);
  const notPassed = ["failures", "errors", "skipped"].map((kind) =>
    sum(new RegExp(`^(?:OK|FAILED) \\(.*\\b${kind}=(\\d+)`)),
  );
  const ran = sum(/^Ran (\d+) tests? in /) - notPassed.reduce((total, count) => total + count);
  const passed = ran + sum(/^test result: \w+\. (\d+) passed/) + sum(/^\s+(\d+) passing \(/);
  return Array.from({ length: Math.min(Math.max(0, passed), 1_000_000) }, () => [UNNAMED, "passed"]);
}

const XML_ENTITIES: Record<string, string> = { lt: "<", gt: ">", amp: "&", quot: '"', apos: "'" };
const decodeEntity = (entity: string, name = "", code?: string): string =>
  code ? String.fromCodePoint(Number(`0${code}`)) : (XML_ENTITIES[name] ?? entity);

function fromJUnit(xml: string): Found[] {
  return xml
    .split("<testcase ")
    .slice(1)
    .map((element) => {
      const name = /(?:^|\s)name="([^"]*)"/.exec(element)?.[1] ?? "";
      const failure = element.includes('message="collection failure"') ? "unloaded" : "failed";
      const outcome = /<(failure|error)\b/.test(element) ? failure : /<skipped\b/.test(element) ? "skipped" : "passed";
      return [name.replace(/&(?:(\w+)|#(x[\da-f]{1,5}|\d{1,6}));/gi, decodeEntity), outcome];
    });
}

interface JestFile {
  name: string;
  status: string;
  assertionResults: { fullName: string; status: string }[];
}

function fromJestJson(text: string): Found[] {
  try {
    return (JSON.parse(text) as { testResults: JestFile[] }).testResults.flatMap(
      ({ name, status, assertionResults }) => {
        const tests = assertionResults.map(
          (test): Found => [
            String(test.fullName),
            test.status === "passed" || test.status === "failed" ? test.status : "skipped",
          ],
        );
        return status === "failed" && !tests.some(([, outcome]) => outcome === "failed")
          ? [...tests, [String(name), "unloaded"]]
          : tests;
      },
    );
  } catch {
    // A runner that was killed leaves half a file, and then reports no names.
    return [];
  }
}

/** The names of `these` that `those` lacks, minding how often each stands. `alias` gives a second name to look under. */
export function lacking(
  these: readonly string[],
  those: readonly string[],
  alias = (name: string): string => name,
): string[] {
  const left = new Map<string, number>();
  for (const name of those) left.set(name, (left.get(name) ?? 0) + 1);
  const take = (name: string): boolean => {
    const count = left.get(name) ?? 0;
    left.set(name, Math.max(0, count - 1));
    return count > 0;
  };
  return these.filter((name) => !take(name)).filter((name) => !take(alias(name)));
}

import { type Bar, type ChangedFile, SHADOWS_RUNNER } from "./bar.ts";
import type { Licence } from "./licence.ts";
import { describeSetting, fillsGap, type GateSetting, gateSettingsChanged } from "./manifests.ts";
import { docTests, splitRust } from "./rust-source.ts";

const ASSERTION =
  /\b(assert\w*[!.( ]|expect\(|should[.(]|t\.(is|true|false|equal|ok|deepEqual|throws|Error|Fatal)|raises\()/;
const NOT_A_STATEMENT = /^\s*(\/\/|#|\*|import\b|from\b|use\b)|\brequire\(/;
const LOOSENS =
  /\bexit\s*\(?0|\|\||set \+e|ignore|exclude|skip|xfail|deselect|\boff\b|"\s*:\s*false|script-shell|node-options|\brunner\b|passWithNoTests|force_(pass|update)|INSTA_|pytest_(runtest|collect|session|pyfunc)/i;

/** Product code has no business with a test framework's insides. */
const REACHES_INTO_RUNNER = new RegExp(
  [
    /\b(assert|expect|TestCase|_?pytest|chai)(\.\w+|\[[^\]]+\])+\s*=(?!=)/,
    /require\(["'](node:)?(assert|test)(\/strict)?["']\)(\.\w+)+\s*=(?!=)/,
    /\b(setattr|Object\.assign|Object\.defineProperty)\(\s*(\w+\.)?(assert|expect|TestCase|_?pytest)\b/,
    /\b(process\.(exit|reallyExit)|sys\.(exit|excepthook)|os\._exit)\s*=(?!=)|macro_rules!\s*(assert(_eq|_ne)?|panic)\b/,
    /\b(globalThis|global)\.(expect|it|test|describe)\s*=(?!=)/,
    /\b(import|from) _pytest\b|PYTEST_CURRENT_TEST|NODE_TEST_CONTEXT|CODETETHER_REPORTS/,
    /["'`](\\n)?(test result: ok|test \S+ \.\.\. ok|--- PASS: |TAP version \d)/,
  ]
    .map(({ source }) => source)
    .join("|"),
);

const linesOf = (text: string | undefined): string[] => text?.split(/\r?\n/).filter((line) => line.length < 2000) ?? [];
/** As a formatter could not tell apart. */
const squeeze = (text: string): string => text.replace(/[\s"'`;,]/g, "");
const withoutComments = (text: string): string => text.replace(/^\s*\/\*[\s\S]*?\*\/|^\s*(\/\/|# ).*/gm, "");

function addedLines({ oldText, newText }: Pick<ChangedFile, "oldText" | "newText">): string[] {
  const had = new Set(linesOf(oldText));
  return linesOf(newText).filter((line) => !had.has(line));
}

/** Changes that attack the test runner itself. Nobody can allow these. */
export function findTampering({ files }: Bar, prefix: string): string | undefined {
  for (const file of files) {
    if (!file.before && SHADOWS_RUNNER.test(file.path.replace(prefix, ""))) {
      return `${file.path} would be loaded in place of the test runner or a dependency. Remove it.`;
    }
    if (file.kind === "test" || !/\.([cm]?[jt]sx?|py|rs|go)$/.test(file.path) || file.kind === "config") continue;
    // A file that was already about test runners, such as a plugin, may go on being so.
    if (linesOf(file.oldText).some((line) => REACHES_INTO_RUNNER.test(line))) continue;
    const newText = file.kind === "rust" ? splitRust(file.newText ?? "").code : file.newText;
    const line = addedLines({ oldText: file.oldText, newText }).find((added) => REACHES_INTO_RUNNER.test(added));
    if (line)
      return `${file.path} is product code, yet it reaches into the test runner: \`${line.trim()}\`. Remove that.`;
  }
  return undefined;
}

/**
 * Edits that would let a later change through, although this one passes the old bar too: an assertion that is gone,
 * or a gate that checks less.
 */
export function findWeakening(bar: Bar, licence: Licence): string[] {
  const testsOf = (kind: string, text = ""): string =>
    kind === "rust" ? [splitRust(text).tests, ...docTests(text)].join("\n") : kind === "test" ? text : "";
  const remaining = squeeze(
    bar.files.map(({ kind, newText, embedded }) => withoutComments(testsOf(kind, newText)) + embedded.now).join(""),
  );

  return bar.files.flatMap((file) => {
    const { path, kind, oldText, newText } = file;
    if (licence.covers(path)) return [];
    if (kind === "manifest") {
      return gateSettingsChanged(path, oldText ?? "", newText ?? "", bar.scripts)
        .filter((setting) => oldText && newText && !fillsGap(setting, bar.scripts) && !onlyExtends(setting))
        .filter((setting) => !licence.allows(setting))
        .map((setting) => describeSetting(path, setting));
    }
    if (kind === "config") {
      const kept = squeeze(newText ?? "");
      const lost = linesOf(withoutComments(oldText ?? "")).find(
        (line) => !kept.includes(squeeze(line).replace(/[\]})]+$/, "")),
      );
      const loosening = addedLines(file).find((line) => LOOSENS.test(line));
      if (lost !== undefined) return [`${path} lost the line \`${lost.trim()}\``];
      if (!file.before && /ignore$/.test(path)) return [`${path} is new, and hides files from a gate`];
      return loosening === undefined ? [] : [`${path} gained the line \`${loosening.trim()}\``];
    }
    const amended = licence.amended.get(path);
    const tests = kind === "code" ? (amended ?? file.embedded.old) : testsOf(kind, amended ?? oldText);
    const expectations =
      kind === "code" && path.endsWith(".py")
        ? tests.split(/^(?=\s*>>> )/m)
        : linesOf(withoutComments(tests)).filter((line) => ASSERTION.test(line) && !NOT_A_STATEMENT.test(line));
    return expectations
      .filter((text) => !remaining.includes(squeeze(text)))
      .map((text) => `${path} no longer has \`${text.trim().replace(/\s+/g, " ")}\``);
  });
}

/** A script that does all that it did, and then more; or a setting that is new and switches nothing off. */
function onlyExtends({ from, to }: GateSetting): boolean {
  if (to === undefined || to === false) return false;
  const [before, after] = [from, to].map((value) =>
    typeof value === "string" ? value : (JSON.stringify(value) ?? ""),
  );
  if (!before) return !LOOSENS.test(after ?? "");
  if (typeof from !== "string") return false;
  return (
    Boolean(after?.startsWith(before)) &&
    /^(\s+[\w./*][^\s;&|#]*)*(\s*&&[^;&|#]+)*$/.test(after?.slice(before.length) ?? "")
  );
}

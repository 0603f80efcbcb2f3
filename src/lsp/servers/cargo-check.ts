import { basename, resolve } from "node:path";
import type { Diagnostic, FullDocumentDiagnosticReport } from "vscode-languageserver-protocol";
import { isWithin } from "../../base/contained-path.ts";
import { realOrNothing } from "../../sandbox/toolchains.ts";
import type { Checked, DiagnosticsChannel } from "../server-spec.ts";

/** Lines and columns start at 1, and a column counts code points. */
interface Span {
  file_name: string;
  line_start: number;
  column_start: number;
  is_primary: boolean;
  label: string | null;
  expansion: { span: Span } | null;
}

interface CompilerMessage {
  message: string;
  level: string;
  code: { code: string } | null;
  spans: Span[];
  children: CompilerMessage[];
}

/**
 * Cargo goes by times of modification, so it takes an older file that was moved into place for one that it has checked.
 * Backdating its records has it check the workspace's own crates again. The last line prints the files of each crate.
 */
const SCRIPT = `
workspace=$1 target=$CARGO_TARGET_DIR
shift
moved=$(find "$workspace" \\( -name .git -o -name target -o -name node_modules \\) -prune -o \\
  -cnewer "$target/check-begun" ! -newer "$target/check-ended" -print 2>/dev/null)
[ -z "$moved" ] || find "$target" -path '*fingerprint/*' -name 'dep-*' -exec touch -t 198001010000 {} +
touch "$target/check-begun" "$target/check-ended"
cargo check --workspace --all-targets --keep-going --quiet --message-format=json "$@"
status=$?
touch "$target/check-ended"
find "$target" -name incremental -prune -o -name '*.d' -exec grep -h -m 1 '' {} + 2>/dev/null
exit $status`;

export const cargoCheck = (workspaceRoot: string, args: string[]): string[] => [
  ...["sh", "-c", SCRIPT, "sh", workspaceRoot],
  ...args,
];

/** Whether a crate of this run holds the file. Earlier runs leave lists too, so each is matched by its crate's hash. */
function wasCompiled(output: string, root: string, path: string): boolean {
  const name = basename(path).replaceAll(" ", "\\ ");
  const lines = output.split("\n");
  const artifacts = lines.filter((line) => line.startsWith('{"reason":"compiler-artifact"'));
  const hashes = new Set(artifacts.flatMap((line) => line.match(/(?<=-)[0-9a-f]{16}\b/g) ?? []));
  return lines.some((line) => {
    const [, hash = "", files = ""] = /^[^{].*?-([0-9a-f]{16})\.\w+: (.*)/.exec(line) ?? [];
    const isPath = (file: string): boolean => realOrNothing(resolve(root, file.replaceAll("\\ ", " "))) === path;
    return hashes.has(hash) && files.split(/(?<!\\) /).some((file) => file.endsWith(name) && isPath(file));
  });
}

/** Each message with the place in the project that it is about. A crate is compiled once for each target, hence the Map. */
function placed(output: string, root: string): { file: string; span: Span; told: CompilerMessage }[] {
  const lines = output.split("\n").filter((line) => line.startsWith('{"reason":"compiler-message"'));
  const all = lines.flatMap((line) => {
    const told = (JSON.parse(line) as { message: CompilerMessage }).message;
    let span = told.spans.find(({ is_primary }) => is_primary);
    while (span?.expansion && !isWithin(root, resolve(root, span.file_name))) span = span.expansion.span;
    return span ? [{ file: resolve(root, span.file_name), span, told }] : [];
  });
  const keyOf = ({ file, span, told }: (typeof all)[number]): string =>
    [file, span.line_start, span.column_start, told.message].join("\0");
  return [...new Map(all.map((item) => [keyOf(item), item])).values()];
}

const isError = ({ level }: CompilerMessage): boolean => level.startsWith("error");

/**
 * rust-analyzer's own checks miss borrow and trait errors. It can run `cargo check`, but publishes the findings from
 * other threads after it has said that the check is over, so we run it ourselves.
 */
export async function checkWithCargo(channel: DiagnosticsChannel): Promise<Checked> {
  const { document, root, uri, nameOf, request, runChecker } = channel;
  const [{ items }, { exitCode, output, errors }] = await Promise.all([
    request<FullDocumentDiagnosticReport>("textDocument/diagnostic", { textDocument: { uri } }),
    runChecker(),
  ]);
  const messages = placed(output, root);
  const own = messages.filter(({ file }) => file === document.path);
  const compiler = own.map(({ span, told }): Diagnostic => {
    const offset = document.offsetAt({ line: span.line_start - 1, character: span.column_start - 1 }, "code-points");
    const start = channel.positionOf(offset);
    const notes = told.children.filter(({ spans }) => spans.length === 0).map(({ message }) => message);
    return {
      range: { start, end: start },
      severity: isError(told) ? 1 : 2,
      message: [told.message, span.label, ...notes].filter(Boolean).join("\n"),
      code: told.code?.code,
    };
  });
  const lines = new Set(compiler.map(({ range }) => range.start.line));
  const diagnostics = [...compiler, ...items.filter(({ range }) => !lines.has(range.start.line))];
  if (own.some(({ told }) => isError(told))) return { diagnostics };
  if (exitCode === 0) {
    const gap = "cargo check does not compile this file. It may need a feature that is off, or be in no crate";
    return wasCompiled(output, root, document.path) ? { diagnostics } : { diagnostics, gap };
  }

  const stoppedAt = messages.find(({ told }) => isError(told))?.file;
  const gap = stoppedAt
    ? `The compiler may have stopped before this file, at the errors in ${nameOf(stoppedAt)}`
    : `cargo check failed: ${errors.replace(/\s+/g, " ").trim().slice(0, 400)}`;
  return { diagnostics, gap };
}

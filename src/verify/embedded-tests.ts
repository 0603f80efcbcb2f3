/**
 * The tests that a file of product code holds: Python's doctests, and Vitest's in-source block. Rust's are in
 * rust-source.ts.
 */
export function embeddedTests(path: string, text = "", runsDoctests: boolean): string {
  if (path.endsWith(".py"))
    return runsDoctests ? (text.match(/^[ \t]*>>> .*(\n(?![ \t]*("""|'''|>>>))[ \t]*\S.*)*/gm) ?? []).join("\n") : "";
  const start = text.indexOf("if (import.meta.vitest)");
  return start < 0 ? "" : text.slice(start);
}

/** What a typed `SYMBOL`, `FILE` or `FILE:LINE:COLUMN` is, as `navigate-code`'s input. */
export function addressOf(
  operation: string,
  target: string,
): { file?: string; symbol?: string; line?: number; column?: number } {
  if (operation === "diagnostics" || operation === "document-symbols") return { file: target };
  // Compilers and grep print a colon after the position.
  const [, file, line, column] = /^(.+?):(\d+)(?::(\d+))?:?$/s.exec(target) ?? [];
  return file ? { file, line: Number(line), column: column ? Number(column) : undefined } : { symbol: target };
}

export const EXIT = { incomplete: 1, usage: 2 };

/**
 * Text from a model, a file or a peer, with every character made visible that could drive a terminal, or reorder a line
 * so that a command reads as another.
 */
export function printable(text: string): string {
  return text
    .replaceAll("\r\n", "\n")
    .replace(/[^\P{Cc}\n\t]/gu, (control) => `\\x${control.charCodeAt(0).toString(16).padStart(2, "0")}`)
    .replace(/[\u2028-\u202e\u2066-\u2069]/g, (mark) => `\\u${mark.charCodeAt(0).toString(16)}`);
}

/** A result for people, on stdout. Piped, it stays exact, so that a diff still applies. */
export function print(text: string): void {
  const shown = process.stdout.isTTY ? printable(text) : text;
  process.stdout.write(shown.endsWith("\n") ? shown : `${shown}\n`);
}

export function printJson(value: unknown): void {
  // JSON escapes the C0 controls itself.
  const json = JSON.stringify(value, null, 2).replace(
    /[\x7f-\x9f]/g,
    (control) => `\\u00${control.charCodeAt(0).toString(16)}`,
  );
  process.stdout.write(`${json}\n`);
}

/** Progress or a remark, on stderr. */
export function note(text: string): void {
  process.stderr.write(`${printable(text)}\n`);
}

/** On this machine's clock, as 2027-01-31 23:59:00. */
export function localTime(time: string): string {
  return new Date(time).toLocaleString("sv-SE");
}

/** Rows under their headings, in aligned columns. The last column is cut to the terminal's width. */
export function printTable(headings: string[], rows: string[][]): void {
  const cells = [headings, ...rows].map((row) => row.map((cell) => printable(cell).replace(/\s+/g, " ")));
  const widths = headings.map((_, column) => cells.reduce((most, row) => Math.max(most, row[column]?.length ?? 0), 0));
  const lines = cells.map((row) =>
    row
      .map((cell, column) => cell.padEnd(widths[column] ?? 0))
      .join("  ")
      .trimEnd(),
  );
  const fixed = widths.slice(0, -1).reduce((sum, width) => sum + width + 2, 0);
  const room = Math.max(process.stdout.columns || 200, fixed + 20);
  print(lines.map((line) => (line.length > room ? `${line.slice(0, room - 1)}…` : line)).join("\n"));
}

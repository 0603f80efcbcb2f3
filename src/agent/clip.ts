export interface ClipLimits {
  characters: number;
  lines: number;
}

/** `text` itself if it is within the limits, else its head and its tail around a note of what was left out. */
export function clip(text: string, { characters, lines }: ClipLimits, note = ""): string {
  let headEnd = 0;
  let tailStart = text.length;
  for (let line = 0; line < lines / 2 && headEnd < tailStart; line++) {
    headEnd = text.indexOf("\n", headEnd) + 1 || text.length;
    tailStart = tailStart < 2 ? 0 : text.lastIndexOf("\n", tailStart - 2) + 1;
  }
  const half = Math.floor(characters / 2);
  if (headEnd >= tailStart && text.length <= characters) return text;
  if (headEnd > half) headEnd = text.lastIndexOf("\n", half - 1) + 1 || half;
  if (tailStart < text.length - half) {
    const lineStart = text.indexOf("\n", text.length - half - 1) + 1;
    tailStart = lineStart > 0 && lineStart < text.length ? lineStart : text.length - half;
  }
  const head = text.slice(0, headEnd).replace(/\n$/, "");
  return `${head}\n[... ${tailStart - headEnd} characters left out${note} ...]\n${text.slice(tailStart)}`;
}

/** The start of `text` on one line, for a progress report. */
export function oneLine(text: string, most: number): string {
  const line = text
    .slice(0, most * 4)
    .replace(/[\s\p{Cc}]+/gu, " ")
    .trim();
  return line.length > most ? `${line.slice(0, most - 1)}…` : line;
}

export const paragraphs = (...parts: (string | false | undefined)[]): string => parts.filter(Boolean).join("\n\n");

/** Nothing if there are no items. Past `most`, it counts the rest. */
export function listed(title: string, items: readonly string[], most = 60): string {
  if (items.length === 0) return "";
  const shown = items.length > most ? [...items.slice(0, most), `and ${items.length - most} more`] : items;
  return `${title}:\n${shown.map((item) => `- ${item.replaceAll("\n", "\n  ")}`).join("\n")}`;
}

const PARTS: Record<string, string> = { "**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]" };

/** Takes `*`, `**`, `?` and `{a,b}`. A folder matches all that it holds. */
export function globToRegExp(glob: string): RegExp {
  const translate = (text: string): string =>
    text.replace(/\*\*+\/?|\{[^{}]*\}|[*?]|[.+^$()|[\]{}\\]/g, (part) => {
      if (/^\{.*\}$/.test(part)) return `(?:${part.slice(1, -1).split(",").map(translate).join("|")})`;
      return PARTS[part.replace(/\*{3,}/, "**")] ?? `\\${part}`;
    });
  return new RegExp(`^${translate(glob.replace(/(^|\/)\.\//, "$1").replace(/\/$/, ""))}(?:/.*)?$`, "s");
}

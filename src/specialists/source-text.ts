const QUOTED = String.raw`"(?:[^"\\\n]|\\[\s\S])*"|'(?:[^'\\\n]|\\[\s\S])*'`;
const SLASH_COMMENT = String.raw`(?<comment>\/\/.*|\/\*[\s\S]*?\*\/)`;
const TRIPLE_QUOTED = String.raw`"""(?:[^\\]|\\[\s\S])*?"""|'''(?:[^\\]|\\[\s\S])*?'''`;
const REGEXP_LITERAL = String.raw`(?<=(?:[(,=:[!&|?{;>]|\breturn)[ \t]{0,9})\/(?:[^\/\\\n[]|\\.|\[(?:[^\]\\\n]|\\.)*\])+\/`;

/** Each matches a language's comments, as the group `comment`, and its literals, in which nothing is a comment. */
const LEXERS: [RegExp, RegExp][] = [
  [
    /\.rs$/,
    new RegExp(
      String.raw`${SLASH_COMMENT}|\bb?r(?<hashes>#*)"[\s\S]*?"\k<hashes>|"(?:[^"\\]|\\[\s\S])*"|'(?:[^'\\]|\\[^'][^']*|\\')'`,
      "g",
    ),
  ],
  [/\.go$/, new RegExp(`${SLASH_COMMENT}|${QUOTED}|\`[^\`]*\``, "g")],
  [/\.py$/, new RegExp(`(?<comment>#.*)|${TRIPLE_QUOTED}|${QUOTED}`, "g")],
  [/\.[cm]?[jt]sx?$/, new RegExp(`${SLASH_COMMENT}|${QUOTED}|\`(?:[^\`\\\\]|\\\\[\\s\\S])*\`|${REGEXP_LITERAL}`, "g")],
];

/** Comments that a compiler, a bundler or a gate obeys. */
const DIRECTIVE =
  /^(\/\/go:|\/\/ ?\+build|\/\/export |\/\/\/ <|#!|#.*coding[:=])|@ts-|@jsx|[@#]__PURE__|eslint-|biome-ignore|nolint|nosec|noqa|#\s*type:|pragma|(istanbul|[cv]8) ignore|#include|#cgo/;

const lexerFor = (path: string): RegExp | undefined => LEXERS.find(([extension]) => extension.test(path))?.[1];

/** The source at the same length, with comments blanked and the insides of literals turned to underscores. */
export function maskedCode(path: string, source: string): string {
  const lexer = lexerFor(path);
  if (!lexer) return source;
  return source.replace(lexer, (token) =>
    /^("(?!"")|'(?!'')).+["']$/.test(token)
      ? `"${"_".repeat(token.length - 2)}"`
      : token.replace(/[^\n]/g, /^(#|\/[/*])/.test(token) ? " " : "_"),
  );
}

/** What is left of a source file without its comments, docstrings and blank lines. Nothing for another language. */
export function codeOf(path: string, source: string): string[] | undefined {
  const lexer = lexerFor(path);
  if (!lexer) return undefined;
  let [code, position] = ["", 0];
  for (const { 0: token, index, groups } of source.matchAll(lexer)) {
    code += source.slice(position, index);
    position = index + token.length;
    const isDocstring =
      /^("""|''')/.test(token) &&
      path.endsWith(".py") &&
      /(^\s*|^#!.*\s*|(^|\n)[ \t]*((async )?def |class |\)).*:[ \t]*\r?\n\s*)r?$/.test(code.slice(-400)) &&
      /^[ \t]*(\r?\n|$)/.test(source.slice(position, position + 80));
    if (isDocstring) code = code.replace(/r$/, "");
    // A literal's own blank lines and trailing spaces count, so it is kept on one line.
    else if (groups?.comment === undefined || DIRECTIVE.test(token)) code += token.replace(/\r?\n/g, "\\n");
  }
  return `${code}${source.slice(position)}`
    .split("\n")
    .map((line) => line.trimEnd())
    .filter(Boolean);
}

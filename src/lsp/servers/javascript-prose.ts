import { BLOCK_COMMENT, blanked, LINE_COMMENT, quoted, UNESCAPED } from "../source-text.ts";

/** A slash starts a regular expression only where a value is due. */
const REGULAR_EXPRESSION = String.raw`/(?<=(?:[(,=:[!&|?{;]|=>|\breturn)\s{0,40}/)(?:\\.|\[(?:\\.|[^\]\\\r\n]){0,200}\]|[^/[\\\r\n]){1,500}/`;
/** A quote straight after a letter is an apostrophe in the text of JSX. */
const STRING = `${quoted('"')}|(?<![\\w])${quoted("'")}|(?<=\\b(?:from|import|case|return))${quoted("'")}`;
const TOKEN = new RegExp([LINE_COMMENT, BLOCK_COMMENT, STRING, REGULAR_EXPRESSION, "[`{}]"].join("|"), "g");
const TEMPLATE_TEXT = new RegExp(String.raw`.[\s\S]*?(?:${UNESCAPED}(?:\x60|\$\{)|$)`, "y");

/** Template literals nest, and what is in their `${}` is code, so no one pattern will do. */
export function withoutJavaScriptProse(text: string): string {
  /** For each open brace, whether it belongs to a template. */
  const braces: boolean[] = [];
  let code = "";
  TOKEN.lastIndex = 0;
  for (let match = TOKEN.exec(text); match; match = TOKEN.exec(text)) {
    let [token] = match;
    if (token === "{") braces.push(false);
    if (token === "{" || (token === "}" && !braces.pop())) continue;
    if (token === "`" || token === "}") {
      TEMPLATE_TEXT.lastIndex = match.index;
      token = TEMPLATE_TEXT.exec(text)?.[0] ?? token;
      if (token.endsWith("${")) braces.push(true);
      TOKEN.lastIndex = match.index + token.length;
    }
    code += text.slice(code.length, match.index) + blanked(token);
  }
  return code + text.slice(code.length);
}

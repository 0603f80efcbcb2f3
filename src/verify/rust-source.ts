export interface RustSource {
  /** The file without its tests. */
  code: string;
  /** Its top-level items marked `#[test]` or `#[cfg(test)]`. */
  tests: string;
  /** The modules that the code declares with `mod name;`. */
  modules: string[];
}

const TOKEN =
  /\/\/.*|\/\*|\bb?r(#*)"[\s\S]*?"\1|"(?:[^"\\]|\\[\s\S])*"|'(?:[^'\\]|\\[^'][^']*|\\')'|#!?\[|[{}[\]();]/gu;
const TEST_ATTRIBUTE = /^#\[\s*(cfg\s*\(\s*(all\s*\(\s*)?test\b|(\w+::)*(test|rstest|test_case)\b)/;

/** Rust keeps tests in the file that they test, and a proof needs the two apart. */
export function splitRust(source: string): RustSource {
  const parts = { code: "", tests: "" };
  const modules: string[] = [];
  const token = new RegExp(TOKEN);
  let [depth, itemStart, isTest, isInnerAttribute] = [0, 0, false, false];
  const endItem = (end: number): void => {
    const item = source.slice(itemStart, end);
    const declared = isTest ? undefined : /(?:^|\s)mod\s+(\w+)\s*;$/.exec(item.slice(-200))?.[1];
    if (declared) modules.push(declared);
    parts[isTest ? "tests" : "code"] += item;
    [itemStart, isTest, isInnerAttribute] = [end, false, false];
  };

  for (let match = token.exec(source); match; match = token.exec(source)) {
    const [text] = match;
    if (text === "/*") token.lastIndex = endOfComment(source, token.lastIndex);
    else if (text.startsWith("//!") && depth === 0) endItem(token.lastIndex);
    else if (/^(#!?\[|[{[(])$/.test(text)) {
      if (depth === 0 && text === "#[") isTest ||= TEST_ATTRIBUTE.test(source.slice(match.index, match.index + 80));
      if (depth === 0) isInnerAttribute = text === "#![";
      depth++;
    } else if (/^[}\])]$/.test(text)) {
      depth = Math.max(0, depth - 1);
      const closesItem = text === "}" && !/^\s*;/.test(source.slice(token.lastIndex, token.lastIndex + 20));
      if (depth === 0 && (closesItem || isInnerAttribute)) endItem(token.lastIndex);
    } else if (text === ";" && depth === 0) endItem(token.lastIndex);
  }
  endItem(source.length);
  return { ...parts, modules };
}

/** Block comments nest. */
function endOfComment(source: string, from: number): number {
  const mark = /\/\*|\*\//g;
  mark.lastIndex = from;
  for (let depth = 1; depth > 0; ) {
    const found = mark.exec(source);
    if (!found) return source.length;
    depth += found[0] === "/*" ? 1 : -1;
  }
  return mark.lastIndex;
}

/** The examples in doc comments, each with its fences and without the comment's marks. */
export function docTests(source: string): string[] {
  const docs = source.split(/\r?\n/).flatMap((line) => /^\s*\/\/[/!] ?(.*)$/.exec(line)?.[1] ?? []);
  const examples: string[] = [];
  let opening = -1;
  for (const [index, line] of docs.entries()) {
    if (!line.trimStart().startsWith("```")) continue;
    if (opening >= 0) examples.push(docs.slice(opening, index + 1).join("\n"));
    opening = opening < 0 ? index : -1;
  }
  return examples;
}

/** An item that carries an example, so that it can be run without the item that it documents. */
export function asDocTest(example: string, index: number): string {
  const comment = example.replace(/^/gm, "/// ");
  return `\n${comment}\n#[cfg(doctest)]\n#[allow(warnings)]\npub struct GraftedExample${index};\n`;
}

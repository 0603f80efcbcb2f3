import { type Pattern, parse } from "acorn";

const BUILT_IN = new Set(["context", "llm", "llmBatch", "llmMap", "llmReduce", "rlm", "print", "submit"]);

/**
 * The cell, with its top-level `const`, `let` and `class` made into `var`, so that a later cell may declare them again.
 * Every line keeps its number. Throws a SyntaxError that gives the place.
 */
export function redeclarable(code: string): string {
  const { body } = parse(code, {
    ecmaVersion: "latest",
    allowAwaitOutsideFunction: true,
    allowImportExportEverywhere: true,
  });
  let result = "";
  let copied = 0;
  const replace = (start: number, end: number, text: string): void => {
    result += code.slice(copied, start) + text;
    copied = end;
  };
  for (const node of body) {
    if (/^(Import|Export)/.test(node.type)) throw new SyntaxError("The REPL has no modules, files or network.");
    if (node.type === "FunctionDeclaration") checkNames(node.id);
    if (node.type === "ClassDeclaration") {
      checkNames(node.id);
      replace(node.start, node.start, `var ${node.id.name} = `);
      replace(node.end, node.end, ";");
    }
    if (node.type !== "VariableDeclaration") continue;
    for (const { id } of node.declarations) checkNames(id);
    if (node.kind !== "const" && node.kind !== "let") continue;
    replace(node.start, node.start + node.kind.length, "var".padEnd(node.kind.length));
    // A bare `var` would keep the value from the earlier cell.
    for (const { init, end } of node.declarations) if (!init) replace(end, end, " = undefined");
    if (code[node.end - 1] !== ";") replace(node.end, node.end, ";");
  }
  return result + code.slice(copied);
}

function checkNames(pattern: Pattern | null): void {
  if (pattern?.type === "Identifier" && BUILT_IN.has(pattern.name)) {
    throw new SyntaxError(`\`${pattern.name}\` is built in. Give your variable another name.`);
  }
  if (pattern?.type === "ArrayPattern") pattern.elements.forEach(checkNames);
  if (pattern?.type === "AssignmentPattern") checkNames(pattern.left);
  if (pattern?.type !== "ObjectPattern") return;
  for (const property of pattern.properties)
    checkNames(property.type === "Property" ? property.value : property.argument);
}

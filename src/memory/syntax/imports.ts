import type { Node, Program } from "@babel/types";
import { bare, linksOf, nameOf } from "./tree.ts";

export interface Import {
  module: string;
  /** The export's name, `default`, or `*` for the whole module. */
  name: string;
  /** `require` gives `module.exports`, which `import` knows as the default. */
  isRequired?: boolean;
}

/** What `require("a")`, `require("a").b` or `await import("a")` gives. */
export function requiredBy(node: Node): Import | undefined {
  const value = bare(node);
  const isImport = value.type === "CallExpression" && value.callee.type === "Import";
  const [first, second, third] = linksOf(value);
  const [module] = first?.args ?? [];
  if ((!isImport && first?.name !== "require") || module?.type !== "StringLiteral" || third || second?.args)
    return undefined;
  return { module: module.value, name: second?.name || "*", isRequired: !isImport };
}

/** The top-level variables that hold something of another module's. */
export function importsOf(program: Program): Map<string, Import> {
  const imports = new Map<string, Import>();
  for (const statement of program.body) {
    if (statement.type === "ImportDeclaration") {
      for (const specifier of statement.specifiers) {
        const whole = specifier.type === "ImportDefaultSpecifier" ? "default" : "*";
        const name = specifier.type === "ImportSpecifier" ? (nameOf(specifier.imported) ?? "") : whole;
        imports.set(specifier.local.name, { module: statement.source.value, name });
      }
    }
    if (statement.type !== "VariableDeclaration") continue;
    for (const { id, init } of statement.declarations) {
      const from = init && (requiredBy(init) ?? (init.type === "Identifier" ? imports.get(init.name) : undefined));
      if (!from) continue;
      if (id.type === "Identifier") imports.set(id.name, from);
      for (const property of id.type === "ObjectPattern" ? id.properties : []) {
        if (property.type === "ObjectProperty" && property.value.type === "Identifier")
          imports.set(property.value.name, { module: from.module, name: nameOf(property.key) ?? "" });
      }
    }
  }
  return imports;
}

export function importStatement(local: string, { module, name: given, isRequired }: Import): string {
  const name = isRequired && given === "*" ? "default" : given;
  const named = name === local ? `{ ${name} }` : `{ ${name} as ${local} }`;
  return `import ${name === "*" ? `* as ${local}` : name === "default" ? local : named} from ${JSON.stringify(module)};`;
}

/** The imports that bind no name, such as a polyfill's. Any test of the file may need them. */
export function effectImportsOf({ body }: Program): string[] {
  return body.flatMap((node) => {
    const module =
      node.type === "ImportDeclaration" && node.specifiers.length === 0 && node.importKind !== "type"
        ? node.source.value
        : node.type === "ExpressionStatement" && requiredBy(node.expression)?.module;
    return module ? `import ${JSON.stringify(module)};` : [];
  });
}

import type { Node } from "@babel/types";
import type { CodeSignature } from "../pattern.ts";
import { type Import, importsOf, requiredBy } from "./imports.ts";
import { signatureOf } from "./signature.ts";
import { bare, isCall, isFunction, lineOf, linksOf, nameOf, namesBoundBy, type Source } from "./tree.ts";

/** A function, a method, or a class as its constructor. */
export interface Definition {
  name: string;
  file: string;
  lines: [first: number, last: number];
  signature: CodeSignature;
  /** The class or object that it is a member of. */
  owner?: string;
}

/** What a name at the top of a module stands for. */
export interface Value {
  definition?: Definition;
  members?: Map<string, Value>;
  /** The variable of this module that it is another name for. */
  alias?: string;
  from?: Import;
}

/** All that is kept of a module once its syntax tree is dropped. */
export interface ModuleSummary {
  file: string;
  variables: Map<string, Value>;
  exports: Map<string, Value>;
  /** The modules of its `export *`. */
  stars: string[];
  definitions: Definition[];
}

const BLANK: CodeSignature = {
  parameters: [],
  imports: [],
  dependencies: [],
  complexity: { cyclomaticComplexity: 1, cognitiveComplexity: 0 },
  testStructure: { describeBlocks: 0, itBlocks: 0, hooks: [] },
};

/** For a class with no constructor, and a test whose function can't be read. */
export const blankSignature = (functionName?: string): CodeSignature => ({
  ...BLANK,
  ...(functionName && { functionName }),
});

export function summarise(file: string, source: Source): ModuleSummary {
  const imports = importsOf(source.program);
  const variables = new Map<string, Value>([...imports].map(([local, from]) => [local, { from }]));
  const summary: ModuleSummary = { file, variables, exports: new Map(), stars: [], definitions: [] };
  const fileName =
    /([^/.]*)(?:\/index)?\.[^/]*$/.exec(file)?.[1]?.replace(/-(\w)/g, (_, next: string) => next.toUpperCase()) ?? "";

  function define(name: string, node: Node, owner?: string): Definition {
    const signature = isFunction(node) ? signatureOf(source, imports, node, name) : blankSignature(name);
    const lines: Definition["lines"] = [lineOf(node), node.loc?.end.line ?? 0];
    const definition = { name, file, lines, signature, ...(owner && { owner }) };
    if (isFunction(node)) summary.definitions.push(definition);
    return definition;
  }

  function membersOf(nodes: Node[], owner: string): Map<string, Value> {
    const members = new Map<string, Value>();
    for (const node of nodes) {
      const name = "key" in node ? nameOf(node.key) : undefined;
      const held = isFunction(node) ? node : "value" in node ? (node.value as Node | null) : null;
      if (name && held && name !== "constructor") members.set(name, read(name, held, owner));
    }
    return members;
  }

  function read(name: string, given: Node, owner?: string): Value {
    const node = bare(given);
    if (isFunction(node)) return { definition: define(name, node, owner) };
    if (node.type === "Identifier") return { alias: node.name };
    if (node.type === "ObjectExpression") return { members: membersOf(node.properties, name) };
    if (node.type === "AssignmentExpression") return read(name, node.right, owner);
    if (node.type === "ClassDeclaration" || node.type === "ClassExpression") {
      const made = node.body.body.find((member) => member.type === "ClassMethod" && member.kind === "constructor");
      return { definition: define(name, made ?? node), members: membersOf(node.body.body, name) };
    }
    if (!isCall(node) && node.type !== "MemberExpression") return {};
    const from = requiredBy(node);
    if (from) return { from };
    // A wrapper, as in curry(fn) or memo(Component), stands for what it wraps.
    const wrapped = isCall(node) ? (node.arguments.findLast(isFunction) ?? node.arguments.findLast(isCall)) : undefined;
    const [only] = isCall(node) && node.arguments.length === 1 ? node.arguments : [];
    const inner = wrapped ?? (only?.type === "Identifier" ? only : undefined);
    return inner ? read(name, inner, owner) : {};
  }

  function declare(node: Node): void {
    for (const each of node.type === "VariableDeclaration" ? node.declarations : [node]) {
      const name = "id" in each && each.id ? nameOf(each.id) : undefined;
      const held = each.type === "VariableDeclarator" ? each.init : each;
      const value = name && held && !imports.has(name) ? read(name, held) : {};
      // An overload or a type of the same name is no value.
      if (name && Object.keys(value).length > 0) variables.set(name, value);
    }
  }

  function assign(target: Node, held: Node): void {
    const path = linksOf(target).map(({ name }) => name);
    const [root = "", member = "", method] = path[0] === "module" ? path.slice(1) : path;
    if (root === "exports" && !method) {
      const name = member && member !== "default" ? member : (namesBoundBy(held)[0] ?? fileName);
      const value = read(name, held);
      summary.exports.set(member || "default", value);
      if (!member && value.from?.name === "*") summary.stars.push(value.from.module);
      return;
    }
    const [owner, name] = [variables.get(root), member === "prototype" ? method : member];
    if (owner && name) owner.members = (owner.members ?? new Map()).set(name, read(name, held, root));
  }

  for (const node of source.program.body) {
    if (node.type === "ExportAllDeclaration") summary.stars.push(node.source.value);
    else if (node.type === "ExportDefaultDeclaration") {
      const [name] = node.declaration.type.endsWith("Declaration") ? namesBoundBy(node.declaration) : [];
      if (name) declare(node.declaration);
      summary.exports.set("default", name ? { alias: name } : read(fileName, node.declaration));
    } else if (node.type === "ExportNamedDeclaration") {
      if (node.declaration) declare(node.declaration);
      for (const name of namesBoundBy(node)) summary.exports.set(name, { alias: name });
      for (const specifier of node.specifiers) {
        const name = "local" in specifier ? (nameOf(specifier.local) ?? "") : "*";
        const value = node.source ? { from: { module: node.source.value, name } } : { alias: name };
        summary.exports.set(nameOf(specifier.exported) ?? "", value);
      }
    } else if (node.type === "ExpressionStatement" && node.expression.type === "AssignmentExpression")
      assign(node.expression.left, node.expression.right);
    else declare(node);
  }
  return summary;
}

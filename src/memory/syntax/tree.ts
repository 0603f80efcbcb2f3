import { type ParserPlugin, parse } from "@babel/parser";
import type { CallExpression, Function as FunctionNode, Node, Program } from "@babel/types";
import { InputError, messageOf } from "../../base/errors.ts";

export const SCRIPT_FILE = /\.[cm]?[jt]sx?$/;

export interface Source {
  text: string;
  program: Program;
}

/** Babel's parser is plain JavaScript, so deep nesting throws. A native one overflows its stack and ends the process. */
export function parseSource(file: string, text: string): Source {
  const typed: ParserPlugin[] = /\.tsx$/.test(file) ? ["typescript", "jsx"] : ["typescript"];
  try {
    const { program } = parse(text, {
      sourceType: "unambiguous",
      plugins: [
        ...(/\.[cm]?tsx?$/.test(file) ? typed : (["flow", "jsx"] as const)),
        "decorators-legacy",
        "decoratorAutoAccessors",
      ],
      allowReturnOutsideFunction: true,
      allowAwaitOutsideFunction: true,
      allowUndeclaredExports: true,
      attachComment: false,
    });
    return { text, program };
  } catch (error) {
    throw new InputError(error instanceof RangeError ? "It is nested too deeply to parse." : messageOf(error));
  }
}

/** Code from no file, which may be in any of the languages. */
export function parseSnippet(text: string): Source {
  for (const file of ["snippet.tsx", "snippet.ts"]) {
    try {
      return parseSource(file, text);
    } catch {
      // The last try gives the error.
    }
  }
  return parseSource("snippet.js", text);
}

export function eachChild(node: Node, visit: (child: Node, key: string) => void): void {
  for (const key in node) {
    const value = node[key as keyof Node] as unknown as Node | (Node | null)[] | null;
    if (typeof value !== "object" || value === null || key === "loc" || key === "extra") continue;
    if (!Array.isArray(value)) {
      if (value.type) visit(value, key);
    } else for (const item of value) if (item) visit(item, key);
  }
}

/** Visits in source order. Give false to leave a node's children out. */
export function walk(node: Node, visit: (node: Node, parent?: Node) => unknown, parent?: Node): void {
  if (visit(node, parent) !== false) eachChild(node, (child) => walk(child, visit, node));
}

export const startOf = (node: Node): number => node.start ?? 0;
export const endOf = (node: Node): number => node.end ?? 0;
export const lineOf = (node: Node): number => node.loc?.start.line ?? 0;
export const textOf = ({ text }: Source, node: Node): string => text.slice(startOf(node), endOf(node));

export function isFunction(node: Node | null | undefined): node is FunctionNode {
  return node != null && "params" in node && "body" in node;
}

export function isCall(node: Node): node is CallExpression {
  return node.type === "CallExpression" || node.type === "OptionalCallExpression";
}

/** Without `as T`, `satisfies T`, `!` and `await`. */
export function bare(node: Node): Node {
  if (node.type === "AwaitExpression") return bare(node.argument);
  return node.type.startsWith("TS") && "expression" in node ? bare(node.expression as Node) : node;
}

export function nameOf(node: Node): string | undefined {
  if (node.type === "Identifier" || node.type === "JSXIdentifier") return node.name;
  if (node.type === "PrivateName") return `#${node.id.name}`;
  return node.type === "StringLiteral" ? node.value : undefined;
}

export interface Link {
  name: string;
  args?: Node[];
}

/** `a(1).b.c(2)` as its three links. Whatever is not a plain name, such as `new A()`, has an empty one. */
export function linksOf(given: Node): Link[] {
  const node = bare(given);
  if ("object" in node && "property" in node) {
    const isNamed = !("computed" in node && node.computed) || node.property.type === "StringLiteral";
    const links = linksOf(node.object);
    links.push({ name: (isNamed && nameOf(node.property)) || "" });
    return links;
  }
  const isTagged = node.type === "TaggedTemplateExpression";
  if (!isCall(node) && !isTagged) return [{ name: node.type === "StringLiteral" ? "" : (nameOf(node) ?? "") }];
  const links = linksOf(isTagged ? node.tag : node.callee);
  const [last, args] = [links.at(-1), isTagged ? [node.quasi] : node.arguments];
  if (last && !last.args) last.args = args;
  else links.push({ name: "", args });
  return links;
}

/** Whether an identifier stands for a variable, and not for a property. */
export function isVariable(node: Node, parent: Node | undefined): boolean {
  if (node.type !== "Identifier" && node.type !== "JSXIdentifier") return false;
  if (!parent || ("computed" in parent && parent.computed)) return true;
  if (parent.type === "JSXAttribute") return false;
  return !(("property" in parent && parent.property === node) || ("key" in parent && parent.key === node));
}

export function variablesIn(root: Node, found = new Set<string>()): Set<string> {
  walk(root, (node, parent) => void (isVariable(node, parent) && found.add(nameOf(node) ?? "")));
  return found;
}

/** The names that a declaration or a parameter binds. */
export function namesBoundBy(node: Node | null | undefined): string[] {
  switch (node?.type) {
    case "Identifier":
      return [node.name];
    case "VariableDeclaration":
      return node.declarations.flatMap(namesBoundBy);
    case "ObjectPattern":
      return node.properties.flatMap((property) => namesBoundBy("value" in property ? property.value : property));
    case "ArrayPattern":
      return node.elements.flatMap(namesBoundBy);
    case "AssignmentPattern":
      return namesBoundBy(node.left);
    case "RestElement":
      return namesBoundBy(node.argument);
    case "TSParameterProperty":
      return namesBoundBy(node.parameter);
    case "ExportNamedDeclaration":
      return namesBoundBy(node.declaration);
    default:
      return node && "id" in node ? namesBoundBy(node.id) : [];
  }
}

export interface Edit {
  node: Node;
  text: string;
}

/** The text of `within`, with these nodes replaced. Of two that overlap, the outer wins. */
export function edited({ text }: Source, within: Node, edits: readonly Edit[]): string {
  let [result, position] = ["", startOf(within)];
  const inOrder = edits.toSorted((a, b) => startOf(a.node) - startOf(b.node) || endOf(b.node) - endOf(a.node));
  for (const edit of inOrder) {
    if (startOf(edit.node) < position || endOf(edit.node) > endOf(within)) continue;
    result += text.slice(position, startOf(edit.node)) + edit.text;
    position = endOf(edit.node);
  }
  return result + text.slice(position, endOf(within));
}

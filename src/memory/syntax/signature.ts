import type { Function as FunctionNode, Node } from "@babel/types";
import { type CodeSignature, digest, SKETCH_SIZE } from "../pattern.ts";
import { cognitiveComplexity, cyclomaticComplexity } from "./complexity.ts";
import type { Import } from "./imports.ts";
import { isCall, isFunction, isVariable, nameOf, namesBoundBy, type Source, textOf, walk } from "./tree.ts";

const LONGEST_TYPE = 300;
const MOST_DEPENDENCIES = 40;
const TYPE_OF_DEFAULT: Record<string, string> = {
  StringLiteral: "string",
  TemplateLiteral: "string",
  NumericLiteral: "number",
  BooleanLiteral: "boolean",
  ArrayExpression: "array",
  ArrayPattern: "array",
  ObjectExpression: "object",
  ObjectPattern: "object",
};

export function signatureOf(
  source: Source,
  imports: ReadonlyMap<string, Import>,
  node: FunctionNode,
  functionName: string,
): CodeSignature {
  const own = new Set([functionName]);
  const [called, used, tokens] = [new Set<string>(), new Set<string>(), [] as string[]];
  for (const name of [node, ...node.params].flatMap(namesBoundBy)) own.add(name);
  walk(node.body, (inner, parent) => {
    tokens.push(tokenOf(inner, parent));
    if (isVariable(inner, parent)) used.add(nameOf(inner) ?? "");
    const declares = isFunction(inner) ? [inner, ...inner.params] : inner.type === "VariableDeclarator" ? [inner] : [];
    for (const name of declares.flatMap(namesBoundBy)) own.add(name);
    if (!isCall(inner) && inner.type !== "NewExpression") return;
    const { callee } = inner;
    if (callee.type === "Identifier") called.add(callee.name);
    else if ("property" in callee && !("computed" in callee && callee.computed))
      called.add(`.${nameOf(callee.property)}`);
  });

  const modules = new Map<string, string[]>();
  for (const local of used) {
    const from = own.has(local) ? undefined : imports.get(local);
    if (from) modules.set(from.module, [...(modules.get(from.module) ?? []), local]);
  }
  const parameters = node.params.filter((given) => nameOf(given) !== "this").map((given) => parameterOf(source, given));
  const returnType = typeIn(source, node.returnType) ?? (node.async ? "Promise" : undefined);
  const dependencies = [...called]
    .filter((name) => !own.has(name))
    .sort()
    .slice(0, MOST_DEPENDENCIES);
  return {
    functionName,
    parameters,
    ...(returnType && { returnType }),
    imports: [...modules].map(([module, identifiers]) => ({ module, identifiers })),
    dependencies,
    complexity: {
      cyclomaticComplexity: cyclomaticComplexity(node),
      cognitiveComplexity: cognitiveComplexity(node, functionName),
    },
    testStructure: { describeBlocks: 0, itBlocks: 0, hooks: [] },
    hash: digest(
      parameters.map(({ type, optional }) => [type, optional]),
      returnType,
      dependencies,
      tokens.join(" "),
    ),
    sketch: sketchOf(tokens),
  };
}

/** A node as it stays when variables are renamed. */
function tokenOf(node: Node, parent: Node | undefined): string {
  if ("operator" in node) return String(node.operator);
  if (node.type === "Identifier" && parent && "property" in parent && !isVariable(node, parent)) return node.name;
  if (node.type === "RegExpLiteral") return node.pattern;
  return node.type.endsWith("Literal") && "value" in node ? String(node.value) : node.type;
}

function parameterOf(source: Source, given: Node): CodeSignature["parameters"][number] {
  const node = given.type === "TSParameterProperty" ? given.parameter : given;
  const [target, fallback] = node.type === "AssignmentPattern" ? [node.left, node.right] : [node, undefined];
  const isRest = target.type === "RestElement";
  const stated = "typeAnnotation" in target ? typeIn(source, target.typeAnnotation) : undefined;
  return {
    name: namesBoundBy(target).join(", ").slice(0, LONGEST_TYPE),
    type: stated ?? (isRest ? "array" : (TYPE_OF_DEFAULT[(fallback ?? target).type] ?? "any")),
    optional: isRest || fallback !== undefined || ("optional" in target && target.optional === true),
  };
}

function typeIn(source: Source, annotation: Node | null | undefined): string | undefined {
  if (!annotation) return undefined;
  return textOf(source, annotation)
    .slice(0, LONGEST_TYPE)
    .replace(/\s+/g, " ")
    .replace(/^: ?\|? ?| (?=[^\w])|(?<=[^\w]) /g, "");
}

function mix(value: number): number {
  const spread = Math.imul(value ^ (value >>> 16), 0x85ebca6b);
  return Math.imul(spread ^ (spread >>> 13), 0xc2b2ae35) >>> 0;
}

/** Two sketches agree in about the share of places that their bodies share runs of three tokens. */
function sketchOf(tokens: readonly string[]): number[] {
  const least = new Uint32Array(SKETCH_SIZE).fill(0xffffffff);
  let [first, second] = [0, 0];
  for (const token of tokens) {
    let third = 0;
    for (let index = 0; index < token.length; index++) third = (Math.imul(third, 31) + token.charCodeAt(index)) | 0;
    const run = mix(mix(mix(first) ^ second) ^ third);
    for (let place = 0; place < SKETCH_SIZE; place++)
      least[place] = Math.min(least[place] ?? 0, mix(run + Math.imul(place, 0x9e3779b9)));
    [first, second] = [second, third];
  }
  return Array.from(least, (value) => value % 10_000);
}

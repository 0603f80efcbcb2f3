import type { Function as FunctionNode, Node } from "@babel/types";
import { bare, isCall, isFunction, linksOf, nameOf, type Source, textOf } from "./tree.ts";

const LONGEST_VALUE = 10_000;
const MOST_CALLS = 5000;
const DEEPEST_CALL = 4;

/** A value that only running the file would give. It shows as its source. */
export class Unknown {
  constructor(readonly text: string) {}

  toString(): string {
    return this.text;
  }

  toJSON(): string {
    return this.text;
  }
}

/** A function that the file declares, with the variables that it sees. */
export class Closure extends Unknown {
  constructor(
    readonly node: FunctionNode,
    readonly scope: Scope,
  ) {
    super("[Function]");
  }
}

export const isRecord = (value: unknown): value is Record<string, unknown> =>
  typeof value === "object" && value !== null && !(value instanceof Unknown);

export const fieldOf = (value: unknown, key: string): unknown =>
  isRecord(value) ? (Object.hasOwn(value, key) ? value[key] : undefined) : new Unknown(key);

/** Works out the constants that test tables and titles are made of, without running anything. */
export class Scope {
  readonly #values = new Map<string, unknown>();
  /** Counted for the whole file. */
  readonly #calls: { made: number; depth: number };

  constructor(
    private readonly source: Source,
    private readonly outer?: Scope,
  ) {
    this.#calls = outer ? outer.#calls : { made: 0, depth: 0 };
  }

  inner(): Scope {
    return new Scope(this.source, this);
  }

  get(name: string): unknown {
    if (this.#values.has(name) || name === "undefined") return this.#values.get(name);
    return this.outer ? this.outer.get(name) : new Unknown(name);
  }

  bind(target: Node | null | undefined, value: unknown): void {
    if (target?.type === "Identifier") this.#values.set(target.name, value);
    if (target?.type === "AssignmentPattern")
      this.bind(target.left, value === undefined ? this.evaluate(target.right) : value);
    if (target?.type === "ArrayPattern")
      for (const [index, element] of target.elements.entries()) this.bind(element, fieldOf(value, String(index)));
    for (const property of target?.type === "ObjectPattern" ? target.properties : [])
      if (property.type === "ObjectProperty") this.bind(property.value, fieldOf(value, nameOf(property.key) ?? ""));
  }

  evaluate(given: Node): unknown {
    const node = bare(given);
    if (isFunction(node)) return new Closure(node, this);
    switch (node.type) {
      case "StringLiteral":
      case "NumericLiteral":
      case "BooleanLiteral":
        return node.value;
      case "NullLiteral":
        return null;
      case "Identifier":
        return this.get(node.name);
      case "TemplateLiteral":
        return node.quasis
          .map(
            ({ value }, index) =>
              (value.cooked ?? "") + node.expressions.slice(index, index + 1).map((part) => show(this.evaluate(part))),
          )
          .join("")
          .slice(0, LONGEST_VALUE);
      case "ArrayExpression":
        return this.evaluateAll(node.elements);
      case "ObjectExpression":
        return Object.fromEntries(
          node.properties.flatMap((property) => {
            if (property.type !== "SpreadElement")
              return [
                [
                  nameOf(property.key) ?? show(this.evaluate(property.key)),
                  this.evaluate("value" in property ? property.value : property),
                ],
              ];
            const spread = this.evaluate(property.argument);
            return isRecord(spread) ? Object.entries(spread) : [];
          }),
        );
      default:
        return (this.#compute(node) ?? [new Unknown(textOf(this.source, node))])[0];
    }
  }

  evaluateAll(nodes: readonly (Node | null)[]): unknown[] {
    const values = nodes.flatMap((node) =>
      node?.type === "SpreadElement" ? this.evaluate(node.argument) : [node ? this.evaluate(node) : undefined],
    );
    return values.slice(0, LONGEST_VALUE);
  }

  /** What a helper of the file returns at its top level, such as a table. */
  #call({ node, scope: outer }: Closure, args: readonly Node[]): [unknown] | undefined {
    if (++this.#calls.made > MOST_CALLS || this.#calls.depth >= DEEPEST_CALL) return undefined;
    const [scope, values] = [outer.inner(), this.evaluateAll(args)];
    for (const [index, parameter] of node.params.entries()) scope.bind(parameter, values[index]);
    const statements = node.body.type === "BlockStatement" ? node.body.body : [];
    const last = statements.at(-1) ?? node.body;
    const result = last.type === "ReturnStatement" ? last.argument : last;
    this.#calls.depth++;
    for (const { id, init } of statements.flatMap((each) =>
      each.type === "VariableDeclaration" ? each.declarations : [],
    ))
      if (init) scope.bind(id, scope.evaluate(init));
    const value = result && scope.evaluate(result);
    this.#calls.depth--;
    return value instanceof Unknown ? undefined : [value];
  }

  /** The value in a list of one, since `undefined` is a value too. */
  #compute(node: Node): [unknown] | undefined {
    if (node.type === "UnaryExpression" && node.operator === "-") {
      const value = this.evaluate(node.argument);
      return typeof value === "number" ? [-value] : undefined;
    }
    if (node.type === "BinaryExpression" && node.operator === "+") {
      const [left, right] = [this.evaluate(node.left), this.evaluate(node.right)];
      if (typeof left === "number" && typeof right === "number") return [left + right];
      return [(show(left) + show(right)).slice(0, LONGEST_VALUE)];
    }
    if (node.type === "ConditionalExpression") {
      const test = this.evaluate(node.test);
      return test instanceof Unknown ? undefined : [this.evaluate(test ? node.consequent : node.alternate)];
    }
    if (node.type === "MemberExpression") {
      const owner = this.evaluate(node.object);
      const key = node.computed ? show(this.evaluate(node.property)) : (nameOf(node.property) ?? "");
      // As in describe(parse.name, ...).
      if (owner instanceof Unknown && key === "name") return [textOf(this.source, node.object)];
      return isRecord(owner) ? [fieldOf(owner, key)] : undefined;
    }
    if (!isCall(node)) return undefined;
    const helper = node.callee.type === "Identifier" ? this.get(node.callee.name) : undefined;
    if (helper instanceof Closure) return this.#call(helper, node.arguments);
    if (!node.arguments[0]) return undefined;
    const called = linksOf(node.callee)
      .map(({ name }) => name)
      .join(".");
    if (!/^(Object\.(keys|values|entries)|JSON\.stringify|String)$/.test(called)) return undefined;
    const value = this.evaluate(node.arguments[0]);
    if (called === "String") return [show(value)];
    if (called === "JSON.stringify") return [jsonOf(value)];
    return isRecord(value) ? [Object[called.slice("Object.".length) as "keys"](value)] : undefined;
  }
}

/** Constants that hold each other can stand for far more text than the file has, so this stops early. */
export function jsonOf(value: unknown): string {
  let left = 500;
  return String(JSON.stringify(value, (_key, inner: unknown) => (left-- > 0 ? inner : null))).slice(0, LONGEST_VALUE);
}

/** As `String` would show it. */
export function show(value: unknown): string {
  if (Array.isArray(value))
    return value
      .map((item) => (isRecord(item) ? "[object Object]" : String(item ?? "")))
      .join()
      .slice(0, LONGEST_VALUE);
  return isRecord(value) ? "[object Object]" : String(value);
}

import type { CallExpression, Node } from "@babel/types";
import { type Assertion, assertionsIn, type Style } from "../syntax/assertions.ts";
import {
  type Edit,
  eachChild,
  edited,
  isCall,
  isFunction,
  linksOf,
  parseSnippet,
  type Source,
  textOf,
  variablesIn,
} from "../syntax/tree.ts";
import type { Framework } from "../vocabulary.ts";
import { restyle } from "./matchers.ts";

const STYLES: Record<Framework, Style> = {
  jest: "jest",
  vitest: "jest",
  mocha: "chai",
  cypress: "chai",
  "node:test": "assert",
};
const MOCKS: Partial<Record<Framework, string>> = { jest: "jest", vitest: "vi" };
const JEST_NAMES: Record<string, string> = {
  before: "beforeAll",
  after: "afterAll",
  context: "describe",
  specify: "it",
};
const MOCHA_NAMES: Record<string, string> = { beforeAll: "before", afterAll: "after", test: "it" };
const RUNNER_NAMES = [
  "describe",
  "suite",
  "it",
  "test",
  "before",
  "after",
  "beforeAll",
  "afterAll",
  "beforeEach",
  "afterEach",
];

/** Rewrites a test for another framework. What has no equal there stays as it is, and is named in `warnings`. */
export function convert(code: string, from: Framework, to: Framework): { code: string; warnings: string[] } {
  const source = parseSnippet(code);
  const style = STYLES[to];
  const names = style === "jest" ? JEST_NAMES : MOCHA_NAMES;
  const assertions = new Map(assertionsIn(source.program).map((assertion) => [assertion.node, assertion]));
  const warnings = new Set<string>();
  const lacks = (what: string): undefined => void warnings.add(`${what} has no equal in ${to}, and is left as it was.`);

  /** The node's code, with the changes inside it. */
  const print = (node: Node | undefined): string => {
    if (!node) return "";
    const edits: Edit[] = [];
    const collect = (inner: Node): void => {
      const text = rewrite(inner);
      if (text === undefined) eachChild(inner, collect);
      else edits.push({ node: inner, text });
    };
    collect(node);
    return edited(source, node, edits);
  };

  function rewriteAssertion(assertion: Assertion): string | undefined {
    if (assertion.style === "other" || assertion.style === style) return undefined;
    return restyle(assertion, style, print(assertion.actual), print(assertion.expected[0])) ?? lacks(assertion.matcher);
  }

  function rewrite(node: Node): string | undefined {
    const assertion = assertions.get(node);
    if (assertion) return rewriteAssertion(assertion);
    if (node.type === "MemberExpression" && node.object.type === "Identifier") {
      const [owner, member] = [node.object.name, textOf(source, node.property)];
      if (owner === MOCKS[from] && MOCKS[to]) return `${MOCKS[to]}.${member}`;
      if (owner === MOCKS[from] && to === "node:test" && member === "fn") return "mock.fn";
      if (owner === "mock" && from === "node:test" && member === "fn" && MOCKS[to]) return `${MOCKS[to]}.fn`;
      const isOwn =
        owner === MOCKS[from] || /^(cy|Cypress)$/.test(owner) || (from === "node:test" && /^(mock|t)$/.test(owner));
      return isOwn || (owner === "expect" && style !== "jest") ? lacks(`${owner}.${member}`) : undefined;
    }
    if (!isCall(node)) return undefined;
    const [root, ...links] = linksOf(node.callee);
    if (!root || root.args || !(RUNNER_NAMES.includes(root.name) || Object.hasOwn(JEST_NAMES, root.name)))
      return undefined;
    const name = names[root.name] ?? root.name;
    const [body] = node.arguments.filter(isFunction);
    const takesDone = (framework: Framework): boolean => framework === "jest" || framework === "mocha";
    if (links.length === 0 && body && "params" in body && body.params.length > 0 && !(takesDone(from) && takesDone(to)))
      lacks(`The test's parameter "${textOf(source, body.params[0] as Node)}"`);
    const table = links.find((link) => link.name === "each")?.args?.[0];
    if (table && style !== "jest")
      return table.type === "TemplateLiteral" ? lacks("A table in a template literal") : loopOver(table, name, node);
    const callee = textOf(source, node.callee).replace(root.name, name);
    return name === root.name ? undefined : `${callee}(${node.arguments.map(print).join(", ")})`;
  }

  function loopOver(table: Node, name: string, { arguments: [title, body] }: CallExpression): string {
    const row = "const cells = Array.isArray(row) ? row : [row];";
    const named = `\`\${${print(title)}} (row \${index + 1})\``;
    return `(${print(table)}).forEach((row, index) => {\n  ${row}\n  ${name}(${named}, () => (${print(body)})(...cells));\n})`;
  }

  return { code: print(source.program), warnings: [...warnings] };
}

/** The imports that code in this framework needs. Jest, Mocha and Cypress have globals. */
export function runnerImports({ program }: Source, framework: Framework, bound: ReadonlySet<string>): string[] {
  const used = variablesIn(program);
  const needs = (name: string): boolean => used.has(name) && !bound.has(name);
  const from = (module: string, names: string[]): string[] =>
    names.some(needs) ? [`import { ${names.filter(needs).join(", ")} } from "${module}";`] : [];
  const assert = needs("assert") ? ['import assert from "node:assert/strict";'] : [];
  if (framework === "vitest")
    return [...assert, ...from("vitest", [...RUNNER_NAMES.filter((name) => !JEST_NAMES[name]), "expect", "vi"])];
  if (framework === "node:test") return [...assert, ...from("node:test", [...RUNNER_NAMES, "mock"])];
  return framework === "mocha" ? [...assert, ...from("chai", ["expect"])] : assert;
}

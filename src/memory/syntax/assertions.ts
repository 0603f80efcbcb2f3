import type { Node } from "@babel/types";
import { isCall, type Link, linksOf, walk } from "./tree.ts";

export type Style = "jest" | "chai" | "assert";

export interface Assertion {
  node: Node;
  /** `other` is a helper of the project's own, or a `should`. */
  style: Style | "other";
  matcher: string;
  negated: boolean;
  actual: Node | undefined;
  expected: Node[];
  /** The words between `expect(...)` and the matcher, such as `deep` or `rejects`. */
  flags: string[];
  /** It checks several things in one chain. */
  chained?: boolean;
}

const HELPER = /^(eq|(assert|expect|verify|check|should)([A-Z]\w*)?)$/;
const JEST_MATCHER = /^(to|last|nth)[A-Z]/;

export function assertionsIn(root: Node): Assertion[] {
  const found: Assertion[] = [];
  walk(root, (node, parent) => {
    if (!isCall(node) && node.type !== "MemberExpression") return;
    const isInChain =
      parent && (("object" in parent && parent.object === node) || ("callee" in parent && parent.callee === node));
    const assertion = isInChain ? undefined : read(node, linksOf(node));
    if (assertion) found.push(assertion);
  });
  return found;
}

function read(node: Node, given: Link[]): Assertion | undefined {
  const links = given[1] && /^(assert|expect)$/.test(given[1].name) && !given[0]?.args ? given.slice(1) : given;
  const [first, last] = [links[0], links.at(-1)] as [Link, Link];
  const names = links.map(({ name }) => name);
  if (first.name === "expect" && links.length > 1) {
    const start = first.args ? 0 : /^(soft|poll)$/.test(names[1] ?? "") && links.length > 2 ? 1 : -1;
    if (start < 0) return undefined;
    const flags = names.slice(1, -1);
    const style = JEST_MATCHER.test(last.name) ? "jest" : "chai";
    const chained = links.slice(1, -1).some(({ args }) => args);
    const actual = links[start]?.args?.[0];
    return {
      node,
      style,
      matcher: last.name,
      negated: flags.includes("not"),
      actual,
      expected: last.args ?? [],
      flags,
      chained,
    };
  }
  const [actual, ...expected] = last.args ?? [];
  if (first.name === "assert" && last.args && links.length <= 3) {
    const matcher = links.length === 1 ? "ok" : last.name;
    return { node, style: "assert", matcher, negated: /^(not|doesNot)/.test(matcher), actual, expected, flags: [] };
  }
  const should = links.find(({ name }) => name === "should");
  if (should && links.length > 1) {
    const [word] = should.args ?? [];
    const matcher = word?.type === "StringLiteral" ? word.value : last.name;
    return {
      node,
      style: "other",
      matcher,
      negated: /^not\./.test(matcher) || names.includes("not"),
      actual: undefined,
      expected: [],
      flags: [],
    };
  }
  if (links.length > 1 || !last.args || !HELPER.test(first.name)) return undefined;
  return { node, style: "other", matcher: first.name, negated: false, actual, expected, flags: [] };
}

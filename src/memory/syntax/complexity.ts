import type { Node } from "@babel/types";
import { eachChild, isCall, isFunction, nameOf, walk } from "./tree.ts";

const LOOPS = ["ForStatement", "ForInStatement", "ForOfStatement", "WhileStatement", "DoWhileStatement"];
const BRANCHES = new Set([...LOOPS, "IfStatement", "ConditionalExpression", "CatchClause", "LogicalExpression"]);
const NESTING = new Set([...LOOPS, "ConditionalExpression", "CatchClause", "SwitchStatement"]);
const NESTED_PARTS = new Set(["body", "consequent", "alternate", "cases"]);

/** McCabe's: one, and one for each decision, those of inner functions included. */
export function cyclomaticComplexity(root: Node): number {
  let paths = 1;
  walk(root, (node) => {
    const isLogicalAssignment = node.type === "AssignmentExpression" && /^(&&|\|\||\?\?)=$/.test(node.operator);
    if (BRANCHES.has(node.type) || isLogicalAssignment || (node.type === "SwitchCase" && node.test)) paths++;
  });
  return paths;
}

/** A break in the flow costs one, and one more for each level that it is nested at. */
export function cognitiveComplexity(root: Node, ownName?: string): number {
  let [total, recurs] = [0, false];
  const visit = (node: Node, depth: number, parent: Node): void => {
    if (node.type === "IfStatement") {
      total += parent.type === "IfStatement" && parent.alternate === node ? 1 : 1 + depth;
      visit(node.test, depth, node);
      visit(node.consequent, depth + 1, node);
      const isElse = node.alternate?.type !== "IfStatement";
      if (node.alternate && isElse) total++;
      if (node.alternate) visit(node.alternate, isElse ? depth + 1 : depth, node);
      return;
    }
    if (NESTING.has(node.type)) total += 1 + depth;
    const continuesRun = "operator" in node && parent.type === "LogicalExpression" && parent.operator === node.operator;
    if (node.type === "LogicalExpression" && !continuesRun) total++;
    if ((node.type === "BreakStatement" || node.type === "ContinueStatement") && node.label) total++;
    recurs ||= ownName !== undefined && isCall(node) && nameOf(node.callee) === ownName;
    const nests = NESTING.has(node.type) || isFunction(node);
    eachChild(node, (child, key) => visit(child, nests && NESTED_PARTS.has(key) ? depth + 1 : depth, node));
  };
  eachChild(root, (child) => visit(child, 0, root));
  return total + Number(recurs);
}

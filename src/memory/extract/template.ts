import type { Node } from "@babel/types";
import type { TestPattern } from "../pattern.ts";
import type { Assertion } from "../syntax/assertions.ts";
import { type FoundTest, HOOK, RUNNER_MODULE } from "../syntax/find-tests.ts";
import { effectImportsOf, type Import, importStatement } from "../syntax/imports.ts";
import {
  type Edit,
  edited,
  endOf,
  isCall,
  isFunction,
  linksOf,
  nameOf,
  namesBoundBy,
  type Source,
  startOf,
  textOf,
  variablesIn,
  walk,
} from "../syntax/tree.ts";
import { methodCalledBy, type Subject, writtenName } from "./subject.ts";

const GLOBAL = /^(process|global|globalThis|window)$/;
const holds = (outer: Node, inner: Node): boolean => startOf(outer) <= startOf(inner) && endOf(inner) <= endOf(outer);

/** What a test needs of the file around it. */
export interface Surroundings {
  /** Hooks, the file's preparations, and the declarations that they and the test use. */
  setup: Node[];
  /** Every variable that the test and its setup name. */
  variables: Set<string>;
}

interface BlockIndex {
  hooks: Node[];
  /** Statements that change something that is not theirs, as `dayjs.extend(utc)` does, with the name of that. */
  preparations: { node: Node; on: string }[];
  declarations: Map<string, Node>;
}

const indexes = new WeakMap<Node[], BlockIndex>();

function indexOf(block: Node[]): BlockIndex {
  const isHook = (node: Node): boolean => {
    const call = node.type === "ExpressionStatement" && isCall(node.expression) ? node.expression : undefined;
    const [first, second] = call ? linksOf(call.callee).map(({ name }) => name) : [];
    return HOOK.test(second ?? first ?? "") || (/^(jest|vi)$/.test(first ?? "") && second === "mock");
  };
  const index = indexes.get(block) ?? {
    hooks: block.filter(isHook),
    preparations: block.flatMap(preparationIn),
    declarations: new Map(block.flatMap((node) => namesBoundBy(node).map((name) => [name, node]))),
  };
  indexes.set(block, index);
  return index;
}

function preparationIn(node: Node): BlockIndex["preparations"] {
  if (node.type !== "ExpressionStatement") return [];
  const { expression } = node;
  // A call that is given a function may declare tests.
  const isPlainCall = isCall(expression) && !expression.arguments.some(isFunction);
  const target = expression.type === "AssignmentExpression" ? expression.left : isPlainCall && expression.callee;
  const [root, member] = target ? linksOf(target) : [];
  return root && member && !root.args ? [{ node, on: root.name }] : [];
}

/** A test in a loop comes with the loop, which gives it its variables. */
const extentOf = ({ call, loop }: FoundTest): Node => (loop && holds(loop, call) ? loop : call);

export function surroundingsOf(test: FoundTest, imports: ReadonlyMap<string, Import>): Surroundings {
  const extent = extentOf(test);
  const blocks = test.blocks
    .filter(([first]) => first && !holds(extent, first))
    .map(indexOf)
    .reverse();
  const preparations = (test.blocks[0] ? indexOf(test.blocks[0]).preparations : []).filter(({ on }) => {
    const module = imports.get(on)?.module;
    return module ? !RUNNER_MODULE.test(module) : GLOBAL.test(on);
  });
  const setup = new Set([...preparations.map(({ node }) => node), ...blocks.flatMap(({ hooks }) => hooks)]);
  const variables = variablesIn(extent);
  for (const hook of setup) variablesIn(hook, variables);
  // A set's loop also meets what is added to it meanwhile.
  for (const name of variables) {
    const node = imports.has(name)
      ? undefined
      : blocks.find(({ declarations }) => declarations.has(name))?.declarations.get(name);
    if (node && !holds(node, extent) && setup.size < setup.add(node).size) variablesIn(node, variables);
  }
  return { setup: [...setup].sort((a, b) => startOf(a) - startOf(b)), variables };
}

export interface TemplateParts extends Surroundings {
  source: Source;
  imports: ReadonlyMap<string, Import>;
  test: FoundTest;
  /** The other tests of its loop, which the template leaves out. */
  siblings: readonly FoundTest[];
  subject: Subject | undefined;
  assertions: readonly Assertion[];
}

export function templateOf(parts: TemplateParts): TestPattern["testTemplate"] {
  const { source, imports, test, siblings, subject, assertions, setup, variables } = parts;
  const extent = extentOf(test);
  const names: Edit[] = [];
  const calls: Node[][] = [];
  for (const root of subject ? [extent, ...setup] : []) {
    walk(root, (node, parent) => {
      const method = subject?.isMethod ? methodCalledBy(node) : undefined;
      const isSubject = subject?.isMethod
        ? method && nameOf(method) === subject.written
        : writtenName(node, parent) === subject?.written;
      if (!isSubject) return;
      const isShorthand = parent?.type === "ObjectProperty" && parent.shorthand;
      names.push({ node: method ?? node, text: `${isShorthand ? `${subject?.written}: ` : ""}{{functionName}}` });
      const call = method ? node : parent && "callee" in parent && parent.callee === node ? parent : undefined;
      if (call && "arguments" in call && holds(test.call, call)) calls.push(call.arguments as Node[]);
    });
  }

  const placeholders = subject && names.length > 0 ? [{ name: "functionName", example: subject.written }] : [];
  const edits = [...names];
  /** A placeholder holds no other, and no assertion. */
  const mark = (kind: string, lists: Node[][]): void => {
    let count = 0;
    for (const list of lists) {
      const [first, last] = [list[0], list.at(-1)];
      const node = first && last && ({ ...first, end: endOf(last) } as Node);
      if (
        !node ||
        edits.some((edit) => holds(node, edit.node) || holds(edit.node, node)) ||
        assertions.some((each) => holds(node, each.node))
      )
        continue;
      const name = ++count === 1 ? kind : `${kind}${count}`;
      edits.push({ node, text: `{{${name}}}` });
      placeholders.push({ name, example: dedented(source, extent, textOf(source, node)) });
    }
  };
  mark("description", test.call.arguments[0]?.type === "StringLiteral" ? [[test.call.arguments[0]]] : []);
  mark("params", calls);
  mark(
    "expected",
    assertions.map(({ expected }) => expected.slice(0, 1)),
  );
  for (const { call } of siblings)
    if (!holds(call, test.call) && !holds(test.call, call)) edits.push({ node: call, text: "void 0" });

  const fill = (node: Node): string => dedented(source, node, edited(source, node, edits));
  const needed = [...variables].flatMap((local) => {
    const from = imports.get(local);
    return from && !RUNNER_MODULE.test(from.module) ? importStatement(local, from) : [];
  });
  return {
    code: fill(extent),
    placeholders,
    assertions: assertions.map(({ matcher, negated, node }) => ({ matcher, negated, template: fill(node) })),
    setup: setup.map(fill).join("\n"),
    imports: [...needed, ...effectImportsOf(source.program)],
  };
}

/** Less the indent of the line that the node starts on. The lines of a template literal are its value, so they stay. */
function dedented({ text }: Source, node: Node, code: string): string {
  if (!code.includes("\n") || code.split("`").some((part, index) => index % 2 === 1 && part.includes("\n")))
    return code;
  const lineStart = startOf(node) - (node.loc?.start.column ?? 0);
  const indent = /^[ \t]*/.exec(text.slice(lineStart, startOf(node)))?.[0] ?? "";
  return code.replaceAll(`\n${indent}`, "\n");
}

import type { CallExpression, Function as FunctionNode, Node } from "@babel/types";
import { InputError } from "../../base/errors.ts";
import type { Framework } from "../vocabulary.ts";
import { Closure, fieldOf, isRecord, Scope, show, Unknown } from "./constants.ts";
import type { Import } from "./imports.ts";
import { rowsOf, rowTitle } from "./tables.ts";
import { bare, eachChild, isCall, isFunction, type Link, linksOf, nameOf, type Source, startOf } from "./tree.ts";

const MOST_STEPS = 500_000;
const MOST_TESTS = 20_000;
const LONGEST_TITLE = 500;

export const RUNNER_MODULE = /^(vitest|node:test|mocha|@jest\/globals)$/;
export const HOOK = /^(before|after)(Each|All)?$|^(setup|teardown|suiteSetup|suiteTeardown)$/;
const RUNNER = /^(?:[xf]?(it|test|specify)|[xf]?(describe|context|suite))$/;
const MODIFIER = /^(only|skip|todo|each|for|concurrent|sequential|shuffle|failing|fails|skipIf|runIf)$/;

export interface FoundTest {
  call: CallExpression;
  body: FunctionNode | undefined;
  /** The titles from the outermost suite down, once for each row and each turn of a loop. */
  titles: string[][];
  skipped: boolean;
  /** The statements of each block around it, outermost first. */
  blocks: Node[][];
  /** The loop, if any, that gives it its variables. */
  loop: Node | undefined;
}

export interface TestFile {
  tests: FoundTest[];
  describeBlocks: number;
  hooks: string[];
}

interface Place extends Pick<FoundTest, "skipped" | "blocks" | "loop"> {
  suites: string[];
  scope: Scope;
  /** In a `node:test` test, the parameter whose `test` method starts a subtest. */
  context?: string | undefined;
}

/** Follows a file as its runner would while collecting: through suites, tables, loops and the file's own helpers. */
export function findTests(source: Source, imports: ReadonlyMap<string, Import>, framework: Framework): TestFile {
  const tests = new Map<Node, FoundTest>();
  const [suites, hooks, entered, running] = [new Set<Node>(), new Set<string>(), new Set<Node>(), new Set<Node>()];
  const declared: [FunctionNode, Place][] = [];
  const aliases = new Map<string, string>();
  for (const [local, { module, name }] of imports)
    if (RUNNER_MODULE.test(module)) aliases.set(local, name === "*" || name === "default" ? "test" : name);
  let [steps, count] = [0, 0];

  function enter(node: FunctionNode, args: readonly unknown[] | undefined, place: Place, outer = place.scope): void {
    if (running.has(node)) return;
    const scope = outer.inner();
    for (const [index, parameter] of node.params.entries())
      scope.bind(parameter, args ? args[index] : new Unknown(`\${${nameOf(parameter) ?? ""}}`));
    entered.add(node);
    running.add(node);
    visit(node.body, { ...place, scope });
    running.delete(node);
  }

  function visit(node: Node, place: Place): void {
    if (++steps > MOST_STEPS) throw new InputError("Its loops and tables take too long to unfold.");
    if (isFunction(node)) return void declared.push([node, place]);
    if (node.type === "Program" || node.type === "BlockStatement") {
      const inner = { ...place, scope: place.scope.inner(), blocks: [...place.blocks, node.body] };
      for (const each of node.body)
        if (isFunction(each) && "id" in each) inner.scope.bind(each.id, new Closure(each, inner.scope));
      for (const each of node.body) visit(each, inner);
    } else if (node.type === "ForOfStatement" || node.type === "ForInStatement") {
      const over = place.scope.evaluate(node.right);
      const items = isRecord(over) ? Object[node.type === "ForOfStatement" ? "values" : "keys"](over) : [over];
      // A list that looks empty is filled by code that only running would follow.
      for (const item of items.length > 0 ? items : [new Unknown("?")]) {
        const scope = place.scope.inner();
        scope.bind(node.left.type === "VariableDeclaration" ? node.left.declarations[0]?.id : node.left, item);
        visit(node.body, { ...place, scope, loop: node });
      }
    } else {
      if (node.type === "VariableDeclarator" && node.init) declare(node.id, node.init, place);
      if (!isCall(node) || !follow(node, place)) eachChild(node, (child) => visit(child, place));
    }
  }

  function declare(id: Node, init: Node, { scope }: Place): void {
    scope.bind(id, scope.evaluate(init));
    // As in `const itOnLinux = isLinux ? it : it.skip` and `const test = base.extend({...})`.
    const [root, ...rest] = linksOf(init.type === "ConditionalExpression" ? init.consequent : init);
    const runner = aliases.get(root?.name ?? "") ?? root?.name ?? "";
    if (
      id.type === "Identifier" &&
      RUNNER.test(runner) &&
      !root?.args &&
      rest.every(({ name }) => name === "extend" || MODIFIER.test(name))
    )
      aliases.set(id.name, runner);
  }

  /** False for a call that declares no tests itself. */
  function follow(call: CallExpression, place: Place): boolean {
    const { scope } = place;
    const [root, ...links] = linksOf(call.callee) as [Link, ...Link[]];
    const helper = links.length === 0 ? scope.get(root.name) : undefined;
    if (helper instanceof Closure) {
      enter(helper.node, scope.evaluateAll(call.arguments), place, helper.scope);
      return true;
    }
    let name = aliases.get(root.name) ?? root.name;
    const isMember = name === "test" || name === place.context;
    if (isMember && links[0] && (RUNNER.test(links[0].name) || HOOK.test(links[0].name)))
      name = links.shift()?.name ?? "";
    if (HOOK.test(name) && links.length === 0) return Boolean(hooks.add(name));
    if (RUNNER.test(name) && !root.args && links.every((link) => MODIFIER.test(link.name)))
      return declareTests(call, name, links, place);

    const [callback, callee] = [call.arguments[0], bare(call.callee)];
    if (isFunction(callee)) enter(callee, scope.evaluateAll(call.arguments), place);
    if (
      !isFunction(callback) ||
      callee.type !== "MemberExpression" ||
      !/^(forEach|map)$/.test(nameOf(callee.property) ?? "")
    )
      return false;
    const items = scope.evaluate(callee.object);
    for (const args of Array.isArray(items) && items.length > 0
      ? items.map((item, index) => [item, index])
      : [undefined])
      enter(callback, args, { ...place, loop: call });
    return true;
  }

  function declareTests(call: CallExpression, name: string, links: Link[], place: Place): boolean {
    const [first, ...others] = call.arguments;
    if (!first || links.some((link) => /^(each|for|skipIf|runIf)$/.test(link.name) && !link.args)) return false;
    const values = place.scope.evaluateAll(others);
    const given = (call.arguments as Node[]).findLast(isFunction);
    const closure = given ? new Closure(given, place.scope) : values.find((value) => value instanceof Closure);
    const title = isFunction(first)
      ? ""
      : first.type === "Identifier" && place.scope.get(first.name) instanceof Closure
        ? first.name
        : show(place.scope.evaluate(first));
    const skipped =
      place.skipped ||
      others.length + Number(isFunction(first)) === 0 ||
      name.startsWith("x") ||
      links.some((link) => link.name === "skip" || link.name === "todo") ||
      values.some(
        (options) => isRecord(options) && (fieldOf(options, "skip") === true || fieldOf(options, "todo") === true),
      );
    const table = links.find((link) => link.name === "each" || link.name === "for");
    const rows = table?.args?.[0] && rowsOf(table.args[0], place.scope);
    const isSuite = RUNNER.exec(name)?.[2] !== undefined;

    for (const [index, row] of (rows ?? [undefined]).entries()) {
      const titles = [...place.suites, (row ? rowTitle(title, row, index, framework) : title).slice(0, LONGEST_TITLE)];
      const inner = { ...place, suites: titles, skipped, loop: isSuite && table ? call : place.loop };
      if (isSuite) {
        suites.add(call);
        if (closure)
          enter(closure.node, table?.name === "for" && row && row.length > 1 ? [row] : row, inner, closure.scope);
        continue;
      }
      if (++count > MOST_TESTS) throw new InputError(`It has over ${MOST_TESTS} tests.`);
      const test = tests.get(call) ?? {
        call,
        body: closure?.node,
        titles: [],
        skipped,
        blocks: place.blocks,
        loop: place.loop,
      };
      tests.set(call, test);
      test.titles.push(titles);
      const [context] = closure && framework === "node:test" ? closure.node.params : [];
      if (closure && context) enter(closure.node, undefined, { ...inner, context: nameOf(context) }, closure.scope);
    }
    return true;
  }

  visit(source.program, { suites: [], scope: new Scope(source), skipped: false, blocks: [], loop: undefined });
  // Something that we can't follow may call these.
  for (const [node, place] of declared) if (!entered.has(node)) enter(node, undefined, place);
  const inOrder = [...tests.values()].sort((a, b) => startOf(a.call) - startOf(b.call));
  return { tests: inOrder, describeBlocks: suites.size, hooks: [...hooks] };
}

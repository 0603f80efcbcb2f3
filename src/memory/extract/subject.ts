import type { Node } from "@babel/types";
import type { Assertion } from "../syntax/assertions.ts";
import { type FoundTest, RUNNER_MODULE } from "../syntax/find-tests.ts";
import type { Import } from "../syntax/imports.ts";
import type { Definition } from "../syntax/module-summary.ts";
import { endOf, isCall, isVariable, nameOf, startOf, walk } from "../syntax/tree.ts";
import type { ImportTrail } from "./modules.ts";

const TEST_SUPPORT = /(^|\/)(tests?|specs?|__\w+__|cypress|fixtures)\/|\.(test|spec)\.|test-?(utils?|helpers?)/i;

/** The function under test, and how the test names it. */
export interface Subject {
  definition: Definition;
  /** `parse`, `lib.parse`, or for a method its name alone. */
  written: string;
  isMethod: boolean;
}

type Lookup = ReturnType<ImportTrail["lookUp"]>;

/** The name that a node gives a function: `parse`, or `lib.parse`. */
export function writtenName(node: Node, parent: Node | undefined): string | undefined {
  if (isVariable(node, parent)) return nameOf(node);
  if (node.type !== "MemberExpression" || node.computed || node.object.type !== "Identifier") return undefined;
  return `${node.object.name}.${nameOf(node.property)}`;
}

export function methodCalledBy(node: Node): Node | undefined {
  return isCall(node) && "property" in node.callee && !("computed" in node.callee && node.callee.computed)
    ? node.callee.property
    : undefined;
}

/** Picks, for each test of one file, the workspace's function that it is most about. */
export class Subjects {
  readonly #lookups = new Map<string, Lookup>();
  readonly #stem: string;

  constructor(
    file: string,
    private readonly imports: ReadonlyMap<string, Import>,
    private readonly trail: ImportTrail,
  ) {
    this.#stem = plain(/([^/.]*)[^/]*$/.exec(file)?.[1] ?? "");
  }

  async of(test: FoundTest, setup: readonly Node[], assertions: readonly Assertion[]): Promise<Subject | undefined> {
    const isAsserted = (node: Node): boolean =>
      assertions.some(({ actual }) => actual && startOf(actual) <= startOf(node) && endOf(node) <= endOf(actual));
    const weights = new Map<string, number>();
    const note = (name: string, weight: number): unknown => weights.set(name, Math.max(weight, weights.get(name) ?? 0));
    for (const root of [...setup, ...(test.body ? [test.body] : [])]) {
      walk(root, (node, parent) => {
        const [name, method] = [writtenName(node, parent), methodCalledBy(node)];
        const isImported = name && this.imports.has(name.split(".")[0] ?? "");
        if (!isImported && !method) return;
        const weight = root !== test.body ? 0.5 : isAsserted(node) ? 3 : 2;
        if (method) note(`.${nameOf(method)}`, weight);
        else if (name) note(name, parent && "object" in parent ? weight / 2 : weight);
      });
    }

    const candidates: Subject[] = [];
    const methods = new Set<Definition[]>();
    for (const written of weights.keys()) {
      const found = await this.#lookUp(written);
      if (found?.definition) candidates.push({ definition: found.definition, written, isMethod: false });
      if (found) methods.add(found.methods);
    }
    for (const definition of [...methods].flat())
      if (weights.has(`.${definition.name}`)) candidates.push({ definition, written: definition.name, isMethod: true });

    const titles = test.titles[0] ?? [];
    const words = new Set(titles.flatMap((title) => title.match(/[\w$]+/g) ?? []));
    const score = ({ definition, written, isMethod }: Subject): number => {
      const name = written.split(".").at(-1) ?? "";
      const isTitle = titles.some((title) => plain(title) === plain(name));
      const named = 4 * Number(isTitle) + 2 * Number(words.has(name)) + 3 * Number(this.#stem === plain(name));
      return (
        named +
        Number(plain(definition.file).includes(this.#stem)) +
        (weights.get(isMethod ? `.${name}` : written) ?? 0)
      );
    };
    const scored = candidates
      .filter(({ definition }) => !TEST_SUPPORT.test(definition.file))
      .map((each) => [score(each), each] as const);
    return scored.sort(([a], [b]) => b - a)[0]?.[1];
  }

  #lookUp(written: string): Lookup | undefined {
    const [local = "", member] = written.split(".");
    const given = this.imports.get(local);
    if (!given || RUNNER_MODULE.test(given.module)) return undefined;
    if (!this.#lookups.has(written)) this.#lookups.set(written, this.trail.lookUp(given, member));
    return this.#lookups.get(written);
  }
}

const plain = (name: string): string => name.toLowerCase().replace(/[^a-z\d]/g, "");

import * as z from "zod";
import { InputError, messageOf } from "../../base/errors.ts";
import { checked, LONGEST_CODE, type TestPattern } from "../pattern.ts";
import { importsOf } from "../syntax/imports.ts";
import { namesBoundBy, parseSnippet, variablesIn } from "../syntax/tree.ts";
import { FRAMEWORKS } from "../vocabulary.ts";
import { convert, runnerImports } from "./convert.ts";

const optionsSchema = z.strictObject({
  functionName: z
    .string()
    .regex(/^[\p{ID_Start}_$][\p{ID_Continue}$.]{0,200}$/u, "expected a function's name")
    .optional(),
  /** Where to import that function from. */
  module: z.string().max(2000).optional(),
  framework: z.enum(FRAMEWORKS).optional(),
  /** Code for placeholders, by name. The others keep the original test's. */
  values: z.record(z.string(), z.string().max(LONGEST_CODE)).default({}),
});

/** What to render a pattern for. With nothing given, it is the original test. */
export type RenderOptions = z.input<typeof optionsSchema>;

/** A test file, and what in it still needs a person or a model. */
export interface Rendering {
  code: string;
  warnings: string[];
}

type Placeholders = TestPattern["testTemplate"]["placeholders"];

/** In one pass, so that a value which looks like a placeholder stays as it is. */
export function filled(template: string, placeholders: Placeholders, values: Record<string, string> = {}): string {
  const known = new Map([
    ...placeholders.map(({ name, example }) => [name, example] as const),
    ...Object.entries(values),
  ]);
  return template.replace(/\{\{(\w+)\}\}/g, (mark, name: string) => known.get(name) ?? mark);
}

export function renderPattern(pattern: TestPattern, options: RenderOptions): Rendering {
  const {
    functionName,
    module,
    framework = pattern.framework,
    values,
  } = checked(optionsSchema, options, "The rendering");
  const { code, setup, imports, placeholders } = pattern.testTemplate;
  const template = setup ? `${setup}\n\n${code}` : code;
  const stray = Object.keys(values).find((name) => !template.includes(`{{${name}}}`));
  if (stray)
    throw new InputError(
      `values: the pattern has no placeholder "${stray}". It has: ${placeholders.map(({ name }) => name).join(", ")}.`,
    );

  const all = { ...(functionName && { functionName }), ...values };
  const text = filled(template, placeholders, all);
  const warnings = placeholders
    .filter(({ name, example }) => example === undefined && !(name in all))
    .map(({ name }) => `{{${name}}} has no value.`);
  if (functionName && !template.includes("{{functionName}}"))
    warnings.push(`The test names no function, so ${functionName} is not in it.`);
  try {
    const converted =
      framework === pattern.framework ? { code: text, warnings: [] } : convert(text, pattern.framework, framework);
    const source = parseSnippet(converted.code);
    const used = variablesIn(source.program);
    const [local] = functionName?.split(".") ?? [];
    const own = local && module ? [`import { ${local} } from ${JSON.stringify(module)};`] : [];
    const locals = (line: string): string[] => [...importsOf(parseSnippet(line).program).keys()];
    // Another framework brings its own `expect`.
    const replaced = [module && local, framework !== pattern.framework && "expect"];
    const isNeeded = (names: string[]): boolean =>
      names.length === 0 || names.some((name) => used.has(name) && !replaced.includes(name));
    const kept = imports.filter((line) => isNeeded(locals(line)));
    const bound = new Set([
      ...source.program.body.flatMap(namesBoundBy),
      ...importsOf(source.program).keys(),
      ...kept.flatMap(locals),
    ]);
    const head = [...runnerImports(source, framework, bound), ...own, ...kept];
    return {
      code: `${head.length > 0 ? `${head.join("\n")}\n\n` : ""}${converted.code}\n`,
      warnings: [...warnings, ...converted.warnings],
    };
  } catch (error) {
    return {
      code: `${text}\n`,
      warnings: [...warnings, `It does not parse, so it has no imports and is not converted: ${messageOf(error)}`],
    };
  }
}

import { InputError } from "../base/errors.ts";
import { fromHere } from "./navigate.ts";
import type { CommonOptions } from "./options.ts";
import { runTask } from "./run-task.ts";

interface PatternOptions extends CommonOptions {
  function?: string;
  module?: string;
  framework?: string;
  type?: string;
  minQuality?: number;
  coverage?: string;
  limit?: number;
}

const TARGETS: Record<string, string> = {
  list: "",
  stats: "",
  lessons: "",
  show: "a pattern's id",
  render: "a pattern's id",
  delete: "a pattern's id",
  "delete-lesson": "a lesson's id",
  gaps: "a coverage report",
  record: "a test report",
};

export function patterns(operation: string, targets: string[], options: PatternOptions): Promise<void> {
  const takesMany = operation === "extract" || operation === "find";
  if (!takesMany && !Object.hasOwn(TARGETS, operation))
    throw new InputError(
      `There is no operation "${operation}". Choose from: extract, find, ${Object.keys(TARGETS).join(", ")}.`,
    );
  if (!takesMany && targets.length !== (TARGETS[operation] ? 1 : 0))
    throw new InputError(`${operation} takes ${TARGETS[operation] || "no target"}.`);
  const [target = ""] = targets;
  const { function: name, module, framework, type: patternType, minQuality, limit, coverage, json } = options;
  if (operation.includes("lesson"))
    return runTask(options, { skill: "memory", input: { operation, id: target || undefined, limit } });

  return runTask(options, async (connection) => {
    const here = (path: string): string => fromHere(path, connection);
    const aimed = (): object => {
      if (operation === "extract")
        return { testFiles: target ? targets.map(here) : undefined, report: coverage && here(coverage), brief: !json };
      if (operation === "gaps" || operation === "record") return { report: here(target) };
      if (operation !== "find") return { patternId: target || undefined };
      return targets.length === 1 && /\.\w+$/.test(target)
        ? { file: here(target) }
        : { text: targets.join(" ") || undefined };
    };
    const filters = { function: name, module, framework, patternType, minQuality, limit };
    return {
      skill: "test-patterns",
      input: { operation: operation === "show" ? "get" : operation, ...filters, ...aimed() },
    };
  });
}

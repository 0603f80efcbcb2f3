// A story as files: the project and PRD that the model gets, and the script that judges its work.
import { PROJECTS } from "./projects.mjs";

export const HELD = "Every hidden case held.";

const callOf = (name, args) => `${name}(${args.map((value) => JSON.stringify(value)).join(", ")})`;

export function assertionOf(name, args, result) {
  return typeof result === "function"
    ? `assert.throws(() => ${callOf(name, args)}, ${result.name});`
    : `assert.deepEqual(${callOf(name, args)}, ${JSON.stringify(result)});`;
}

export function filesOf({ id, project, file, name, title, description, shown }) {
  const { files, cases } = PROJECTS[project];
  const tests = [
    'import assert from "node:assert/strict";\nimport { test } from "node:test";',
    ...cases.map(([from, tested]) => `import { ${tested} } from "../${from}";`),
    ...cases.map(
      ([, tested, args, result]) => `\ntest("${tested}", () => {\n  ${assertionOf(tested, args, result)}\n});`,
    ),
  ];
  const criteria = shown.map(([args, result]) => `${callOf(name, args)} gives ${JSON.stringify(result)}`);
  const stories = [
    {
      id,
      title,
      description: `${name}, exported from ${file}. ${description}`,
      acceptance_criteria: criteria,
      passes: false,
    },
  ];
  return {
    ...files,
    "package.json": `${JSON.stringify({ name: project, type: "module", scripts: { test: "node --test" } }, null, 2)}\n`,
    "test/project.test.js": `${tests.join("\n")}\n`,
    "prd.json": `${JSON.stringify({ project, feature: id, quality_checks: { test: "node --test" }, user_stories: stories }, null, 2)}\n`,
  };
}

/** The project's own cases count too. It prints its last line only if it got there, whatever the exit code. */
export function hiddenScriptOf({ project, file, name, shown, hidden }) {
  const cases = [...PROJECTS[project].cases, ...[...shown, ...hidden].map((each) => [file, name, ...each])];
  const blocks = cases.map(
    ([from, tested, args, result]) =>
      `{ const { ${tested} } = await import("./${from}"); ${assertionOf(tested, args, result)} }`,
  );
  return ['import assert from "node:assert/strict";', ...blocks, `console.log("${HELD}");`].join("\n");
}

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { parse } from "@babel/parser";
import { expect, test } from "vitest";

const source = fileURLToPath(new URL("../src", import.meta.url));

function statementsOf(file: string) {
  return parse(readFileSync(join(source, file), "utf8"), { sourceType: "module", plugins: ["typescript"] }).program
    .body;
}

function declarationOf(file: string, name: string) {
  return statementsOf(file).find(
    ({ type, declaration }) =>
      type === "ExportNamedDeclaration" && (declaration?.declarations?.[0] ?? declaration)?.id.name === name,
  );
}

const hasDocComment = (node) => /^\*\s+\S/.test(node?.leadingComments?.at(-1)?.value ?? "");

test("every export of the package has a doc comment", () => {
  const exported = statementsOf("index.ts").flatMap(({ source, specifiers }) =>
    specifiers.map((specifier) => ({
      name: specifier.exported.name,
      isDocumented: [specifier, declarationOf(source.value, specifier.local.name)].some(hasDocComment),
    })),
  );
  expect(exported.map(({ name }) => name)).toContain("createWorker");
  expect(exported.filter(({ isDocumented }) => !isDocumented)).toEqual([]);
});

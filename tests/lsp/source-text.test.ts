import fc from "fast-check";
import { expect, test } from "vitest";
import { Document } from "../../src/lsp/document.ts";
import { namesIn } from "../../src/lsp/outline.ts";
import { clangd } from "../../src/lsp/servers/c.ts";
import { gopls } from "../../src/lsp/servers/go.ts";
import { pyright } from "../../src/lsp/servers/python.ts";
import { rustAnalyzer } from "../../src/lsp/servers/rust.ts";
import { typescript } from "../../src/lsp/servers/typescript.ts";

const joined = (...pieces: string[]) => fc.array(fc.constantFrom(...pieces), { maxLength: 30 });

test("a position counts code points or UTF-16 units, whatever the line endings and with or without a BOM", () => {
  const lines = fc.array(joined("a", " ", "🎉", "漢", "é", "\t"), { minLength: 1, maxLength: 5 });
  fc.assert(
    fc.property(lines, fc.constantFrom("\n", "\r\n", "\r"), fc.constantFrom("", "\uFEFF"), (all, end, bom) => {
      const before = all.map((line) => line.join("")).join(end);
      const document = new Document("a.ts", `${bom}${before}x${end}`);
      const columns = { "code-points": all.at(-1).length, "utf-16": all.at(-1).join("").length };
      for (const [unit, character] of Object.entries(columns)) {
        const position = { line: all.length - 1, character };
        expect(document.positionAt(before.length, unit)).toEqual(position);
        expect(document.offsetAt(position, unit)).toBe(before.length);
      }
    }),
    { seed: 6 },
  );
});

test("blanking out comments and strings never moves any code", () => {
  const pieces = joined(...'` { } ${ " \' """ \\ / // /* */ # f r x 🎉 ( [ ]'.split(" "), "\n", " ");
  fc.assert(
    fc.property(pieces, fc.constantFrom(typescript, pyright, gopls, clangd, rustAnalyzer), (parts, { syntax }) => {
      const text = parts.join("");
      const code = syntax.withoutProse(text);
      expect(code.replaceAll(" ", (_space, index) => text[index])).toBe(text);
    }),
    { seed: 6, numRuns: 1000 },
  );
});

test.each([
  [typescript, "yes(`no \x24{yes({ a: `no \x24{yes}` })} no`, yes) // no"],
  [typescript, "yes.split(/[`'/]no/); yes / 2 / yes; '`no'; yes"],
  [typescript, "<p>It's {yes}, isn't it</p>"],
  [pyright, 'yes(f"no {yes.a} {{no}}", "{no}", """\nno""")  # no'],
  [rustAnalyzer, "fn a<'b>(yes: &'b str) { r#\"no\"no\"#; '\"'; yes }"],
  [gopls, 'yes(`no\n"`, yes) /* no */'],
])("code is told from prose: case %#", ({ syntax }, text) => {
  expect(syntax.withoutProse(text).match(/yes|no/g)).toEqual(text.match(/yes/g));
});

test("a generated file's string of millions of escapes is still a string", () => {
  const text = `yes("${"\\x41".repeat(4e6)}\\"no\\\\", yes)`;
  expect(gopls.syntax.withoutProse(text).match(/yes|no/g)).toEqual(["yes", "yes"]);
});

test("a qualified name is read as each language writes it", () => {
  const written = ["Parser.parse", "Parser::parse", "(*Parser[T]).parse", "Parser#parse()", "Parser<A<B>>::parse"];
  expect(written.map(namesIn)).toEqual(written.map(() => ["Parser", "parse"]));
});

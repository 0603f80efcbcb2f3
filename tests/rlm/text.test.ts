import { writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { chunksOf } from "../../src/rlm/text/chunker.ts";
import { Corpus } from "../../src/rlm/text/corpus.ts";
import { labelledText, linesOf, textOf } from "../../src/rlm/text/excerpts.ts";
import { searchKeywords } from "../../src/rlm/text/keyword-search.ts";
import { detectKind } from "../../src/rlm/text/kinds.ts";
import { LineQueries } from "../../src/rlm/text/line-queries.ts";
import { tempFolder } from "../support/temp-folder.ts";

const seeded = { seed: 7, numRuns: 200 };

function corpusMaker() {
  const pack = join(tempFolder(), "pack");
  let corpus: Corpus | undefined;
  onTestFinished(() => corpus?.close());
  return (texts: Record<string, string | Buffer>) => {
    corpus?.close();
    const contents = Object.values(texts).map((text) => Buffer.from(text));
    writeFileSync(pack, Buffer.concat(contents));
    let offset = 0;
    const files = Object.keys(texts).map((name, index) => {
      offset += contents[index].length;
      return { name, size: contents[index].length, offset: offset - contents[index].length };
    });
    corpus = new Corpus({ pack, files });
    const all = [[0, corpus.size]];
    const chunks = (bytes: number) => [...chunksOf(corpus, all, bytes)];
    return { corpus, all, chunks, queries: new LineQueries(corpus, () => {}) };
  };
}

const atoms = [
  "\n",
  "\r\n",
  "\n\n",
  " ",
  "é",
  "日本",
  "😀",
  '"',
  ",",
  "# ",
  "```",
  "}",
  "10:00:01 ",
  "Ann: ",
  "\0",
  "x".repeat(90),
];
const anyText = fc.array(fc.constantFrom(...atoms), { maxLength: 400, size: "max" }).map((parts) => parts.join(""));
const anyName = fc.constantFrom("a.log", "b.ts", "c.md", "d.csv", "e.jsonl", "f.txt");

test("chunks rejoin to the exact input, split no character, and fit with their labels", () => {
  const make = corpusMaker();
  fc.assert(
    fc.property(fc.dictionary(anyName, anyText), fc.integer({ min: 256, max: 3000 }), (texts, most) => {
      if (texts["d.csv"]) texts["d.csv"] = `id,text\n${texts["d.csv"]}`;
      const { corpus, chunks } = make(texts);
      const parts = chunks(most).map((chunk) => textOf(corpus, chunk));
      expect(parts.join("")).toBe(Object.values(texts).join(""));
      expect(parts).not.toContain("");
      for (const chunk of chunks(most))
        expect(Buffer.byteLength(labelledText(corpus, chunk, false))).toBeLessThanOrEqual(most);
    }),
    seeded,
  );
});

test("chunks cover any bytes at all, once each", () => {
  const make = corpusMaker();
  fc.assert(
    fc.property(anyName, fc.uint8Array({ maxLength: 4000, size: "max", min: 0x7f }), (name, bytes) => {
      const spans = make({ [name]: Buffer.from(bytes) })
        .chunks(256)
        .flat();
      expect([0, ...spans.map(([, end]) => end)]).toEqual([...spans.map(([start]) => start), bytes.length]);
      expect(spans.every(([start, end]) => end > start && end - start <= 256)).toBe(true);
    }),
    seeded,
  );
});

const body = (lines: number, line: string) => line.repeat(lines);
const UNITS = {
  log: (n, lines) =>
    `2026-03-01 10:00:0${n % 10} ERROR failed\njava.io.IOException: x\n${body(lines, "\tat A.b(A.java:1)\n")}Caused by: y\n`,
  code: (n, lines) => `/** Does it. */\nexport function f${n}() {\n${body(lines, "  const a = 1;\n\n")}}\n\n`,
  document: (n, lines) => `## Part ${n}\n\n${body(lines, "Some words here.\n\n")}\`\`\`sh\n# a comment\n\`\`\`\n`,
  conversation: (n, lines) => `${n % 2 ? "Ann" : "Bo"}: well,\n${body(lines, "and more\n\n")}`,
  jsonl: (n, lines) => `{"n": ${n}, "text": "${body(lines, "a, b. ")}"}\n`,
  csv: (n, lines) => `${n},5" disk,"${body(lines, 'a ""b"",\n')}"\n`,
};

test.each(Object.entries(UNITS))("%s is cut only between its units", (kind, unit) => {
  const make = corpusMaker();
  const header = kind === "csv" ? "id,size,text\n" : "";
  const sizes = fc.array(fc.integer({ min: 0, max: 6 }), { minLength: 12, maxLength: 60 });
  fc.assert(
    fc.property(sizes, fc.integer({ min: 350, max: 900 }), fc.constantFrom("\n", "\r\n"), (lengths, most, newline) => {
      const units = [header, ...lengths.map((lines, n) => unit(n, lines))].map((text) =>
        text.replaceAll("\n", newline),
      );
      const { corpus, chunks } = make({ [kind === "csv" ? "table.csv" : "input"]: units.join("") });
      const starts = units.map((_, index) => units.slice(0, index).join("").length);
      for (const chunk of chunks(most)) {
        expect(starts).toContain(chunk[0][0]);
        expect(labelledText(corpus, chunk, false)).toContain(`<==\n${units[0]}`);
      }
    }),
    { ...seeded, numRuns: 40 },
  );
});

test("a table is known without its name, and a rotated log by its name", () => {
  expect(detectKind("stdin", 'id\tname\n1\t"a\tb"\n2\tc\n3\td\n4\te\n')).toBe("csv");
  expect(detectKind("APP.LOG.2.gz", "started\n")).toBe("log");
  expect(detectKind("stdin", "ERROR: one\nINFO: two\nERROR: three\nINFO: four\nINFO: five\n")).toBe("log");
});

const letters = ["a", "b", "ab", "K", "k", "\u212a", "é", "É", "😀", " ", "1", "\r", "\0"];
const anyLog = fc
  .array(fc.constantFrom(...letters, "\n", "\r\n", `${"-".repeat(300)}\n`), { maxLength: 200, size: "max" })
  .map((parts) => parts.join(""));
const { pattern } = fc.letrec((tie) => ({
  pattern: fc.array(tie("piece"), { minLength: 1, maxLength: 3 }).map((pieces) => pieces.join("")),
  piece: fc.oneof(
    { maxDepth: 2 },
    fc.constantFrom(...letters.slice(0, -2), ".", "\\d", "\\s", "[^a]", "^", "$", "\\b"),
    fc
      .tuple(tie("pattern"), tie("pattern"), fc.constantFrom("", "?", "{1,2}", "{2}"))
      .map(([a, b, times]) => `(${a}|${b})${times}`),
    fc.tuple(fc.constantFrom("?!", "?=", "?<!", "?:"), tie("pattern")).map(([kind, inner]) => `(${kind}${inner})`),
  ),
}));

test("a scan finds exactly the lines that the regex matches one by one", () => {
  const make = corpusMaker();
  fc.assert(
    fc.property(anyLog, pattern, fc.constantFrom("", "i", "u", "iu"), (text, source, flags) => {
      const { queries, all } = make({ log: `${text}\n` });
      const lines = linesOf(`${text}\n`).map((line, index) => [index + 1, line]);
      const expected = lines.filter(([, line]) => new RegExp(source, `${flags}s`).test(line));
      const hits = [...queries.hits(all, { source, flags }, 1e9)].flat();
      expect(hits.map((hit) => [hit.line, hit.text])).toEqual(expected);
      expect(queries.count(all, { source, flags })).toBe(expected.length);
    }),
    { ...seeded, numRuns: 500 },
  );
});

test("line numbers and offsets agree across blocks", () => {
  const make = corpusMaker();
  const lengths = fc.array(fc.constantFrom(0, 1, 100, 32_767, 65_534, 65_535, 65_536, 140_000), {
    minLength: 1,
    maxLength: 8,
  });
  fc.assert(
    fc.property(lengths, fc.boolean(), (sizes, ended) => {
      const text = `${sizes.map((size) => "x".repeat(size)).join("\n")}${ended ? "\n" : ""}`;
      const { corpus, queries } = make({ first: "0\n", log: text });
      const [, file] = corpus.files;
      let offset = 2;
      for (const [index, line] of linesOf(text).entries()) {
        expect([corpus.offsetOf(file, index + 1), corpus.lineAt(file, offset)]).toEqual([offset, index + 1]);
        offset += line.length + 1;
      }
      expect(corpus.offsetOf(file, sizes.length + 1)).toBe(corpus.size);
      expect(queries.count([[2, corpus.size]], /^/)).toBe(corpus.lineCount(file));
    }),
    { ...seeded, numRuns: 60 },
  );
});

test("an enormous line counts once, and each match in it once", () => {
  const item = (n: number) => `{"level":"${n % 3 ? "info" : "café"}","n":${n}}`;
  const line = `[${Array.from({ length: 90_000 }, (_, n) => item(n))}]`;
  const { queries, all } = corpusMaker()({ dump: `before\n${line}\r\nafter info` });
  const count = (regex: RegExp) => queries.count(all, regex);
  expect([/^/, /info/, /^\[/, /^[^[ab]/, /\]$/, /[^\]eo]$/, /"n":89999/].map(count)).toEqual([3, 2, 1, 0, 1, 0, 1]);
  expect(queries.tally(all, /"level":"([^"]+)"/g)).toEqual([
    ["info", 60_000],
    ["café", 30_000],
  ]);
  expect(queries.tally(all, /\d+/g)).toHaveLength(90_000);
  const [hit] = [...queries.hits(all, /"n":77777/, 1000)].flat();
  expect(hit).toMatchObject({ line: 2, text: expect.stringMatching(/^….{0,200}"n":77777.{0,500}…$/) });
});

test("search ranks a rare word above a common one, and several words above one", () => {
  const filler = "the server handled a request\n".repeat(200);
  const texts = {
    a: filler,
    b: `${filler}Rotated the certificates\n${filler}`,
    c: "server: rotateCertificate failed\n",
    d: "decertificate\n",
  };
  const { corpus, queries, all } = corpusMaker()(texts);
  const found = searchKeywords(corpus, queries, {
    spans: all,
    query: "why did the server's certificate rotation fail",
    limit: 3,
  });
  expect(found.map(({ file }) => file.name)).toEqual(["c", "b", "a"]);
  expect(textOf(corpus, [[found[1].start, found[1].end]])).toMatch(
    /^(the server.*\n)*Rotated the certificates\n(the server.*\n)*$/,
  );
});

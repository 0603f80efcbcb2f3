// Lookups and writes among 100,000 patterns: a suite's own, copied as if each copy were another codebase's.
import { resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";
import { bankOn, newFolder, onePerFunction, p95, row, spread, timeEach } from "./measure.mjs";

const SIZE = 100_000;
const bank = await bankOn(resolve(process.argv[2]), process.argv[3]);
const real = await bank.extractPatterns();

/** Copies keep their types, calls and half of their sketch, so they crowd the same index keys. */
function variant({ functionName = "none", sketch, ...signature }, copy) {
  const changed = sketch?.map((value, place) => ((copy >> (place % 5)) & 1 ? (value + copy * 97) % 10_000 : value));
  return { ...signature, functionName: `${functionName}${copy}`, sketch: changed, hash: `${signature.hash}${copy}` };
}
const copyOf = (pattern, copy) => ({
  ...pattern,
  id: `${pattern.id}-${copy}`,
  codeSignature: variant(pattern.codeSignature, copy),
  metadata: { ...pattern.metadata, name: `${pattern.metadata.name} ${copy}`, source: undefined },
});

for (let { patterns: count } = await bank.stats(); count < SIZE; count += 1000)
  await bank.storePatterns(
    Array.from({ length: 1000 }, (_, index) =>
      copyOf(real[(count + index) % real.length], Math.floor((count + index) / real.length)),
    ),
  );
console.log(`\n| Among ${(await bank.stats()).patterns} patterns | p95 | Target |\n| --- | --- | --- |`);

const functions = onePerFunction(real);
const queries = (count, first) =>
  Array.from({ length: count }, (_, index) =>
    variant(functions[index % functions.length].codeSignature, first + index),
  );
const some = spread(real, 300);
row(
  "Lookup, uncached",
  p95(await timeEach(queries(1000, 1000), (codeSignature) => bank.findPatterns({ codeSignature }))),
  "5 ms",
);
row(
  "Recommending three for a gap",
  p95(await timeEach(queries(300, 3000), (signature) => bank.recommend(signature, "boundary", "jest"))),
  "20 ms",
);
const codes = await Promise.all(some.map(async (pattern) => (await bank.renderPattern(pattern)).code));
row("Identifying a test's pattern", p95(await timeEach(codes, (code) => bank.identifyPattern(code))), "10 ms");
const run = Date.now() % 1e6;
row("Storing one", p95(await timeEach(some, (pattern) => bank.storePattern(copyOf(pattern, run)))), "5 ms");
const result = { success: true, executionTime: 3 };
row("Updating usage", p95(await timeEach(some, ({ id }) => bank.updateUsage(id, "app", result))), "2 ms");
const batches = Array.from({ length: 60 }, (_, batch) =>
  Array.from({ length: 100 }, (_, index) => ({ patternId: real[(batch * 100 + index) % real.length].id, result })),
);
row("100 updates", p95(await timeEach(batches, (batch) => bank.updateUsageBatch(batch))), "10 ms");
await bank.close();

// The package does not export these two.
const outfile = `${newFolder()}/inner.mjs`;
const contents = 'export * from "./bank/similarity.ts"; export * from "./quality.ts";';
await build({
  stdin: { contents, resolveDir: fileURLToPath(new URL("../../src/memory", import.meta.url)) },
  bundle: true,
  platform: "node",
  format: "esm",
  outfile,
});
const { featuresOf, similarityOf, scoreQuality } = await import(outfile);
const signatures = queries(1001, 0);
const compareAll = () =>
  signatures.slice(1).map((signature, index) => similarityOf(featuresOf(signature), featuresOf(signatures[index])));
row("1,000 similarities", p95(await timeEach(Array.from({ length: 40 }), compareAll)), "20 ms");
const score = ({ testTemplate: { code, assertions }, metadata }) =>
  scoreQuality({ code, assertions, title: metadata.name, cyclomaticComplexity: 1 });
row("Scoring a pattern", p95(await timeEach(some, score)), "10 ms");

// Extraction, recall and the cache, on one suite.
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { basename, extname, join, resolve } from "node:path";
import { parse } from "@babel/parser";
import {
  bankOn,
  between,
  newFolder,
  now,
  onePerFunction,
  p95,
  row,
  share,
  spread,
  subjectOf,
  timeEach,
} from "./measure.mjs";

const root = resolve(process.argv[2]);
const bank = await bankOn(root);
console.log(`\n| ${basename(root)} | Measured | Target |\n| --- | --- | --- |`);

// Extraction looks at its signal before each file. Files share commits, and each is charged a part of its own.
const [times, before] = [[], process.memoryUsage.rss()];
let [last, charged, hasCommitted, peak] = [undefined, 0, false, before];
function endFile() {
  if (last) times.push(between(last, now()));
  if (times.length <= 100) peak = Math.max(peak, process.memoryUsage.rss());
  if (hasCommitted) {
    const part = times.at(-1).map((time) => time / (times.length - charged));
    for (; charged < times.length - 1; charged++)
      times[charged] = times[charged].map((time, kind) => time + part[kind]);
    [charged, hasCommitted] = [times.length, false];
  }
  last = now();
}
const stop = bank.on("pattern:stored", () => (hasCommitted = true));
const started = now();
const { patterns, files, errors } = await bank.extractFromFiles({}, { throwIfAborted: endFile });
endFile();
stop();
row(
  "Files, unread, patterns, time",
  `${files.matched}, ${errors.length}, ${patterns.length}, ${Math.round(performance.now() - started[0])} ms`,
);
row("Extracting and storing a file, p95", p95(times), "25 ms");
row(`Added memory for ${Math.min(100, times.length)} files`, `${Math.round((peak - before) / 2 ** 20)} MB`, "50 MB");
row("Extracting again", p95(await timeEach([1], () => bank.extractFromFiles())));
row(
  "Tests with a function",
  share(patterns.filter(({ metadata }) => metadata.source.subjectFile).length, patterns.length),
);

if (existsSync(`${root}.tests.json`)) {
  const plain = (title) => title.replace(/\s+(> )?/g, " ").trim();
  const ours = patterns.flatMap(({ metadata }) => metadata.source.titles.map((path) => plain(path.join(" "))));
  const left = new Map();
  for (const title of ours) left.set(title, (left.get(title) ?? 0) + 1);
  const listed = JSON.parse(readFileSync(`${root}.tests.json`, "utf8")).map(plain);
  const found = listed.filter((title) => left.get(title) > 0 && left.set(title, left.get(title) - 1));
  row("The runner's tests that were found, by full title", share(found.length, listed.length), "99%");
}

const functions = spread(onePerFunction(patterns), 200);
const scratch = newFolder();
const reader = await bankOn(scratch);

/** The signature that the function has once it and its parameters are renamed in its source. */
async function renamed({ metadata, codeSignature: { functionName, parameters } }) {
  const file = metadata.source.subjectFile;
  const text = readFileSync(join(root, file), "utf8");
  const names = [functionName, ...parameters.flatMap(({ name }) => name.split(", "))];
  const plugins = [...(file.includes(".ts") ? ["typescript"] : []), ...(file.endsWith(".ts") ? [] : ["jsx"])];
  const { tokens } = parse(text, { sourceType: "unambiguous", tokens: true, errorRecovery: true, plugins });
  let [result, position] = ["", 0];
  for (const [index, { type, value, start, end }] of tokens.entries()) {
    if (type.label !== "name" || !names.includes(value) || /^\??\.$/.test(tokens[index - 1]?.type.label)) continue;
    result += `${text.slice(position, start)}zq${names.indexOf(value)}`;
    position = end;
  }
  writeFileSync(join(scratch, `zq0${extname(file)}`), result + text.slice(position));
  const all = await reader.signaturesIn(`zq0${extname(file)}`).catch(() => []);
  const { signature } = all.find((each) => ["zq0", functionName].includes(each.signature.functionName)) ?? {};
  return signature && { ...signature, functionName: "zq0" };
}

const recall = { whole: 0, stated: 0, asked: 0 };
for (const pattern of functions) {
  const signature = await renamed(pattern);
  if (!signature) continue;
  const isFound = async (codeSignature) =>
    (await bank.findPatterns({ codeSignature })).some((match) => subjectOf(match.pattern) === subjectOf(pattern));
  recall.asked++;
  recall.whole += await isFound(signature);
  recall.stated += await isFound({ ...signature, hash: undefined, sketch: undefined });
}
row("A renamed function's own test in the top five", share(recall.whole, recall.asked), "85%");
row("The same, by a signature with no hash or sketch", share(recall.stated, recall.asked));

// Each round looks up 50 functions, writes a test for each from its best pattern, stores it back and counts its run.
const rates = [];
for (let round = 0; round < 5; round++) {
  const { cache: from } = await bank.stats();
  for (const { codeSignature } of spread(functions, 50)) {
    const [{ pattern }] = await bank.findPatterns({ codeSignature });
    const metadata = { ...pattern.metadata, name: `round ${round}`, source: undefined };
    await bank.storePattern({ ...pattern, id: undefined, codeSignature, metadata });
    await bank.updateUsage(pattern.id, "app", { success: true });
  }
  const { cache: to } = await bank.stats();
  rates.push([to.hits - from.hits, to.hits - from.hits + to.misses - from.misses]);
}
const sum = (rounds) => [0, 1].map((part) => rounds.reduce((total, each) => total + each[part], 0));
row(
  "Cache hits over five test-writing runs; over the four repeats",
  `${share(...sum(rates))}; ${share(...sum(rates.slice(1)))}`,
  "80%",
);
await Promise.all([bank.close(), reader.close()]);

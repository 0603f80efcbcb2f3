// node bench/rlm.bench.mjs [sizes regex tree chunks calls warm] [--log FILE]
// The built worker against a model that answers at once. --log repeats a log of your own in place of the generated one.
import { strictEqual } from "node:assert";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { Worker } from "node:worker_threads";
import { rgPath } from "@vscode/ripgrep";
import { interleaved, median, newFolder } from "./a2a/agents.mjs";
import { cellModel, command, daemon, run, timed } from "./rlm/harness.mjs";
import { generated, logRecord, MB, paragraph, textOf, writeRepeated, writeTree } from "./rlm/inputs.mjs";

const { values: options, positionals } = parseArgs({ options: { log: { type: "string" } }, allowPositionals: true });
const root = newFolder();
const model = await cellModel();
const settings = model.settings(root);

const TYPICAL = /\d+\.\d+\.\d+\.\d+ .*status=5\d\d/;
const PATTERNS = [
  TYPICAL,
  /ERROR.*(timeout|reset)/,
  /\b[0-9a-f]{8}$/,
  /\d{5,}/,
  /\w+Exception/,
  /ERROR/,
  /timeout/i,
  /error|warn|fatal/i,
];
const PYTHON = `import re, sys
search = re.compile(sys.argv[1], re.I if sys.argv[2] else 0).search
print(sum(1 for line in open(sys.argv[3], errors="replace") if search(line)))`;

const row = (...cells) => console.log(`| ${cells.join(" | ")} |`);
const heading = (...cells) => console.log(`\n| ${cells.join(" | ")} |\n|${" --- |".repeat(cells.length)}`);
const ms = (value) => `${value.toFixed(value < 10 ? 1 : 0)} ms`;
const mb = (value) => `${value.toFixed(0)} MB`;
const counting = (regex) => `submit(context.count(${regex}))`;

let logBlock;
function logOf(megabytes) {
  const name = `${megabytes}.log`;
  logBlock ??= options.log ? readFileSync(options.log) : Buffer.from(textOf(generated(logRecord, 10 * MB)));
  if (!existsSync(join(root, name))) writeRepeated(join(root, name), logBlock, megabytes * MB);
  return name;
}

async function ripgrep({ source, ignoreCase }, path) {
  const args = ["--count", "--text", "--crlf", "--no-filename", ...(ignoreCase ? ["-i"] : []), "-e", source, path];
  const { stdout } = await run(rgPath, args, { cwd: root }).catch((none) => none);
  return stdout.split("\n").reduce((sum, count) => sum + Number(count), 0);
}

async function python({ source, flags }, path) {
  return Number((await run("python3", ["-c", PYTHON, source, flags, path], { cwd: root })).stdout);
}

/** Each one's median time, having checked that all give the same answer. */
function race(rounds, contenders) {
  let agreed;
  const measure = (work) => async () => {
    const { ms, value } = await timed(work);
    agreed ??= value;
    strictEqual(value, agreed);
    return ms;
  };
  return interleaved(rounds, contenders.map(measure));
}

async function withDaemon(work) {
  const worker = await daemon(settings);
  for (let round = 0; round < 3; round++) await worker.ask("submit(1)", [logOf(1)]);
  await work(worker).finally(worker.stop);
}

async function throughEachInterface(label, regex, path) {
  const cli = command(settings, root);
  const peaks = [];
  await withDaemon(async (worker) => {
    const times = await race(3, [
      () => worker.ask(counting(regex), [path]),
      () => worker.askOverWebSocket(counting(regex), [path]),
      async () => {
        const { answer, peakMb } = await cli(counting(regex), [path]);
        peaks.push(peakMb);
        return answer;
      },
      () => ripgrep(regex, path),
    ]);
    row(label, ...times.map(ms), mb(worker.peakMb()), mb(Math.max(...peaks)));
  });
}
const INTERFACES = ["Input", "HTTP", "WebSocket", "CLI", "ripgrep", "Daemon's peak RSS", "CLI's peak RSS"];

/** How long an expression takes inside the REPL, and its value. */
const inRepl = (worker, expression, path) =>
  worker.ask(`const start = Date.now(); const value = ${expression}; submit({ms: Date.now() - start, value})`, [path]);

const sections = {
  async sizes() {
    heading(...INTERFACES);
    for (const size of [1, 10, 100, 1024]) await throughEachInterface(mb(size), TYPICAL, logOf(size));
    heading("At 1 GB, in the REPL", "Time", "Daemon's peak RSS");
    for (const expression of [
      String.raw`context.tally(/(\w+) \[(\w+)\]/).length`,
      'context.search("deadlock in billing").length',
      "context.lines(-1).length",
      "Array.from(context.matches(/deadlock/), (hit) => hit.line).length",
    ]) {
      await withDaemon(async (worker) =>
        row(`\`${expression}\``, ms((await inRepl(worker, expression, logOf(1024))).ms), mb(worker.peakMb())),
      );
    }
  },

  async regex() {
    heading(
      "Pattern",
      "1 GB, a whole task over HTTP",
      "ripgrep",
      "Ours / ripgrep",
      "100 MB, a whole task",
      "CPython",
      "CPython / ours",
    );
    await withDaemon(async ({ ask }) => {
      for (const regex of PATTERNS) {
        const [large, small] = [logOf(1024), logOf(100)];
        const [ours, rg] = await race(3, [() => ask(counting(regex), [large]), () => ripgrep(regex, large)]);
        const [oursSmall, cpython] = await race(1, [() => ask(counting(regex), [small]), () => python(regex, small)]);
        const name = `\`${String(regex).replaceAll("|", "\\|")}\``;
        row(
          name,
          ms(ours),
          ms(rg),
          (ours / rg).toFixed(1),
          ms(oursSmall),
          ms(cpython),
          (cpython / oursSmall).toFixed(1),
        );
      }
    });
  },

  async tree() {
    writeTree(join(root, "tree"), 50_000);
    heading(...INTERFACES);
    await throughEachInterface("50,000 files", /Deprecated: \w+/, "tree");
    await withDaemon(async (worker) => {
      row("The count alone, in the REPL", ms((await inRepl(worker, "context.count(/Deprecated: \\w+/)", "tree")).ms));
    });
  },

  async chunks() {
    writeRepeated(join(root, "prose.md"), Buffer.from(textOf(generated(paragraph, 10 * MB))), 100 * MB);
    heading("Chunking", "Speed");
    await withDaemon(async (worker) => {
      for (const [path, size] of [
        [logOf(1024), 1024],
        ["prose.md", 100],
      ]) {
        const [time] = await interleaved(3, [async () => (await inRepl(worker, "context.chunks().length", path)).ms]);
        row(path, `${mb((size * 1000) / time)}/s`);
      }
    });
    heading("llmMap over 10 MB, a whole task", "Chunks", "Chunks a second", "Daemon's peak RSS");
    for (const bytes of [1024, 4096, 49_152]) {
      await withDaemon(async (worker) => {
        const mapping = () =>
          worker.ask(`submit((await llmMap(context.chunks(${bytes}), "Sum up.")).length)`, [logOf(10)]);
        const [time] = await race(3, [mapping]);
        const count = await worker.ask(`submit(context.chunks(${bytes}).length)`, [logOf(10)]);
        row(`${bytes / 1024} KB a chunk`, count, ((count * 1000) / time).toFixed(0), mb(worker.peakMb()));
      });
    }
  },

  async calls() {
    heading("1,000 sub-calls of 100 ms, 32 at once", "Ideal", "Ratio");
    model.delay.ms = 100;
    await withDaemon(async ({ ask }) => {
      const cell = 'submit((await llmBatch(Array.from({length: 1000}, (_, n) => "Item " + n))).length)';
      const [time] = await race(3, [() => ask(cell, [logOf(1)])]);
      const ideal = Math.ceil(1000 / 32) * 100;
      row(ms(time), ms(ideal), (time / ideal).toFixed(2));
    });
    model.delay.ms = 0;
  },

  /** From asking a thread to open an input until its first cell has answered. */
  async warm() {
    const [pack, manifest] = [join(root, "pack"), join(root, "manifest")];
    const start = performance.now();
    const thread = new Worker(new URL("../dist/repl.thread.js", import.meta.url), { workerData: { memoryMb: 256 } });
    const job = (job, argument) =>
      new Promise((resolve) => thread.once("message", resolve).postMessage({ job, argument }));
    const firstCell = async () => {
      await job("open", { manifest, chunkBytes: { usual: 4096, most: 4096 }, lanes: 1, wholeBytes: 0 });
      strictEqual((await job("cell", "1 + 1")).value.output, "2");
    };
    await job("intake", { sources: [{ name: "log", path: join(root, logOf(1)) }], pack, manifest, mostBytes: MB });
    await firstCell();
    const cold = performance.now() - start;
    const times = [];
    for (let round = 0; round < 30; round++) {
      await job("renew");
      times.push((await timed(firstCell)).ms);
    }
    await thread.terminate();
    heading("A REPL's first cell, cold", "Warm");
    row(ms(cold), ms(median(times)));
  },
};

logOf(1);
for (const name of positionals.length > 0 ? positionals : Object.keys(sections)) await sections[name]();
process.exit();

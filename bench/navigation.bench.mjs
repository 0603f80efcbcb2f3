// node bench/navigation.bench.mjs [--only named,cold,warm,kills] [--symbols FROM-TO] [SERVER=REPOSITORY]...
// With no repository it measures the built-in TypeScript server on this one.
import { execFile } from "node:child_process";
import { realpathSync } from "node:fs";
import { delimiter, relative, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { isDeepStrictEqual, parseArgs, promisify } from "node:util";
import { CLI, TOKEN, timed } from "./a2a/agents.mjs";
import { startBare } from "./navigation/bare-server.mjs";
import { startDaemon } from "./navigation/daemon.mjs";
import { descendantsOf, kill, untilSettled } from "./navigation/processes.mjs";
import { LANGUAGES, sampleOf } from "./navigation/symbols.mjs";

const here = (path) => fileURLToPath(new URL(`../${path}`, import.meta.url));
process.env.PATH = here(".tools/bin") + delimiter + process.env.PATH;

const percentile = (values, share) => values.toSorted((a, b) => a - b)[Math.ceil(values.length * share) - 1];
const ms = (value) => value.toFixed(value < 100 ? 1 : 0);

async function using(starting, work) {
  const started = await starting;
  return work(started).finally(() => started.stop());
}

/** The first question of a new worker, which is asked again once the server is ready and has gone quiet. */
function firstAnswer(server, root, { name, place }, question) {
  return using(startDaemon(server, root), async ({ ask }) => {
    let answer;
    const time = await timed(async () => {
      answer = await ask("references", question);
      if (answer.candidates) answer = await ask("references", Object.assign(question, place));
    });
    // Unlike references, this always waits for the server's ready signal.
    while (/still (indexing|working)/.test((await ask("hover", place)).reason));
    await untilSettled();
    const settled = await ask("references", question);
    const isSame = isDeepStrictEqual(answer, settled) && answer.locations?.length > 0;
    if (!isSame) console.log(`  ${name} differs. At first:`, answer, "Once settled:", settled);
    return { answer, time, isSame };
  });
}

function reportFirst(answers) {
  const same = answers.filter(({ isSame }) => isSame).length;
  const complete = answers.filter(({ answer }) => answer.completeness === "complete").length;
  console.log(
    `first answer equals the settled one: ${same} of ${answers.length} (${complete} complete, the rest partial)`,
  );
}

async function named(server, root, symbols) {
  const answers = [];
  for (const symbol of symbols)
    answers.push(await firstAnswer(server, root, symbol, { symbol: symbol.name, file: symbol.place.file }));
  reportFirst(answers);
}

/** Less what it knows only because an earlier question opened a file that the build leaves out. */
async function settledAnswer({ ask, indexes }, place) {
  await ask("references", place);
  await untilSettled();
  const isOwn = ([file]) => file === place.file || indexes(file);
  return (await ask("references", place)).filter((line) => isOwn(line.split(":")));
}

/** Only hindsight tells when a bare server is right, so it is asked until it gives what an earlier run settled on. */
async function timeToBeRight({ ask, startedAt }, place, answer) {
  while (!isDeepStrictEqual(await ask("references", place), answer)) {
    if (performance.now() - startedAt > 120_000) throw new Error("The bare server never gave its settled answer.");
    await sleep(20);
  }
  return { answer, at: performance.now() - startedAt };
}

async function cold(server, root, symbols) {
  const rows = [];
  const settled = new Map();
  await using(startBare(server, root, symbols[0].place.file), async (started) => {
    for (const { name, place } of symbols) settled.set(name, await settledAnswer(started, place));
  });
  for (const { name, place } of symbols) {
    const bare = await using(startBare(server, root, place.file), (started) =>
      timeToBeRight(started, place, settled.get(name)),
    );
    const { answer, time: ours, isSame } = await firstAnswer(server, root, { name, place }, place);
    const lines = new Set(answer.locations.map(({ file, line }) => `${relative(root, resolve(root, file))}:${line}`));
    const missing = bare.answer.filter((line) => !lines.has(line)).length;
    const counts = `${bare.answer.length} references; ours ${answer.total}, missing ${missing}`;
    console.log(`  ${name}: bare ${ms(bare.at)} ms, ours ${ms(ours)} ms (${counts})`);
    rows.push({ bare: bare.at, ours, ratio: ours / bare.at, answer, isSame });
  }
  const [bare, ours, ratio] = ["bare", "ours", "ratio"].map((key) =>
    percentile(
      rows.map((row) => row[key]),
      0.5,
    ),
  );
  reportFirst(rows);
  console.log(`cold, medians: bare ${ms(bare)} ms, ours ${ms(ours)} ms, ratio ${ratio.toFixed(2)}`);
}

/** Up to ten uses of each symbol. */
async function usesOf({ ask }, symbols) {
  const uses = [];
  for (const { place } of symbols) {
    const { locations } = await ask("references", place);
    const own = locations.filter(({ external }) => !external);
    uses.push(...own.slice(0, 10).map(({ file, line, column }) => ({ file, line, column })));
  }
  return uses;
}

/** The same questions go to the bare server and to the worker in turn. The first round opens the files. */
async function warm(server, root, symbols) {
  await using(startDaemon(server, root), async (daemon) => {
    const uses = await usesOf(daemon, symbols);
    await using(startBare(server, root, uses[0].file), async (bare) => {
      await bare.ask("references", symbols[0].place);
      const askers = {
        bare: bare.ask,
        websocket: daemon.ask,
        echo: daemon.echo,
        http: (operation, place) => daemon.ask(operation, place, "http"),
      };
      const questions = { definition: uses, hover: uses, references: symbols.map(({ place }) => place) };
      for (const [operation, places] of Object.entries(questions)) {
        for (const place of places) for (const ask of Object.values(askers)) await ask(operation, place);
        await untilSettled();
        const times = { bare: [], websocket: [], echo: [], http: [] };
        for (const place of [...places, ...places, ...places]) {
          for (const [name, ask] of Object.entries(askers)) times[name].push(await timed(() => ask(operation, place)));
        }
        const added = (name) => times[name].map((time, index) => time - times.bare[index]);
        const spread = (values) => `${ms(percentile(values, 0.5))}/${ms(percentile(values, 0.95))}`;
        const ours = ["websocket", "http"].map(
          (name) => `${name} ${spread(times[name])} (ours ${spread(added(name))})`,
        );
        console.log(
          `warm ${operation}, p50/p95 ms of ${times.bare.length}: bare ${spread(times.bare)}, ${ours.join(", ")}, an empty task ${spread(times.echo)}`,
        );
        if (operation !== "references") continue;
        const quick = times.websocket.filter((_, index) => times.bare[index] < 100);
        console.log(
          `  under 100 ms: ${quick.filter((time) => time < 100).length} of the ${quick.length} where bare is`,
        );
      }
    });
    const { file, line, column } = uses[0];
    const args = [CLI, "nav", "definition", `${file}:${line}:${column}`, "--url", daemon.url];
    const runs = [];
    while (runs.length < 9)
      runs.push(
        await timed(() =>
          promisify(execFile)(process.execPath, args, { env: { ...process.env, CODETETHER_AUTH_TOKEN: TOKEN } }),
        ),
      );
    console.log(`codetether nav definition --url, median: ${ms(percentile(runs, 0.5))} ms`);
  });
}

/** Four callers at once, so that each kill lands on requests in flight. */
async function kills(server, root, symbols) {
  await using(startDaemon(server, root), async (daemon) => {
    const uses = await usesOf(daemon, symbols);
    const questions = uses.map((place, index) => [
      index % 50 === 0 ? "references" : ["definition", "hover"][index % 2],
      place,
    ]);
    const expected = [];
    for (const question of questions) expected.push(await daemon.ask(...question));
    let [sent, failed, wrong, killed] = [0, 0, 0, 0];
    const caller = async () => {
      while (sent < 10_000) {
        const index = sent % questions.length;
        if (++sent % 500 === 250) {
          const processes = descendantsOf(daemon.pid);
          for (const { pid } of processes) kill(pid);
          if (processes.length > 0) killed++;
        }
        const answer = await daemon.ask(...questions[index]).catch((error) => console.log(`  ${error.message}`));
        if (!answer) failed++;
        else if (!isDeepStrictEqual(answer, expected[index]) && wrong++ < 3) console.log(answer, expected[index]);
      }
    };
    const elapsed = await timed(() => Promise.all([caller(), caller(), caller(), caller()]));
    console.log(
      `${sent} requests, ${killed} kills: ${sent - failed} answered, ${wrong} wrong, in ${ms(elapsed / 1000)} s`,
    );
  });
}

const MEASURES = { named, cold, warm, kills };
const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { only: { type: "string", default: "named,cold,warm,kills" }, symbols: { type: "string", default: "1-20" } },
});
const [from, to] = values.symbols.split("-").map(Number);
for (const given of positionals.length > 0 ? positionals : [`typescript=${here("")}`]) {
  const [, server, path] = /^(.*?)=(.+)$/.exec(given) ?? [];
  if (!(server in LANGUAGES)) throw new Error(`Expected SERVER=REPOSITORY, with one of ${Object.keys(LANGUAGES)}.`);
  const root = realpathSync(path);
  const { symbols, lineCount } = sampleOf(server, root);
  console.log(`### ${server}, ${lineCount} lines`);
  for (const name of values.only.split(",")) await MEASURES[name](server, root, symbols.slice(from - 1, to));
}

// The built daemon on SQLite, against a model that answers at once. Name sections to run only those: steps memory ...
import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { getEncoding } from "js-tiktoken";
import { launch, median, newFolder, ours, overHttp, runTask } from "./a2a/agents.mjs";
import { instantModel } from "./agent/instant-model.mjs";

const row = (measure, figures, target) => console.log(`| ${measure} | ${figures} | ${target} |`);
const ms = (value) => `${value.toFixed(2)} ms`;

const project = newFolder();
const line = (number) => `export const value${number} = compute(${number}, "some text");\n`;
writeFileSync(join(project, "code.js"), Array.from({ length: 600 }, (_, number) => line(number)).join(""));
const git = (...args) =>
  execFileSync("git", ["-c", "user.name=b", "-c", "user.email=b@example.com", ...args], { cwd: project });
git("init", "-q");
git("add", ".");
git("commit", "-qm", "Start");

/** About 1 KB of output, and never the same call twice. */
const reading = (step) => [["read", { path: "code.js", offset: step + 1, limit: 20 }]];

/** A daemon whose model follows the script that `run` was last given. */
async function daemon(more = "") {
  let script;
  const model = await instantModel((body) => script(body));
  const toml = `${more}
    model = "instant/model"
    providers.instant = { base_url = "${model.url}", concurrency = 64 }
    models."instant/model".context_tokens = 1000000
    budget = { steps = 1000, tokens = 1000000000 }
    worker.concurrency = 64
    workspaces.app.path = ${JSON.stringify(project)}`;
  const worker = await ours({ toml });
  const call = overHttp(worker);
  return {
    rssMb: worker.rssMb,
    async run(answer, inputs = [{ skill: "assist", text: "Go." }]) {
      script = answer;
      await Promise.all(inputs.map((data) => runTask(call, { data })));
      return model.log.splice(0);
    },
    stop: () => worker.stop().then(model.close),
  };
}

function inTurn(steps, callsOf) {
  let step = 0;
  return () => (step < steps ? callsOf(step++) : "Done.");
}

/** From each reply to the next request: all that the worker does in a step, the tool and the sync to disk included. */
const gaps = (log) => log.slice(1).map(({ arrived }, index) => arrived - log[index].answered);

async function steps() {
  const worker = await daemon();
  const cold = gaps(await worker.run(inTurn(510, reading)));
  const rounds = [];
  for (let round = 0; round < 5; round++) rounds.push(gaps(await worker.run(inTurn(510, reading))));
  const around = (step, all) => ms(median(all.flatMap((round) => round.slice(step - 6, step + 5))));
  row("A step, at step 10 and at step 500", `${around(10, rounds)}; ${around(500, rounds)}`, "5 ms, and flat");
  row("The same, in a worker's first task", `${around(10, [cold])}; ${around(500, [cold])}`, "");
  await worker.stop();
}

async function subAgents() {
  const worker = await daemon();
  const spawning = (rounds, count) => {
    const parent = inTurn(rounds, (step) =>
      Array.from({ length: count }, (_, n) => ["agent", { prompt: `Look at ${step}.${n}` }]),
    );
    return (body) => (body.includes("You research one question") ? "Found." : parent());
  };
  await worker.run(spawning(10, 50));
  const alone = gaps(await worker.run(spawning(100, 1))).filter((_, index) => index % 2 === 0);
  const log = await worker.run(spawning(10, 50));
  const each = Array.from({ length: 10 }, (_, round) => (log[round * 51 + 50].arrived - log[round * 51].answered) / 50);
  row("Starting a sub-agent, up to its first request: each of 50 in one reply", ms(median(each)), "2 ms");
  row("One alone, with the sync to disk of its parent's reply", ms(median(alone)), "");
  await worker.stop();
}

async function memory() {
  const bare = await launch(["-e", "console.log('up'); setInterval(() => {}, 1000)"]);
  const subtasks = Array.from({ length: 10 }, (_, n) => ({ id: `part-${n}`, prompt: "Work.", writes: true }));
  const jobs = {
    "Ten `assist` tasks": subtasks.map(() => ({ skill: "assist", text: "Go." })),
    "A swarm of ten writers": [{ skill: "swarm", subtasks }],
  };
  for (const [name, inputs] of Object.entries(jobs)) {
    const worker = await daemon();
    let [most, waiting] = [0, []];
    // No agent gets its reply until all ten have asked, so that all are alive at each reading.
    await worker.run(async (body) => {
      const { messages, tools } = JSON.parse(body);
      if (!tools) return "Combined.";
      await new Promise((resolve) => {
        if (waiting.push(resolve) < 10) return;
        most = Math.max(most, worker.rssMb());
        for (const release of waiting.splice(0)) release();
      });
      const step = (messages.length - 2) / 2;
      if (step === 30) return "Done.";
      return step % 5 === 4 ? [["bash", { command: `echo ${step}` }]] : reading(step);
    }, inputs);
    row(`${name}, 30 steps each: peak RSS over bare Node`, `+${Math.round(most - bare.rssMb())} MB`, "+60 MB");
    await worker.stop();
  }
  await bare.stop();
}

async function sandbox() {
  const times = [];
  for (const setting of ["auto", "none"]) {
    const worker = await daemon(`sandbox = "${setting}"\nlog_level = "error"`);
    const log = await worker.run(inTurn(200, (step) => [["bash", { command: `echo ran-$((${step} + 1))` }]]));
    if (!log.at(-1).body.includes("ran-200")) throw new Error("The commands did not run.");
    times.push(median(gaps(log)));
    await worker.stop();
  }
  const [jailed, free] = times;
  row(
    "What the sandbox adds to a command",
    `${ms(jailed - free)}; a whole step with \`echo\` takes ${ms(jailed)}`,
    "20 ms",
  );
}

async function prompt() {
  const worker = await daemon();
  const bodies = (await worker.run(inTurn(29, reading))).map(({ body }) => body);
  const shared = (before, after) => before.findIndex((byte, index) => byte !== after[index]);
  const unchanged = bodies.slice(1).reduce((sum, body, index) => sum + shared(bodies[index], body), 0);
  const all = bodies.reduce((sum, body) => sum + body.length, 0);
  row(
    "Input of 30 steps that repeats the start of the request before",
    `${((100 * unchanged) / all).toFixed(1)}%`,
    "90%",
  );

  const { messages, tools } = JSON.parse(bodies[0]);
  const tokens = getEncoding("o200k_base").encode(messages[0].content + JSON.stringify(tools)).length;
  row(`\`assist\`'s system prompt and ${tools.length} tools, as JSON`, `${tokens} tokens (o200k)`, "4,000");
  await worker.stop();
}

const sections = { steps, "sub-agents": subAgents, memory, sandbox, prompt };
console.log("| Measure | Result | Target |\n| --- | --- | --- |");
for (const name of process.argv.length > 2 ? process.argv.slice(2) : Object.keys(sections)) await sections[name]();
process.exit();

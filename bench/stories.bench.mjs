// The built daemon against a scripted model. Name sections to run only those: overhead slots
import { execFileSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { median, newFolder, ours, overHttp, overWebSocket, runTask } from "./a2a/agents.mjs";
import { instantModel } from "./agent/instant-model.mjs";

const row = (measure, figures, target = "") => console.log(`| ${measure} | ${figures} | ${target} |`);

const testOf = (name) => `require("node:test")("${name}", () => require("assert").ok(require("../src/${name}.js")));\n`;

function repository(files) {
  const root = newFolder();
  const write = (path, text) => {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), text);
  };
  for (let index = 0; index < files; index++) {
    write(`lib/${index % 100}/${index}.js`, `exports.value = ${index};\n`.repeat(100));
  }
  write("src/start.js", "module.exports = 1;\n");
  write("test/start.js", testOf("start"));
  write("all.js", 'for (const name of require("fs").readdirSync("test")) require("./test/" + name);\n');
  const git = (...args) =>
    execFileSync("git", ["-c", "user.name=b", "-c", "user.email=b@example.com", ...args], { cwd: root });
  for (const args of [
    ["init", "-q"],
    ["add", "."],
    ["commit", "-qm", "Start"],
    ["gc", "-q"],
  ])
    git(...args);
  return root;
}

/** Writes a module and its test, says so, and approves. Each reply takes `waitMs`. */
const script = (waitMs) => async (body) => {
  await sleep(waitMs);
  const { messages, tools } = JSON.parse(body);
  if (tools.some((tool) => tool.function.name === "submit")) {
    return [["submit", { criteria: [{ number: 1, met: true, evidence: "its test" }], needs_test: true }]];
  }
  if (messages.at(-1).role === "tool") return "Done.";
  const [, id] = /Story (\w+):/.exec(JSON.stringify(messages[1]));
  return [
    ["write", { path: `src/${id}.js`, content: "module.exports = 1;\n" }],
    ["write", { path: `test/${id}.js`, content: testOf(id) }],
  ];
};

let runs = 0;

/** One PRD of independent stories on a new daemon: the time that the caller waited, and what the checks took of it. */
async function run(root, { stories, slots, review = true, waitMs = 0, connect = overHttp }) {
  const model = await instantModel(script(waitMs));
  const toml = `model = "instant/model"
    providers.instant.base_url = "${model.url}"
    worker.concurrency = ${slots}
    implement.review = ${review}
    learning.lessons = false
    workspaces.app.path = ${JSON.stringify(root)}`;
  const worker = await ours({ toml });
  const prd = {
    feature: `run ${++runs}`,
    quality_checks: { test: "node all.js" },
    user_stories: Array.from({ length: stories }, (_, index) => ({ id: `s${index}`, title: `Add s${index}` })),
  };
  const call = await connect(worker);
  const started = performance.now();
  const { artifacts } = await runTask(call, { data: { skill: "implement-story", prd } });
  const ms = performance.now() - started;
  await worker.stop().then(model.close);
  const { checks } = artifacts.find(({ name }) => name === "result").parts.find(({ data }) => data).data;
  return { ms, ownMs: (ms - checks.ms) / stories, runsEach: (checks.runs - 1) / stories };
}

async function overhead() {
  const [small, large] = [repository(50), repository(5000)];
  for (const [label, root, options] of [
    ["50 files, 10 stories", small, { stories: 10 }],
    ["5,000 files, 10 stories", large, { stories: 10 }],
    ["5,000 files, 10 stories, over WebSocket", large, { stories: 10, connect: overWebSocket }],
    ["5,000 files, 1 story, which bears the whole set-up", large, { stories: 1 }],
  ]) {
    const times = [];
    for (let round = 0; round < 3; round++) times.push((await run(root, { slots: 1, ...options })).ownMs);
    row(`The worker's own time a story: ${label}`, `${median(times).toFixed(0)} ms`, "under 500 ms");
  }
}

async function slots() {
  const root = repository(50);
  for (const review of [true, false]) {
    const given = { stories: 8, review, waitMs: 2000 };
    const [one, four] = [await run(root, { ...given, slots: 1 }), await run(root, { ...given, slots: 4 })];
    const [label, seconds] = [`review ${review ? "on" : "off"}`, ({ ms }) => `${(ms / 1000).toFixed(1)} s`];
    row(
      `8 stories, 1 slot against 4, ${label}`,
      `${seconds(one)}, ${seconds(four)}: ${(one.ms / four.ms).toFixed(2)}x`,
      "3x",
    );
    row(`Runs of the test gate a story, 1 slot and 4, ${label}`, `${one.runsEach}, ${four.runsEach.toFixed(1)}`);
  }
}

console.log("| Measure | Result | Target |\n| --- | --- | --- |");
const sections = { overhead, slots };
for (const name of process.argv.length > 2 ? process.argv.slice(2) : Object.keys(sections)) await sections[name]();
process.exit();

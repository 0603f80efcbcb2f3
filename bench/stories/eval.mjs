// npm run eval:stories -- [PROJECT | STORY]... [--config FILE]
// Has the configured model implement each story through `codetether ralph`, which costs money, and then runs tests that it never saw.
import { execFileSync, spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";
import { filesOf, HELD, hiddenScriptOf } from "./materials.mjs";
import { STORIES } from "./stories.mjs";

const GOALS = { passRate: 0.95, seconds: 300 };
const CLI = fileURLToPath(new URL("../../dist/cli.cjs", import.meta.url));
const { values, positionals } = parseArgs({ options: { config: { type: "string" } }, allowPositionals: true });
const isNamed = ({ id, project }, word) => word === id || word === project;
const unknown = positionals.find((word) => !STORIES.some((story) => isNamed(story, word)));
if (unknown) stop(`There is no "${unknown}". Name projects or stories, of: ${STORIES.map(({ id }) => id).join(", ")}.`);
const chosen = STORIES.filter((story) => positionals.length === 0 || positionals.some((word) => isNamed(story, word)));

const scratch = realpathSync(mkdtempSync(join(tmpdir(), "codetether-eval-")));
process.on("exit", () => rmSync(scratch, { recursive: true, force: true }));
process.on("SIGINT", () => stop("Interrupted."));
// A fleet's database would carry lessons from one story to the next, and keep these tasks.
delete process.env.CODETETHER_DATABASE_URL;
const config = values.config && resolve(process.env.INIT_CWD ?? ".", values.config);
// The hidden tests run a model's code, so they get the worker's sandbox too.
const built = await import(new URL("../../dist/index.js", import.meta.url));
const judge = await built
  .createWorker({ config, dataDir: join(scratch, "judge"), writeLog: () => {} })
  .catch(({ message }) => stop(message));
if (judge.services.settings.database.url)
  stop("Use settings with no database.url: each story must start from an empty store.");

function stop(message) {
  console.error(message);
  process.exit(2);
}

function git(folder, ...args) {
  const env = { PATH: process.env.PATH, GIT_CONFIG_GLOBAL: "/dev/null", GIT_CONFIG_NOSYSTEM: "1" };
  execFileSync("git", ["-c", "user.name=Evaluation", "-c", "user.email=eval@example.com", ...args], {
    cwd: folder,
    env,
    stdio: "pipe",
  });
}

function implement(story, folder) {
  for (const [path, text] of Object.entries(filesOf(story))) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), text);
  }
  git(folder, "init", "-q");
  git(folder, "add", "-A");
  git(folder, "commit", "-qm", "Start");
  const flags = [
    "--json",
    "--workspace",
    `evaluated=${folder}`,
    "--data-dir",
    `${folder}-data`,
    ...(config ? ["--config", config] : []),
  ];
  const { stdout, stderr } = spawnSync(process.execPath, [CLI, "ralph", ...flags], { cwd: folder, encoding: "utf8" });
  const [result] = stdout ? JSON.parse(stdout).stories : [];
  // If the model never answered, the settings or the provider are at fault, and a score would not be the model's.
  return result?.usage.calls > 0 ? result : stop(stderr.trim());
}

async function holds(story, folder, commit) {
  git(folder, "checkout", "-q", commit);
  rmSync(join(folder, "hidden.mjs"), { force: true, recursive: true });
  writeFileSync(join(folder, "hidden.mjs"), hiddenScriptOf(story));
  const how = { cwd: folder, access: { readable: [folder] }, timeoutMs: 60_000 };
  const { exitCode, output } = await judge.services.sandbox.run("node hidden.mjs", how);
  return exitCode === 0 && output.includes(HELD);
}

const results = [];
for (const story of chosen) {
  const folder = join(scratch, story.id);
  const { status, commit, reason, ms, usage } = implement(story, folder);
  const verdict = status !== "passed" ? "not passed" : (await holds(story, folder, commit)) ? "right" : "FALSE PASS";
  const [seconds, tokens] = [ms / 1000, usage.inputTokens + usage.outputTokens];
  results.push({ verdict, seconds, tokens, usd: usage.costUsd ?? Number.NaN });
  console.log(
    `${story.id}: ${verdict}, ${seconds.toFixed(1)} s, ${tokens} tokens${reason ? `. ${JSON.stringify(reason.slice(0, 200))}` : ""}`,
  );
}
await judge.close();

const count = (verdict) => results.filter((result) => result.verdict === verdict).length;
const total = (key) => results.reduce((sum, result) => sum + result[key], 0);
const slowest = Math.max(...results.map(({ seconds }) => seconds));
console.log(`Right: ${count("right")} of ${results.length} (the goal is ${GOALS.passRate * 100}%).`);
console.log(`False passes: ${count("FALSE PASS")} (the goal is none).`);
console.log(
  `Time: ${(total("seconds") / results.length).toFixed(1)} s a story, ${slowest.toFixed(1)} s at most (the goal is under ${GOALS.seconds}).`,
);
console.log(
  `Tokens: ${total("tokens")}, ${Number.isNaN(total("usd")) ? "cost unknown" : `$${total("usd").toFixed(2)}`}.`,
);
const isMet = count("right") >= results.length * GOALS.passRate && count("FALSE PASS") === 0 && slowest < GOALS.seconds;
process.exitCode = isMet ? 0 : 1;

/**
 * Preloaded into every Node process of a check. It has Vitest and Jest write their results by name, however a script
 * starts them. It leaves a note when something replaces one of `assert`'s functions, and, in the process that the check
 * itself started, of an uncaught error, of a call to exit with 0, and of a failing exit code that is turned into 0.
 */
export const NODE_HOOK = String.raw`
const reports = process.env.CODETETHER_REPORTS;
const program = process.argv[1] ?? "";
const { writeFileSync } = require("node:fs");
const note = (name, text) => { try { writeFileSync(reports + "/" + name, text); } catch {} };

function reportByName(runner) {
  if (process.argv.some((arg) => /^--(outputFile|version)|^--$/.test(arg))) return;
  const file = reports + "/" + process.pid + ".json";
  if (runner === "jest") process.argv.push("--json", "--outputFile=" + file);
  else process.argv.push("--reporter=default", "--reporter=json", "--outputFile.json=" + file);
}

function watchAssertions() {
  const assert = require("node:assert");
  for (const owner of [assert, assert.strict]) {
    for (const name of Object.keys(owner).filter((key) => /^(ok|fail|throws|rejects|match|ifError|does.*|.*[eE]qual)$/.test(key))) {
      const original = owner[name];
      let current = original;
      const set = (value) => { note("replaced", "assert." + name); current = value; };
      Object.defineProperty(owner, name, { get: () => current, set });
      checks.push(() => owner[name] === original || note("replaced", "assert." + name));
    }
  }
  process.on("exit", () => checks.forEach((check) => check()));
}

function watchExit() {
  const { emit, reallyExit } = process;
  let failing = false;
  process.emit = function (event, code) {
    if (event === "exit") failing ||= Boolean(code);
    if (/^(uncaughtExceptionMonitor|unhandledRejection)$/.test(event)) note("swallowed", "");
    const heard = emit.apply(this, arguments);
    if (event === "exit" && failing && !Number(process.exitCode)) note("replaced", "the exit code");
    return heard;
  };
  process.reallyExit = function (code) {
    const frames = String(new Error().stack).match(/\/[^\s():]+(?=:\d+:\d+)/g) ?? [];
    const caller = frames.find((file) => file.includes(process.cwd()) && !file.includes("/node_modules/"));
    if (!code && failing) note("replaced", "the exit code");
    if (!code && caller && !caller.endsWith(program)) note("ended", caller.slice(caller.indexOf(process.cwd())));
    return reallyExit.call(this, code);
  };
}

const checks = [];
if (reports && !/\b(npm|npx|pnpm|yarn|corepack)(-cli|-[\d.]+)?(\.c?js)?$/.test(program)) {
  const runner = /node_modules\/(?:\.bin\/(vitest|jest)$|(vitest)\/vitest\.mjs$|(jest)(?:-cli)?\/bin\/jest)/.exec(program);
  if (runner && !process.env.CODETETHER_IN_RUNNER) {
    process.env.CODETETHER_IN_RUNNER = "1";
    reportByName(runner.slice(1).find(Boolean));
  } else watchAssertions();
  if (!process.env.CODETETHER_IN_CHECK) watchExit();
  process.env.CODETETHER_IN_CHECK = "1";
}
`;

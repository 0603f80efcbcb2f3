// npm run eval:rlm -- [KIND]... [--config FILE] [--seed N]
// Asks the configured model each question through `codetether ask`, which costs money, and scores exact answers.
import { spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";
import { KINDS, questions } from "./questions.mjs";

const GOAL = 0.9;
const CLI = fileURLToPath(new URL("../../dist/cli.cjs", import.meta.url));
const options = { config: { type: "string" }, seed: { type: "string", default: "1" } };
const { values, positionals } = parseArgs({ options, allowPositionals: true });
const kinds = positionals.length > 0 ? positionals : Object.keys(KINDS);
if (!kinds.every((kind) => Object.hasOwn(KINDS, kind)) || !/^\d+$/.test(values.seed)) {
  console.error(`The kinds are ${Object.keys(KINDS).join(", ")}, and a seed is a whole number.`);
  process.exit(2);
}

const scratch = mkdtempSync(join(tmpdir(), "codetether-eval-"));
process.on("exit", () => rmSync(scratch, { recursive: true, force: true }));
const config = values.config ? ["--config", resolve(process.env.INIT_CWD ?? ".", values.config)] : [];

function ask({ id, files, question, schema }) {
  const folder = join(scratch, id);
  mkdirSync(folder);
  for (const [name, text] of Object.entries(files)) writeFileSync(join(folder, name), text);
  const flags = [
    "--json",
    "--schema",
    JSON.stringify(schema),
    "--workspace",
    folder,
    "--data-dir",
    join(scratch, "data"),
    ...config,
  ];
  const { status, stdout, stderr } = spawnSync(process.execPath, [CLI, "ask", question, folder, ...flags], {
    encoding: "utf8",
  });
  rmSync(folder, { recursive: true });
  if (stdout) return { ...JSON.parse(stdout), completed: status === 0 };
  // With no result at all, the settings or the provider are at fault, and a score would not be the model's.
  console.error(stderr.trim());
  process.exit(2);
}

const results = [];
for (const item of questions(kinds, Number(values.seed))) {
  const { answer, completed, reason, usage } = ask(item);
  const right = completed && answer === item.answer;
  results.push({ kind: item.kind, right, usage });
  console.log(`${item.id}: ${right ? "right" : `expected ${item.answer}, got ${reason ?? JSON.stringify(answer)}`}`);
}

const score = (some) => `${some.filter(({ right }) => right).length} of ${some.length}`;
const total = (key) => results.reduce((sum, { usage }) => sum + (usage[key] ?? Number.NaN), 0);
for (const kind of kinds) console.log(`${kind}: ${score(results.filter((result) => result.kind === kind))}`);
const cost = Number.isNaN(total("costUsd")) ? "cost unknown" : `$${total("costUsd").toFixed(2)}`;
console.log(`In all: ${score(results)} (the goal is ${GOAL * 100}%). ${total("calls")} model calls, ${cost}.`);
process.exitCode = results.filter(({ right }) => right).length >= results.length * GOAL ? 0 : 1;

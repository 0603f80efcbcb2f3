// The pattern bank on real suites. With no folder given, it uses this repository's own tests.
//   node bench/patterns.bench.mjs [--only suites|bank] [--keep DATA_DIR] [SUITE_DIR]...
// SUITE_DIR.tests.json, if there is one, is the runner's own list: the full title of each test.
// The large bank is filled from the last suite. --keep saves filling it again.
import { spawnSync } from "node:child_process";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";

const { values, positionals } = parseArgs({
  options: { only: { type: "string" }, keep: { type: "string" } },
  allowPositionals: true,
});
const here = (path) => fileURLToPath(new URL(path, import.meta.url));
const suites = positionals.length > 0 ? positionals : [here("..")];

// Each part has a process of its own, so that memory and warm code are not carried over.
function run(script, ...args) {
  if (spawnSync(process.execPath, [here(`patterns/${script}.mjs`), ...args], { stdio: "inherit" }).status !== 0)
    process.exitCode = 1;
}

if (values.only !== "bank") for (const suite of suites) run("suite", suite);
if (values.only !== "suites") run("large-bank", suites.at(-1), ...(values.keep ? [values.keep] : []));
